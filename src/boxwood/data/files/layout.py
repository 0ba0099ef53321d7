"""Where the table starts among a file's rows, and what its columns are called."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from boxwood.data.categories import folded
from boxwood.data.dialect import ReadOptions
from boxwood.data.text.dates import DATE_LIKE, MONTH_LIKE
from boxwood.data.text.numbers import NUMBER_LIKE
from boxwood.data.text.times import TIME_LIKE
from boxwood.data.text.words import MISSING_WORDS
from boxwood.errors import BoxwoodError, counted, listed, notify

Record: TypeAlias = Sequence[str | None]

SAMPLE_ROWS = 100
FEWEST_TO_SEE_REPEATS = 10
REMARK = r"#|[^\W\d][\w ]*:( |$)"
PROSE = rf"{REMARK}|.*\w+ \w+ \w+ "
VALUE = re.compile(f"(?P<number>{NUMBER_LIKE})|(?P<date>{DATE_LIKE}|{MONTH_LIKE})|(?P<time>{TIME_LIKE})")
_NO_ANSWER = re.compile(r"(?i)[<>≤≥~]|.*\b(unknown|unsure|refused|declined|know|not|none|other|missing|pending|tbd)\b")
_GAPS = frozenset(MISSING_WORDS)
_QUALTRICS_IDS = '{"ImportId":'


@dataclass(frozen=True)
class Layout:
    start: int  # the place of the first record of data
    header: list[str] | None
    width: int
    other_header: list[str] = field(default_factory=list)  # a second row of names, which options may use too


def filled(record: Record) -> list[str]:
    return [cell.strip() for cell in record if cell and not cell.isspace()]


def is_empty(record: Record) -> bool:
    return not any(cell and not cell.isspace() for cell in record)


def place_names(width: int) -> list[str]:
    return [f"column_{number + 1}" for number in range(width)]


def is_remark(record: Record) -> bool:
    return bool(re.match(REMARK, record[0] or ""))


def is_note(record: Record, width: int) -> bool:
    """Whether it could be one, below a table: it starts at the left with a word, and fills little of its row."""
    words = filled(record)
    is_narrow = len(words) <= min(3, width / 2) or (is_remark(record) and len(words) < width)
    return is_narrow and bool(filled(record[:1])) and not re.match(NUMBER_LIKE, words[0])


def _own_names(expected: Sequence[str]) -> set[str]:
    return {folded(column) for column in expected if not re.fullmatch(r"column_\d+", column)}


def rows_with_names(records: Sequence[Record], expected: Sequence[str]) -> list[int]:
    """The first record, if there is one, that has all of a model's columns."""
    wanted = _own_names(expected)
    wide_enough = (at for at, record in enumerate(records) if wanted and len(record) >= len(wanted))
    return list(itertools.islice((at for at in wide_enough if wanted <= set(map(folded, filled(records[at])))), 1))


def _stripped(record: Record) -> list[str]:
    return [(cell or "").strip() for cell in record]


def find_layout(records: Sequence[Record], name: str, options: ReadOptions, expected: Sequence[str]) -> Layout:
    """From a file's first records. `expected` are a model's columns, which show the header better than any guess."""
    if all(map(is_empty, records)):
        raise BoxwoodError("it has no cells.")
    named = rows_with_names(records, expected)
    if options.skip is not None:
        first = next(at for at, record in enumerate(records) if not is_empty(record))
    else:
        first = named[0] if named else _first_of_table(records)
    if title := [" ".join(cells) for cells in map(filled, records[:first]) if cells]:
        notify(f"Skipped {counted(len(title), 'line')} above the table in {name}: {listed(title, 2)}.")
    cells, below, has_header = _stripped(records[first]), records[first + 1 :], options.header
    if has_header is None and expected and not _own_names(expected):
        has_header = expected[0] in cells
    elif has_header is None:
        has_header = bool(named) or not is_data(cells, below)
        if not has_header:
            notify(f"{name} has no header, so its columns are named column_1 to column_{len(cells)}.")
    if not has_header:
        return Layout(first, None, len(cells))
    if _has_row_names(cells, below):
        notify(
            f"The rows of {name} have one cell more than its header, so the first is read as a row's name: column_1."
        )
        cells = ["", *cells]
    n_extra = _extra_header_rows(cells, below, options.missing)
    if not n_extra:
        return Layout(first + 1, cells, len(cells))
    second = _stripped(below[0])
    if not named and options.skip is None and _are_better_names(second, cells):
        cells, second = second, cells
    notify(
        f"{name} has {n_extra + 1} rows of headings. Its columns are named {listed(cells, 3)}, and "
        f"{listed(second, 3)} are skipped."
    )
    return Layout(first + 1 + n_extra, cells, len(cells), second)


