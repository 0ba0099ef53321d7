"""`boxwood explain`"""

from typing import Annotated

import typer

import boxwood
from boxwood.cli.applying import applying
from boxwood.cli.options import Data, DayFirst, Decimal, Missing, Model
from boxwood.errors import BoxwoodError

WAYS_SHOWN = 3


def explain(
    model: Model,
    data: Data,
    row: Annotated[int, typer.Option(min=0, metavar="N", help="Which row. The first below the header is 0.")] = 0,
    lock: Annotated[list[str] | None, typer.Option(metavar="COL", help="Suggest no change to this column.")] = None,
    missing: Missing = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
) -> None:
    """Say why one row got its prediction, and what would change it."""
    from boxwood.data.spellings import Spelling

    with applying(model, data, Spelling((), missing or (), decimal, day_first)) as (estimator, _, table):
        if row >= len(table):
            raise BoxwoodError(f"there is no row {row}: they are numbered from 0 to {len(table) - 1}.")
        text = f"Row {row}. {boxwood.explain(estimator, table[row])[0]}"
        if hasattr(estimator, "tree_") and hasattr(estimator, "classes_"):
            [ways] = boxwood.counterfactuals(estimator, table[row], locked=lock or (), n=WAYS_SHOWN)
            text += "\nThe least that would change the decision:\n" + "".join(
                f"  {way}\n" for way in [*map(str, ways)] or ["nothing"]
            )
    print(text, end="")
