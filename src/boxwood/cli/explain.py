"""`boxwood explain`"""

from typing import Annotated

import typer

import boxwood
from boxwood.cli.applying import applying, row_of
from boxwood.cli.options import Data, Model, reads_a_file
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError

WAYS_SHOWN = 3


@reads_a_file
def explain(
    model: Model,
    data: Data,
    options: ReadOptions,
    row: Annotated[int, typer.Option(min=0, metavar="N", help="Which row. The first below the header is 0.")] = 0,
    lock: Annotated[list[str] | None, typer.Option(metavar="COL", help="Suggest no change to this column.")] = None,
) -> None:
    """Say why one row got its prediction, and what would change it."""
    with applying(model, data, options, keeps_rows=True) as (estimator, _, table):
        one = row_of(table, row)
        text = f"Row {row}. {boxwood.explain(estimator, one)[0]}"
        has_decision = hasattr(estimator, "tree_") and hasattr(estimator, "classes_")
        if lock and not has_decision:
            raise BoxwoodError("--lock applies to a single tree that predicts a class.")
        if has_decision:
            [ways] = boxwood.counterfactuals(estimator, one, locked=lock or (), n=WAYS_SHOWN)
            text += "\nThe least that would change the decision:\n" + "".join(
                f"  {way}\n" for way in [*map(str, ways)] or ["nothing"]
            )
    print(text, end="")
