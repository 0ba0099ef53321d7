"""`boxwood predict`"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from boxwood.cli.applying import applying
from boxwood.cli.console import notice
from boxwood.cli.options import Data, DayFirst, Decimal, Missing, Model, check_destination
from boxwood.errors import counted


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

    from boxwood.data.reading import is_parquet
    from boxwood.data.spellings import Spelling
    from boxwood.data.writing import write_csv
    from boxwood.runtime.files import replacing

    check_destination(out, model, data)
    with applying(model, data, Spelling((), missing or (), decimal, day_first)) as (estimator, file, table):
        answers = estimator.predict(table).reshape(len(table), -1)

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
