"""Where the table is among a file's rows: its header, and the lines around it that are not data."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from boxwood.data.files.dates import DATE_LIKE
from boxwood.data.files.numbers import NUMBER_LIKE
from boxwood.data.files.words import MISSING_WORDS, folded
from boxwood.errors import BoxwoodError, counted, listed, notify

Record: TypeAlias = Sequence[str | None]

SAMPLE_ROWS = 100
FEWEST_TO_SEE_REPEATS = 10
_REMARK = r"#|[^\W\d][\w ]*:( |$)"
_PROSE = rf"{_REMARK}|.*\w+ \w+ \w+ "
_TOTAL = r"(?i:(grand )?totals?|sum):?"


@dataclass(frozen=True)
class Layout:
    start: int  # the place of the first record of data
    header: list[str] | None
    width: int


def filled(record: Record) -> list[str]:
    return [cell.strip() for cell in record if cell and not cell.isspace()]


def place_names(width: int) -> list[str]:
    return [f"column_{number + 1}" for number in range(width)]


def is_remark(record: Record) -> bool:
    return bool(re.match(_REMARK, record[0] or ""))


def is_note(record: Record, width: int) -> bool:
    """Whether it could be one, below a table: it starts at the left with a word, and fills little of its row."""
    words = filled(record)
    is_narrow = len(words) <= min(3, width / 2) or (is_remark(record) and len(words) < width)
    return is_narrow and bool(filled(record[:1])) and not re.match(NUMBER_LIKE, words[0])


def find_layout(records: Sequence[Record], name: str, has_header: bool | None, expected: Sequence[str]) -> Layout:
    """From a file's first records. `expected` are a model's columns, which show the header better than any guess."""
    wanted = {folded(column) for column in expected if not re.fullmatch(r"column_\d+", column)}
    named = [at for at, record in enumerate(records) if wanted and wanted <= set(map(folded, filled(record)))]
    first = named[0] if named else _first_of_table(records)
    if title := [" ".join(cells) for cells in map(filled, records[:first]) if cells]:
        notify(f"Skipped {counted(len(title), 'line')} above the table in {name}: {listed(title, 2)}.")
    cells = [(cell or "").strip() for cell in records[first]]
    if has_header is None and expected and not wanted:
        has_header = expected[0] in cells
    elif has_header is None:
        has_header = bool(named) or not _is_data(cells, records[first + 1 :])
        if not has_header:
            notify(f"{name} has no header, so its columns are named column_1 to column_{len(cells)}.")
    return Layout(first + has_header, cells if has_header else None, len(cells))


def _first_of_table(records: Sequence[Record]) -> int:
    """A title fills at most half the width, or is narrower and reads like one."""
    if not (widths := Counter(len(record) for record in reversed(records) if filled(record))):
        raise BoxwoodError("it has no cells.")
    [(width, _)] = widths.most_common(1)
    widest = max(len(filled(record)) for record in records)
    for at, (record, below) in enumerate(itertools.pairwise([*records, ["end"]])):
        cells = filled(record)
        if len(record) == 2 and len(cells) == 1 and not (record[0] or "").strip():  # beside an unnamed index
            return at
        is_title = 0 < len(cells) < min(widest, width) and (not filled(below) or re.match(_PROSE, cells[0]))
        if len(cells) > min(widest, width) / 2 and not (is_title and len(record) < width):
            return at
    return next(at for at, record in enumerate(records) if filled(record))


def _is_data(first: list[str], rows: Sequence[Record]) -> bool:
    """A first row is data if it has numbers or dates wherever the rows below do, and nothing marks it as names."""
    numbers, recurs = [], []
    for at, cell in enumerate(first):
        below = [word for row in rows for word in filled(row[at : at + 1]) if word.lower() not in MISSING_WORDS]
        if cell.lower() in MISSING_WORDS or not below:
            continue
        if all(re.match(f"{NUMBER_LIKE}|{DATE_LIKE}", word) for word in below):
            if not re.match(f"{NUMBER_LIKE}|{DATE_LIKE}", cell):
                return False
            numbers.append(cell)
        elif len(set(below)) <= len(below) / 2:
            recurs.append(cell in below)
    if not numbers:
        is_repeated = first in [[(cell or "").strip() for cell in row] for row in rows] and len(set(first)) == len(
            first
        )
        return len(rows) >= FEWEST_TO_SEE_REPEATS and sum(recurs) > len(first) / 2 and not is_repeated
    # Years, or the 0, 1, 2 that pandas writes, are names.
    counts_up = len(numbers) > 1 and all(map(str.isdecimal, numbers))
    counts_up = counts_up and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(numbers))
    return any(recurs) if recurs else not counts_up


def names_of(layout: Layout) -> list[str]:
    names = [
        own or place for own, place in zip(layout.header or [""] * layout.width, place_names(layout.width), strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BoxwoodError(
            f"it has more than one column named {listed(repeated)}. Give each its own name or, if the first row is "
            "data, add --no-header (header=False in Python)."
        )
    if patterns := [name for name in names if re.fullmatch(r"\^.*\$", name)]:
        raise BoxwoodError(f"Polars would take the column name {listed(patterns)} for a pattern. Rename it.")
    return names


def _is_blank(column: pl.Series) -> pl.Series:
    return column.is_null() | (column.str.strip_chars() == "") if column.dtype == pl.String else column.is_null()


def without_margins(cells: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Drop the columns that have neither a name nor a value."""
    unnamed = [at for at in range(layout.width) if not (layout.header and layout.header[at])]
    suspects = [cells.to_series(at) for at in unnamed if _is_blank(cells.to_series(at).head(1)).all()]
    return cells.drop([column.name for column in suspects if _is_blank(column).all()])


