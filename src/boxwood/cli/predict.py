"""`boxwood predict`"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import boxwood
from boxwood.cli.console import announcing_compilation, notice
from boxwood.cli.options import Data, DayFirst, Decimal, Missing, Model, check_destination
from boxwood.errors import BoxwoodError, counted


def predict(
    model: Model,
    data: Data,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, as CSV or .parquet.")] = None,
    missing: Missing = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Write the table as CSV, with a column of predictions added."""
    import polars as pl

    from boxwood.data.reading import is_parquet, open_table
    from boxwood.data.spellings import Spelling
    from boxwood.data.writing import write_csv
    from boxwood.runtime.files import replacing

    check_destination(out, model, data)
    estimator, file = boxwood.load(model), open_table(data)
    table = file.typed_for(estimator.schema_, Spelling((), missing or (), decimal, day_first))
    estimator.schema_ = replace(estimator.schema_, names=tuple(table.columns))  # a file's names are all text
    try:
        with announcing_compilation():
            answers = estimator.predict(table).reshape(len(table), -1)
    except BoxwoodError as error:
        raise BoxwoodError(f"{data}: {error}") from None

    result = file.cells
    for output, column in enumerate(answers.T):
        name = "prediction" if answers.shape[1] == 1 else f"prediction_{output + 1}"
        while name in result.columns:
            notice(f"{data.name} already has a column {name!r}, so the new one is {name + '_new'!r}.")
            name += "_new"
        result = result.with_columns(pl.Series(name, column.tolist() if column.dtype == object else column))
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as stream:
        if out is not None and is_parquet(out):
            result.write_parquet(stream)
        else:
            write_csv(result, stream)
    if out is not None:
        notice(f"Wrote {counted(len(result), 'prediction')} to {out}.")
