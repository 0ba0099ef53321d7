"""The rows and columns of a file that are not data: empty ones, repeats of the header, notes and a total."""

import math
import re
from dataclasses import dataclass, field

import polars as pl

from boxwood.data.files.layout import PROSE, REMARK, SAMPLE_ROWS, VALUE, Layout, filled, is_note, is_remark
from boxwood.data.text.numbers import parse_numbers
from boxwood.errors import counted, listed, notify

BLANK_LINE = "\n"  # the first cell of a row that stands for a line with nothing on it, not even separators
_TOTAL = r"(?i:(grand )?totals?|sum):?"
ROUNDING_OF_A_TOTAL = 0.01


def _is_blank(column: pl.Series) -> pl.Series:
    return column.is_null() | (column.str.strip_chars() == "") if column.dtype == pl.String else column.is_null()


def margins(cells: pl.DataFrame, layout: Layout) -> list[int]:
    """The columns that have neither a name nor a value."""
    unnamed = [at for at in range(layout.width) if not (layout.header and layout.header[at])]
    suspects = [at for at in unnamed if _is_blank(cells.to_series(at).head(1)).all()]
    return [at for at in suspects if _is_blank(cells.to_series(at)).all()]


@dataclass
class Trimmer:
    """It is given a file's parts in order. If it `keeps_rows`, whatever could be a row to predict stays."""

    layout: Layout
    keeps_rows: bool
    n_empty: int = 0
    n_repeats: int = 0
    notes: list[str] = field(default_factory=list)
    total: str = ""

    def data_rows(self, cells: pl.DataFrame, is_end: bool) -> pl.Series | slice:
        """Which rows of this part are data."""
        if self.layout.width == 1:  # an empty line is then a missing value
            return slice(None)
        end = self._end_of_data(cells) if is_end else len(cells)
        columns = cells.head(end).get_columns()
        empty, repeats = self._empty_rows(columns), _header_rows(columns, self.layout.header or [])
        self.n_empty += len(empty)
        self.n_repeats += len(repeats)
        if not len(empty) + len(repeats):
            return slice(end)
        rows = pl.int_range(end, eager=True)
        return rows.filter(~rows.is_in(pl.concat([empty, repeats]).implode()))

    def announce(self, name: str) -> None:
        if self.notes:
            notify(f"Skipped {counted(len(self.notes), 'line')} below the table in {name}: {listed(self.notes, 2)}.")
        if self.total:
            notify(f"Skipped the last row of {name}, {self.total!r}, as a total.")
        if self.n_empty:
            notify(f"Skipped {counted(self.n_empty, 'empty row')} in {name}.")
        if self.n_repeats:
            notify(f"Skipped {counted(self.n_repeats, 'repeat')} of the header in {name}.")

    def _empty_rows(self, columns: list[pl.Series]) -> pl.Series:
        rows = pl.Series(dtype=pl.Int64)
        if self.keeps_rows:
            return (columns[0] == BLANK_LINE).arg_true().cast(pl.Int64) if columns[0].dtype == pl.String else rows
        if any(not column.has_nulls() and column.dtype != pl.String for column in columns):
            return rows
        first, *others = sorted(columns, key=lambda column: (column.dtype == pl.String, column.null_count()))
        rows = _is_blank(first).arg_true().cast(pl.Int64)
        for column in others:
            if len(rows):
                rows = rows.filter(_is_blank(column.gather(rows)))
        return rows

    def _end_of_data(self, cells: pl.DataFrame) -> int:
        """Notes are set apart by an empty row, or read like prose."""
        last = filled([None if cell is None else str(cell) for cell in cells.row(-1)]) if len(cells) else []
        if len(last) > 3 and not re.match(f"{REMARK}|{_TOTAL}", last[0]):
            return len(cells)
        while (tail := cells.tail(SAMPLE_ROWS).cast(pl.String).rows()) and not any(map(filled, tail)):
            cells = cells.head(-SAMPLE_ROWS)
        used = sorted({at for row in tail for at, cell in enumerate(row) if filled([cell])})
        rows = [[row[at] for at in used] for row in tail]
        end = self._before_notes(rows)
        self.notes = [" ".join(words) for words in map(filled, rows[end:]) if words]
        if end > 2 and self._ends_with_total(rows[:end], is_all=len(cells) <= SAMPLE_ROWS):
            self.total, end = filled(rows[end - 1])[0], end - 1
        return len(cells) - len(rows) + end

    def _before_notes(self, rows: list[list[str | None]]) -> int:
        end, is_all_prose = len(rows), True
        for at in reversed(range(1, len(rows))):
            row, words = rows[at], filled(rows[at])
            if words and not is_note(row, len(row)):
                break
            is_prose = (
                len(row) > 2
                and bool(words)
                and (is_remark(row) or (len(words) == 1 and bool(re.match(PROSE, words[0]))))
            )
            is_all_prose &= is_prose or not words
            if is_all_prose or not words:
                end = at
        return end

    def _ends_with_total(self, rows: list[list[str | None]], is_all: bool) -> bool:
        """A customer may be called Total, so the row must also hold a sum, or stand where no name could."""
        *above, last = rows
        labels = filled([row[0] for row in above])
        if not re.fullmatch(_TOTAL, (last[0] or "").strip()) or filled(last)[0] in labels:
            return False
        if all(map(VALUE.match, labels)):
            return True
        if self.keeps_rows:
            return False
        columns = list(zip(*rows, strict=True))[1:]
        return len(filled(last)) == 1 or any(_ends_with_sum(column, is_all) for column in columns)


def _ends_with_sum(cells: tuple[str | None, ...], is_all: bool) -> bool:
    """Unless the cells are all of the column, the sum of those that can be seen is only a part of the total."""
    words = pl.Series(cells, dtype=pl.String).str.strip_chars()
    for mark in ".", ",":
        *above, total = parse_numbers(words, mark, percent_points=False).to_list()
        addends = [number for number in above if number]
        if total is None or len(addends) < 2:
            continue
        if math.isclose(total, sum(addends), rel_tol=ROUNDING_OF_A_TOTAL):
            return True
        if not is_all and min(addends) > 0 and total > sum(addends) and len(addends) > SAMPLE_ROWS / 10:
            return True
    return False


def _header_rows(columns: list[pl.Series], header: list[str]) -> pl.Series:
    """As files that were joined end to end have."""
    named = [(column, name) for column, name in zip(columns, header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return pl.Series(dtype=pl.Int64)
    rows = named[-1][0].str.contains(named[-1][1], literal=True).arg_true().cast(pl.Int64)
    for column, name in named:
        if len(rows):
            rows = rows.filter(column.gather(rows).str.strip_chars(" \t\ufeff") == name)
    return rows
