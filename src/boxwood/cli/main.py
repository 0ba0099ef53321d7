"""The `boxwood` command."""

import atexit
import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import boxwood
from boxwood.cli import compare, evaluate, explain, export, fit, inspect, predict, show
from boxwood.cli.console import reporting
from boxwood.errors import BoxwoodError


class _Verb(TyperCommand):
    """Refuses a second value for an option that takes one. Typer would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(args=list(args))[2]
        for option in given:
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if given.count(option) > 1 and not (option.multiple or is_switch):
                names = " or ".join([*option.opts, *option.secondary_opts])
                raise BoxwoodError(f"{names} is given more than once, but only one can apply. Give it once.")
        return super().parse_args(ctx, args)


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
    app.command(cls=_Verb)(verb)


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
        # Boxwood reads a pattern of files itself. On Windows, Typer would first turn it into many arguments.
        app(prog_name="boxwood", windows_expand_args=False)
