"""Arguments that several verbs share."""

import glob
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from boxwood.cli.preparing import Task
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A CSV, Excel, Parquet or ARFF file; a folder or pattern of Parquet; or -."),
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file written by `boxwood fit --out`.")]
Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
LaterTarget = Annotated[
    str | None, typer.Option("--target", metavar="COL", help="The true values, if not named as in training.")
]
TaskChoice = Annotated[Task | None, typer.Option("--task", help="By default, inferred from the target.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave this column out. May be repeated.")]
Keep = Annotated[list[str] | None, typer.Option(metavar="COL", help="Use this column even if it looks like an ID.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="local|ADDRESS", help="Work on a Dask cluster: a new one here, or a running one.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_READING_OPTIONS = {
    "text": Annotated[list[str] | None, typer.Option(metavar="COL", help="Read this column as categories.")],
    "number": Annotated[list[str] | None, typer.Option(metavar="COL", help="Read this column as numbers.")],
    "missing": Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="A further word or code for a missing value.")
    ],
    "decimal": Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: a point or a comma.")],
    "day_first": Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2026.")],
    "sep": Annotated[str | None, typer.Option(metavar="MARK", help="The mark between cells, or tab or space.")],
    "skip": Annotated[int | None, typer.Option(min=0, metavar="N", help="The lines or rows above the table.")],
    "encoding": Annotated[str | None, typer.Option(metavar="NAME", help="Such as windows-1250 or gbk.")],
    "sheet": Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or counted from 1.")],
    "header": Annotated[bool | None, typer.Option("--header/--no-header", help="Whether the first row holds names.")],
}


def reads_a_file(verb: Callable[..., None]) -> Callable[..., None]:
    """Give a verb the options about reading in place of its parameter `options`."""
    own = [parameter for parameter in inspect.signature(verb).parameters.values() if parameter.name != "options"]
    is_for_a_model = own[0].annotation is Model  # which knows what its columns hold
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
        for name, option in _READING_OPTIONS.items()
        if not (is_for_a_model and name in ("text", "number"))
    ]

    def run(**given: Any) -> None:
        settled = {option.name: value for option in added if (value := given.pop(option.name)) is not None}
        verb(options=ReadOptions(**settled), **given)

    run.__name__, run.__doc__ = verb.__name__, verb.__doc__
    run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    return run


def check_destination(out: Path | None, *inputs: Path) -> None:
    """Before any long work."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise BoxwoodError(f"Cannot write {out}: name a file in a folder that exists.")
    if out.exists() and any(_is_among(out, given) for given in inputs):
        raise BoxwoodError(f"Writing {out} would overwrite an input. Choose another name.")


def _is_among(out: Path, given: Path) -> bool:
    """`given` may be a folder or a pattern of files."""
    if given.is_dir():
        return out.resolve().is_relative_to(given.resolve())
    matches = [given] if given.exists() else glob.glob(str(given), recursive=True)  # noqa: PTH207 (it may be absolute)
    return any(map(out.samefile, matches))
