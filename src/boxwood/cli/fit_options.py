"""Reading two options of `fit`: `--costs` and `--force-root`."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import boxwood
from boxwood.cli.preparing import Task
from boxwood.errors import BoxwoodError, suggestion

if TYPE_CHECKING:
    import polars as pl


def cost_table(given: list[str], y: "pl.Series", task: Task) -> Any:
    """True class by predicted class, in the order of the sorted labels."""
    if task == Task.REGRESSION:
        raise BoxwoodError("--costs applies to classification.")
    labels = [str(label) for label in sorted(y.unique().to_list())]
    defaults = dict.fromkeys(labels, 1.0)
    is_matrix = [entry.lstrip().startswith("[") and entry.rstrip().endswith("]") for entry in given]
    if any(is_matrix) and len(given) > 1:
        raise BoxwoodError("--costs takes one whole matrix, or LABEL=COST for each class, and not both.")
    try:
        if is_matrix[0]:
            return json.loads(given[0])
        named = {label: float(cost) for label, _, cost in (entry.rpartition("=") for entry in given)}
    except ValueError:
        raise BoxwoodError(
            f"--costs takes LABEL=COST, such as {labels[-1]}=5, or a matrix such as [[0,1],[5,0]]."
        ) from None
    if len(named) < len(given):
        raise BoxwoodError("--costs names a class more than once. Give each class one cost.")
    for label in named.keys() - defaults.keys():
        raise BoxwoodError(f"--costs names {label!r}, which is not a class. {suggestion(label, labels)}")
    return [[0.0 if predicted == true else cost for predicted in labels] for true, cost in (defaults | named).items()]


def root_forcer(given: str, X: "pl.DataFrame", y: "pl.Series") -> Callable[[Any, Any], Any]:
    """A function of a fitted model and the weights that it was fitted with. Categories are parted by commas."""
    from boxwood.data.categories import spelled_as

    column, cut = (given, "") if given in X.columns or "=" not in given else given.rsplit("=", 1)
    if not cut and column != given:
        raise BoxwoodError(f"--force-root {given} has no cut after the '='. Give one, or only the column.")
    column = spelled_as(column, X.columns) or column

    def force(model: Any, weight: Any) -> Any:
        about = model.schema_.column(model.schema_.place_of(column))
        parts = cut.split(",") if about.kind == "category" and cut not in about.levels else cut
        return boxwood.force_split(model, X, y, 0, column, parts if cut else None, sample_weight=weight)

    return force
