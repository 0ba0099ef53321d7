"""`boxwood show`"""

from typing import Annotated

import typer

import boxwood
from boxwood.cli.console import announcing_compilation
from boxwood.cli.options import Model


def show(
    model: Model,
    depth: Annotated[int | None, typer.Option(min=1, metavar="N", help="Print only the top N levels.")] = None,
) -> None:
    """Print a saved model."""
    from boxwood.exports.summary import describe_model

    with announcing_compilation():
        print(describe_model(boxwood.load(model), depth), end="")
