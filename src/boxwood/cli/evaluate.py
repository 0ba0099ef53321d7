"""`boxwood evaluate`"""

import json

import boxwood
from boxwood.cli.applying import applying, with_target
from boxwood.cli.options import AsJson, Data, LaterTarget, Model, reads_a_file
from boxwood.data.dialect import ReadOptions


@reads_a_file
def evaluate(
    model: Model, data: Data, options: ReadOptions, target: LaterTarget = None, as_json: AsJson = False
) -> None:
    """Score a model on a table, and show which leaves have drifted."""
    with applying(model, data, options) as (estimator, file, table):
        result = boxwood.evaluate(estimator, *with_target(estimator, file, table, target))
    if as_json:
        print(
            json.dumps(
                {name: getattr(part, "to_dicts", lambda part=part: part)() for name, part in vars(result).items()},
                indent=2,
            )
        )
    else:
        print(result, end="")
