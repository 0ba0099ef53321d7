"""Which mark parts the cells of a text file: the one that gives its rows as many cells as its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from boxwood.data.files.layout import is_data, is_empty, rows_with_names
from boxwood.data.text.numbers import NUMBER_LIKE
from boxwood.errors import BoxwoodError

if TYPE_CHECKING:
    from _csv import Reader

NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}  # on a tie, the earlier wins
MARKS = "\t;,|"
_DECLARED = re.compile(r'"?sep=(.)"?\s*')  # the first line that Excel obeys
FEWEST_ROWS_FIT_BY_SPACES = 0.75


def stated_separator(given: str) -> str:
    """A mark, or its name, since a tab is hard to type."""
    separator = {name: mark for mark, name in NAMES.items()}.get(given.lower(), "\t" if given == r"\t" else given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise BoxwoodError(f"--sep takes one character, or tab or space, not {given!r}.")
    return separator


def declared_separator(first_line: str) -> str | None:
    found = _DECLARED.fullmatch(first_line)
    return stated_separator(found[1]) if found else None


def split_lines(lines: Iterable[str], separator: str) -> "Reader":
    """A run of spaces is one separator, and those that end a line are none."""
    padded = (re.sub(r" +(?=[\r\n]*$)", "", line) for line in lines) if separator == " " else lines
    return csv.reader(padded, delimiter=separator, skipinitialspace=True)


class _Trial(NamedTuple):
    separator: str
    n_rows: int  # that are as wide as the table
    width: int
    has_names: bool  # whether a row holds all of a model's columns
    has_header: bool
    records: list[list[str]]


def _try(lines: Sequence[str], separator: str, expected: Sequence[str]) -> _Trial:
    records = [record for record in split_lines(lines, separator) if not is_empty(record)]
    widths = Counter(len(record) for record in reversed(records) if len(record) > 1)
    named = rows_with_names(records, expected)
    width = len(records[named[0]]) if named else max(widths, key=widths.__getitem__, default=1)
    rows = [record for record in records if len(record) == width]
    has_header = bool(named) or (bool(rows) and not is_data(rows[0], rows[1:]))
    return _Trial(separator, len(rows), width, bool(named), has_header, rows)


def find_separator(lines: Sequence[str], expected: Sequence[str], trained: str | None) -> str:
    """`expected` are a model's columns, and `trained` the separator of its training file."""
    text = "".join(lines)
    marks = [mark for mark in dict.fromkeys(MARKS + (trained or "").strip(" ")) if mark in text]
    if marks == [","] and "," in lines[0] and " " not in lines[0]:
        return ","
    # A comma that is only ever between digits is more likely a decimal mark than another mark is a part of a cell.
    if "," in marks and not re.search(r"(?<!\d),|,(?!\d)", text):
        marks.sort(key=lambda mark: mark == ",")
    unused = next((mark for mark in ",;\t|" if mark not in text), "\x1f")
    trials = [_try(lines, mark, expected) for mark in [*marks, unused]]
    best = max(trials, key=lambda trial: (trial.has_names, trial.n_rows if trial.width > 1 or trial.has_names else 0))
    if best.has_header and (best.has_names or (best.width > 1 and 2 * best.n_rows > len(lines))):
        return best.separator
    spaced = _try(lines, " ", expected)
    if spaced.has_names or _is_spaced(spaced, best, sum(not line.isspace() for line in lines)):
        return " "
    return unused if _is_one_column(best, lines) else best.separator


def _is_spaced(spaced: _Trial, best: _Trial, n_lines: int) -> bool:
    """Names and addresses have spaces too, so the table must show a column of numbers, or a third column."""
    cells = [cell for record in spaced.records for cell in record]
    if spaced.n_rows < FEWEST_ROWS_FIT_BY_SPACES * n_lines or any(cell.endswith(tuple(MARKS)) for cell in cells):
        return False
    if spaced.width < 2 or spaced.n_rows < 2 or (best.width > 1 and spaced.n_rows <= best.n_rows):
        return False
    return spaced.width > 2 or any(re.match(NUMBER_LIKE, cell) for cell in spaced.records[-1])


def _is_one_column(best: _Trial, lines: Sequence[str]) -> bool:
    """One word above numbers with decimal commas."""
    is_name = bool(lines) and bool(re.fullmatch(r"\w+", lines[0].strip()))
    are_numbers = all(re.match(NUMBER_LIKE, line.strip()) for line in lines[1:] if line.strip())
    return best.width == 2 and best.separator == "," and is_name and are_numbers
