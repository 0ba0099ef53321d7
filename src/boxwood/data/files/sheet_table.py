"""The table in a workbook's sheet."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from boxwood.data.dialect import PERCENT_SIGN, Notation
from boxwood.data.files.layout import SAMPLE_ROWS
from boxwood.data.files.request import ReadRequest
from boxwood.data.files.sheet_markup import cell_name
from boxwood.data.files.table import TableFile
from boxwood.data.files.trimming import Trimmer
from boxwood.data.files.workbook import Sheet, read_workbook, typed_values


def sheet_table(path: Path, request: ReadRequest) -> TableFile:
    file = request.empty_file("workbook")
    sheet = read_workbook(path, request.name, request.options.sheet, request.trained.sheet)
    file = replace(file, dialect=replace(file.dialect, sheet=sheet.name), facts={**file.facts, "Sheet": sheet.name})
    shown = sheet.shown()
    n_empty_above = sheet.corner[0]
    skipped = max(request.n_to_skip - n_empty_above, 0)
    file, layout = request.with_layout(file, shown.slice(skipped, SAMPLE_ROWS).rows(), n_empty_above + skipped)

    first = min(skipped + layout.start, len(shown))
    trimmer = Trimmer(layout, request.keeps_rows)
    rows = pl.int_range(first, len(shown), eager=True)[trimmer.data_rows(shown[first:], is_end=True)]
    trimmer.announce(request.name)
    file = request.with_cells(file, shown[rows], layout)
    return _with_typed_cells(file, sheet, request.column_names(layout), rows.to_list())


def _with_typed_cells(file: TableFile, sheet: Sheet, names: list[str], rows: list[int]) -> TableFile:
    """A column is shown in the format of its first typed cell."""
    percents = sheet.rows_in(sheet.markup.percents)
    months = sheet.rows_in(sheet.markup.months)
    uncalculated = sheet.rows_in(sheet.markup.uncalculated)
    values, notations, problems = {}, {}, {}
    for at, name in enumerate(names):
        if (typed := typed_values([sheet.columns[at][row] for row in rows])) is not None:
            first = rows[typed.is_not_null().arg_true()[0]]
            unit = PERCENT_SIGN if first in percents.get(at, ()) and typed.dtype.is_numeric() else ""
            values[name] = typed
            notations[name] = Notation(unit=unit, is_months=first in months.get(at, ()))
        if formulas := uncalculated.get(at, set()).intersection(rows):
            cell = cell_name((min(formulas) + sheet.corner[0], at + sheet.corner[1]))
            problems[name] = (
                f"Column {name!r} has formulas that were never calculated, as in cell {cell}. Open the workbook in a "
                "spreadsheet program and save it, or leave the column out with --ignore."
            )
    return replace(file, sheet_values=values, notations=notations, problems=problems)