def only_data(cells: pl.DataFrame, layout: Layout, name: str, is_end: bool) -> pl.DataFrame:
    """Drop empty rows and repeats of the header and, at the end of the file, notes and a total."""
    cells = _without_footer(cells, name) if is_end else cells
    empty = pl.int_range(len(cells), eager=True)
    for column in sorted(cells, key=lambda column: (column.dtype == pl.String, column.null_count())):
        if len(empty):
            empty = empty.filter(_is_blank(column if len(empty) == len(column) else column.gather(empty)))
    if len(empty):
        notify(f"Skipped {counted(len(empty), 'empty row')} in {name}.")
    if len(repeats := _header_rows(cells, layout.header or [])):
        notify(f"Skipped {counted(len(repeats), 'repeat')} of the header in {name}.")
        empty = pl.concat([empty, repeats])
    return cells.filter(~pl.int_range(len(cells), eager=True).is_in(empty.implode())) if len(empty) else cells


def _header_rows(cells: pl.DataFrame, header: list[str]) -> pl.Series:
    """As files that were joined end to end have."""
    named = [(column, name) for column, name in zip(cells, header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return pl.Series(dtype=pl.Int64)
    rows = named[-1][0].str.contains(named[-1][1], literal=True).arg_true().cast(pl.Int64)
    for column, name in named if len(rows) else ():
        rows = rows.filter(column.gather(rows).str.strip_chars(" \t\ufeff") == name)
    return rows


def _without_footer(cells: pl.DataFrame, name: str) -> pl.DataFrame:
    """Notes are set apart by an empty row, or read like prose."""
    last = filled([None if cell is None else str(cell) for cell in cells.row(-1)]) if len(cells) else []
    if len(last) > 3 and not re.match(f"{_REMARK}|{_TOTAL}", last[0]):
        return cells
    while (tail := cells.tail(SAMPLE_ROWS).cast(pl.String).rows()) and not any(map(filled, tail)):
        cells = cells.head(-SAMPLE_ROWS)
    used = sorted({at for row in tail for at, cell in enumerate(row) if filled([cell])})
    rows = [[row[at] for at in used] for row in tail]
    end, is_open = len(rows), True
    for at in reversed(range(1, len(rows))):
        row, words = rows[at], filled(rows[at])
        if words and not is_note(row, len(row)):
            break
        is_open &= not words or (
            len(row) > 2 and (is_remark(row) or (len(words) == 1 and bool(re.match(_PROSE, words[0]))))
        )
        end = at if is_open or not words else end
    if notes := [" ".join(words) for words in map(filled, rows[end:]) if words]:
        notify(f"Skipped {counted(len(notes), 'line')} below the table in {name}: {listed(notes, 2)}.")
    label = (rows[end - 1][0] or "").strip() if end > 2 else ""
    if re.fullmatch(_TOTAL, label) and (cells.to_series(used[0]) == rows[end - 1][0]).sum() == 1:
        notify(f"Skipped the last row of {name}, {label!r}, as a total.")
        end -= 1
    return cells.head(len(cells) - len(rows) + end)
