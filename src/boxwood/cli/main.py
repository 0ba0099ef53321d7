"""The `boxwood` command."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import boxwood
from boxwood.cli import compare, evaluate, explain, export, fit, inspect, predict, show
from boxwood.cli.console import reporting

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for verb in (
    inspect.inspect,
    fit.fit,
    predict.predict,
    show.show,
    explain.explain,
    evaluate.evaluate,
    compare.compare,
    export.export,
):
    app.command()(verb)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"boxwood {boxwood.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn a table into a decision tree that a person can read."""


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and at exit, would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with reporting():
        app(prog_name="boxwood")
