"""`boxwood show`"""

from enum import StrEnum
from typing import Annotated

import typer

import boxwood
from boxwood.cli.console import announcing_compilation
from boxwood.cli.options import Model
from boxwood.errors import BoxwoodError


class Order(StrEnum):
    SUPPORT = "support"
    CONFIDENCE = "confidence"
    LIFT = "lift"
    PREDICTION = "prediction"


class Style(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def show(
    model: Model,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Print only the top N levels.")] = None,
    as_rules: Annotated[bool, typer.Option("--rules", help="Print an if-then rule per leaf.")] = False,
    sort: Annotated[Order | None, typer.Option(help="Print rules, the highest first.")] = None,
    label: Annotated[str | None, typer.Option("--class", metavar="LABEL", help="Print this class's rules.")] = None,
    style: Annotated[Style | None, typer.Option("--format", help="Print rules in this form.")] = None,
) -> None:
    """Print a saved model."""
    from boxwood.exports.summary import describe_model

    lists_rules = bool(as_rules or sort or style or label is not None)
    if depth is not None and lists_rules:
        raise BoxwoodError("--depth applies to the tree, not to its rules. Leave it out, or the options about rules.")
    with announcing_compilation():
        estimator = boxwood.load(model)
        if depth is not None and not hasattr(estimator, "tree_"):
            raise BoxwoodError(f"--depth applies to a single tree, and {model} holds a {type(estimator).__name__}.")
        if not lists_rules:
            print(describe_model(estimator, depth), end="")
            return
        rules = boxwood.rules(estimator)
    if label is not None:
        rules = rules.for_class({str(known): known for known in getattr(estimator, "classes_", ())}.get(label, label))
    print(getattr(rules.sort(sort.value) if sort else rules, f"to_{style or Style.TEXT}")().rstrip("\n"))
