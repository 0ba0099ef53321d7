"""Excel and OpenDocument workbooks. Their cells become text, so that a sheet is judged as a CSV file is."""

import datetime
import re
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from boxwood.data.files.layout import place_names
from boxwood.data.files.words import spelled_as
from boxwood.errors import BoxwoodError, listed, notify, suggestion
from boxwood.runtime.memory import check_room

BYTES_PER_CELL = 48


def read_workbook(path: Path, name: str, chosen: str | None, usual: str | None) -> tuple[pl.DataFrame, str]:
    """All of a sheet's cells, and its name. Unless one is `chosen`, it is the `usual` one or the first with a table."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet = _first_table(book, name, usual) if chosen is None else _named(book.sheet_names, chosen)
        cells = _sheet(book, sheet)
        check_room(BYTES_PER_CELL * cells.height * cells.width, "the sheet", "Delete stray cells, or save it as CSV.")
        rows = cells.to_python()
    except CalamineError as error:
        raise BoxwoodError(f"it is not a workbook that can be opened ({error}).") from None
    if not rows:
        raise BoxwoodError(f"its sheet {sheet!r} is empty.")
    has_commas = any(type(cell) is str and re.search(r"\d,\d", cell) for row in rows for cell in row)
    columns = [[_text(cell, has_commas) for cell in column] for column in zip(*rows, strict=True)]
    return pl.DataFrame(columns, dict.fromkeys(place_names(len(columns)), pl.String), orient="col"), sheet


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


def _text(cell: Any, has_commas: bool) -> str | None:
    if type(cell) is datetime.timedelta:
        cell = cell.total_seconds()
    if type(cell) is not float:
        return str(cell) or None
    text = repr(cell).removesuffix(".0")
    # Beside text with decimal commas, 1.234 would be taken for 1234.
    return text + "0" if has_commas and text[-4:-3] == "." and "e" not in text else text