def _first_of_table(records: Sequence[Record]) -> int:
    """A title fills at most half the width, or is narrower and reads like one."""
    [(width, _)] = Counter(len(record) for record in reversed(records) if any(record)).most_common(1)
    if width > 2 and len(filled(records[0])) == len(records[0]) == width:
        return 0
    widest = max(len(filled(record)) for record in records)
    for at, (record, below) in enumerate(itertools.pairwise([*records, ["end"]])):
        cells = filled(record)
        if len(record) == 2 and len(cells) == 1 and not (record[0] or "").strip():  # beside an unnamed index
            return at
        is_title = 0 < len(cells) < min(widest, width) and (not filled(below) or re.match(PROSE, cells[0]))
        if len(cells) > min(widest, width) / 2 and not (is_title and len(record) < width):
            return at
    return next(at for at, record in enumerate(records) if filled(record))


def _words_in(rows: Sequence[Record], at: int) -> list[str]:
    return [word for row in rows for word in filled(row[at : at + 1]) if word.lower() not in _GAPS]


def _value_kind(word: str) -> str | None:
    """ "number", "date" or "time"."""
    found = VALUE.match(word)
    return found.lastgroup if found else None


def is_data(first: Sequence[str], rows: Sequence[Record]) -> bool:
    """A first row is data if it has numbers or dates wherever the rows below do, and nothing marks it as names."""
    first, numbers, recurs = _stripped(first), [], []
    for at, cell in enumerate(first):
        if cell.lower() in _GAPS or not (below := _words_in(rows, at)):
            continue
        if all(map(_value_kind, below)):
            if _value_kind(cell) not in map(_value_kind, below):  # a date above numbers names them
                return False
            numbers.append(cell)
        elif len(set(below)) <= len(below) / 2:
            recurs.append(cell in below)
    if not numbers:
        is_repeated = first in map(_stripped, rows) and len(set(first)) == len(first)
        return len(rows) >= FEWEST_TO_SEE_REPEATS and sum(recurs) > len(first) / 2 and not is_repeated
    # Years, or the 0, 1, 2 that pandas writes, are names.
    counts_up = len(numbers) > 1 and all(map(str.isdecimal, numbers))
    counts_up = counts_up and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(numbers))
    return any(recurs) if recurs else not counts_up


def _has_row_names(header: list[str], below: Sequence[Record]) -> bool:
    """As R's `write.table` leaves them: every row starts with a name of its own, which has no heading."""
    rows = [row for row in below if any(row)]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    return len({row[0] for row in rows}) == len(rows) and any(filled(row[-1:]) for row in rows)


def _extra_header_rows(header: list[str], below: Sequence[Record], missing: Sequence[str]) -> int:
    """Below the names there may be a row of other names, units or questions, and then a survey tool's own IDs."""
    for at, record in enumerate(below[:2]):
        if any((cell or "").startswith(_QUALTRICS_IDS) for cell in record):
            return at + 1
    if len(below) < 2:
        return 0
    second, above_values = _stripped(below[0]), []
    for at, cell in enumerate(second):
        if cell.lower() in _GAPS or cell in missing or not (words := _words_in(below[1:], at)):
            continue
        if _value_kind(cell) or cell in words:
            return 0
        if all(map(_value_kind, words)):
            above_values.append(cell)
    if not above_values:
        return 0
    if _are_better_names(second, header) or any(cell.endswith("?") for cell in above_values):
        return 1
    # One word among numbers is more likely a fault in the first row, which must not be lost.
    return int(len(set(above_values)) >= 2 and not any(map(_NO_ANSWER.match, above_values)))


def _are_better_names(second: list[str], first: list[str]) -> bool:
    """Such as AGE and INCOME below X1 and X2. Questions and units are not."""
    are_codes = all(re.fullmatch(r"([XVxv]|[Vv]ar_?|[Cc]ol(umn)?_?)\d+|[Yy]\d*|", cell) for cell in first)
    are_names = all(0 < len(cell.split()) <= 4 and "?" not in cell for cell in second)
    return are_codes and are_names and len(set(second)) == len(second) == len(first)


def names_of(layout: Layout) -> list[str]:
    names = [
        own or place for own, place in zip(layout.header or [""] * layout.width, place_names(layout.width), strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BoxwoodError(
            f"it has more than one column named {listed(repeated)}. Give each its own name or, if the first row is "
            "data, add --no-header (header=False in Python)."
        )
    if patterns := [name for name in names if name.startswith("^") and name.endswith("$")]:
        raise BoxwoodError(f"Polars would take the column name {listed(patterns)} for a pattern. Rename it.")
    return names
