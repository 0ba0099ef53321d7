"""Arguments that several verbs share."""

from pathlib import Path
from typing import Annotated

import typer

from boxwood.cli.preparing import Task
from boxwood.errors import BoxwoodError

Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV or Parquet file.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `boxwood fit --out`.")]
Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
TaskChoice = Annotated[Task | None, typer.Option("--task", help="By default, inferred from the target.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave this column out. May be repeated.")]
Keep = Annotated[list[str] | None, typer.Option(metavar="COL", help="Use this column even if it looks like an ID.")]
Text = Annotated[list[str] | None, typer.Option(metavar="COL", help="Read this column as categories.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Missing = Annotated[list[str] | None, typer.Option(metavar="WORD", help="A further word that means a missing value.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark, where the file leaves it open.")]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="How to read 03/04/2026, where the file leaves it open."),
]


def check_destination(out: Path | None, *inputs: Path) -> None:
    """Before any long work."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise BoxwoodError(f"Cannot write {out}: name a file in a folder that exists.")
    if any(out.exists() and given.exists() and out.samefile(given) for given in inputs):
        raise BoxwoodError(f"--out would overwrite the input {out}. Choose another name.")
