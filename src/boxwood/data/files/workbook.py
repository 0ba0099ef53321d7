"""Excel and OpenDocument workbooks. A cell that is a number, a date or a boolean stays one."""

import datetime
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from boxwood.data.categories import spelled_as
from boxwood.data.files.layout import place_names
from boxwood.data.files.sheet_markup import Markup, Place, markup_of
from boxwood.data.limits import EXACT_INTEGERS
from boxwood.errors import BoxwoodError, listed, notify, suggestion
from boxwood.runtime.memory import check_room

BYTES_PER_CELL = 96
_FAMILIES = {
    int: "number",
    float: "number",
    bool: "boolean",
    datetime.date: "moment",
    datetime.datetime: "moment",
    datetime.time: "length",
    datetime.timedelta: "length",
}


class Sheet(NamedTuple):
    name: str
    columns: list[list[Any]]  # "" where a cell is empty
    corner: Place  # of its first cell
    markup: Markup

    def shown(self) -> pl.DataFrame:
        """The cells as text, to find the table among them and to write them out again."""
        text = [[_text(cell) for cell in column] for column in self.columns]
        return pl.DataFrame(text, dict.fromkeys(place_names(len(text)), pl.String), orient="col")

    def rows_in(self, places: set[Place]) -> dict[int, set[int]]:
        """By column, counted as in `columns`."""
        found: dict[int, set[int]] = {}
        for row, column in places:
            found.setdefault(column - self.corner[1], set()).add(row - self.corner[0])
        return found


def read_workbook(path: Path, name: str, chosen: str | None, usual: str | None) -> Sheet:
    """Unless a sheet is `chosen`, it is the `usual` one or the first with a table."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = _first_table(book, name, usual) if chosen is None else _named(book.sheet_names, chosen)
        markup = markup_of(path, sheet)
        cells = book.get_sheet_by_name(sheet, load_merged_cells=markup.merged is None)
        check_room(BYTES_PER_CELL * cells.height * cells.width, "the sheet", "Delete stray cells, or save it as CSV.")
        columns = [list(column) for column in zip(*cells.to_python(), strict=True)]
        merged = cells.merged_cell_ranges if markup.merged is None else markup.merged
    except CalamineError as error:
        raise BoxwoodError(f"it is not a workbook that can be opened ({error}).") from None
    if not columns or cells.start is None:
        raise BoxwoodError(f"its sheet {sheet!r} is empty.")
    _fill_down(columns, cells.start, merged)
    return Sheet(sheet, columns, cells.start, markup)


def _fill_down(columns: list[list[Any]], corner: Place, merged: list[tuple[Place, Place]]) -> None:
    """A cell that is merged down a column stands in each of its rows. A block that spans columns is a title."""
    for (top, left), (bottom, right) in merged:
        at, first = left - corner[1], top - corner[0]
        if left == right and 0 <= at < len(columns) and 0 <= first < len(columns[at]):
            end = min(bottom - corner[0] + 1, len(columns[at]))
            columns[at][first:end] = [columns[at][first]] * (end - first)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named(sheets: list[str], chosen: str) -> str:
    if found := spelled_as(chosen, sheets):
        return found
    if chosen.isdecimal() and 1 <= int(chosen) <= len(sheets):
        return sheets[int(chosen) - 1]
    raise BoxwoodError(f"it has no sheet {chosen!r}. {suggestion(chosen, sheets)}")


def _first_table(book: CalamineWorkbook, name: str, usual: str | None) -> str:
    visible = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    sizes = {sheet.name: min(sheet.height, sheet.width) for sheet in (_sheet(book, own) for own in visible)}
    sheets = sorted((sheet for sheet in sizes if sizes[sheet]), key=lambda sheet: (sheet != usual, sizes[sheet] < 2))
    if not sheets:
        raise BoxwoodError("it is empty.")
    if len(sheets) > 1:
        notify(f"Read sheet {sheets[0]!r} of {name}. For {listed(sheets[1:])}, add --sheet NAME (sheet= in Python).")
    return sheets[0]


def _text(cell: Any) -> str | None:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell) or None


def typed_values(cells: Sequence[Any]) -> pl.Series | None:
    """The cells of a column's commonest type, with null for the others. None if all are text."""
    families = Counter(filter(None, map(_FAMILIES.get, map(type, cells))))
    if not families:
        return None
    family = max(sorted(families), key=families.__getitem__)
    values = [cell if _FAMILIES.get(type(cell)) == family else None for cell in cells]
    types = set(map(type, values))
    if family == "number":
        numbers = pl.Series(values, dtype=pl.Float64, strict=False)
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < EXACT_INTEGERS)).all() else numbers
    if types >= {datetime.date, datetime.datetime}:  # a moment at midnight comes as a date
        values = [_at_midnight(cell) if type(cell) is datetime.date else cell for cell in values]
    if types >= {datetime.time, datetime.timedelta}:
        values = [_since_midnight(cell) if type(cell) is datetime.time else cell for cell in values]
    return pl.Series(values)


def _at_midnight(day: datetime.date) -> datetime.datetime:
    return datetime.datetime.combine(day, datetime.time())


def _since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.datetime.combine(datetime.date.min, time) - datetime.datetime.min
