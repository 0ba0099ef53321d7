"""`boxwood evaluate`"""

import json
from typing import Annotated, Any

import typer

import boxwood
from boxwood.cli.applying import applying
from boxwood.cli.options import AsJson, Data, Model, reads_a_file
from boxwood.cli.preparing import rows_with_a_target
from boxwood.data.habits import Spelling
from boxwood.errors import BoxwoodError


@reads_a_file
def evaluate(
    model: Model,
    data: Data,
    spelling: Spelling,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The true values, if not named as in training.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a table, and show which leaves have drifted."""
    with applying(model, data, spelling) as (estimator, file, table):
        if not (target := target or next(map(str, estimator.schema_.targets or ()), None)):
            raise BoxwoodError("the model does not know its target's name. Add --target COL.")
        table = rows_with_a_target(table.with_columns(file.typed_for(_target_schema(estimator, target))), target, data)
        result = boxwood.evaluate(estimator, table, table[target])
    if as_json:
        print(
            json.dumps(
                {name: getattr(part, "to_dicts", lambda part=part: part)() for name, part in vars(result).items()},
                indent=2,
            )
        )
    else:
        print(result, end="")


def _target_schema(estimator: Any, target: str) -> Any:
    """Labels that were text in training are read as text."""
    from boxwood.data.schema import Column, ColumnKind, Schema

    labels = tuple(estimator.plain_labels())
    others = {0: Column(ColumnKind.CATEGORY, labels)} if labels and isinstance(labels[0], str) else {}
    return Schema(1, (target,), others, habits=estimator.schema_.habits)
