"""`boxwood export`"""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import boxwood
from boxwood.cli.applying import applying, row_of, with_target
from boxwood.cli.console import announcing_compilation, notice
from boxwood.cli.options import LaterTarget, Model, check_destination, reads_a_file
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError


class Format(StrEnum):
    SQL = "sql"
    PYTHON = "python"
    ONNX = "onnx"
    DOT = "dot"
    SVG = "svg"
    PNG = "png"
    PDF = "pdf"


@reads_a_file
def export(
    model: Model,
    options: ReadOptions,
    to: Annotated[Format, typer.Option(help="What to write.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="For SQL: the table to select from. [default: data]")
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="postgres (default), duckdb, sqlite, mysql, bigquery, snowflake, spark, tsql."
        ),
    ] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="For SQL: add a column per class.")] = False,
    leaf: Annotated[bool, typer.Option("--leaf", help="For SQL: add the leaf's number.")] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For pictures: draw these rows in each node.")
    ] = None,
    target: LaterTarget = None,
    row: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="For pictures: mark the path of this row of --data.")
    ] = None,
    leaves: Annotated[
        int | None, typer.Option(metavar="N", help="For pictures: fold branches past this many leaves.")
    ] = None,
) -> None:
    """Write a model as SQL, Python or ONNX, or draw it."""
    from boxwood.runtime.files import replacing

    check_destination(out, model, *[data] if data else ())
    if to in (Format.ONNX, Format.PNG, Format.PDF) and out is None:
        raise BoxwoodError(f"{to.name} is not text. Add --out FILE.{to}.")
    is_picture = to in (Format.SVG, Format.PNG, Format.PDF)
    if (not is_picture and (data or leaves)) or (row is not None and not data):
        raise BoxwoodError("--data and --leaves apply to svg, png and pdf, and --row needs --data.")
    if to != Format.SQL and (table or dialect or probabilities or leaf):
        raise BoxwoodError("--table, --dialect, --probabilities and --leaf apply to sql.")
    if not data and (target or options != ReadOptions()):
        raise BoxwoodError("--target and the options about reading a file need --data.")
    writers: dict[Format, Callable[[Any], str | bytes]] = {
        Format.SQL: lambda found: boxwood.export_sql(
            found, table or "data", dialect or "postgres", probabilities=probabilities, leaf=leaf
        ),
        Format.PYTHON: lambda found: boxwood.export_python(found),
        Format.ONNX: lambda found: boxwood.export_onnx(found).SerializeToString(),
        Format.DOT: lambda found: boxwood.export_graphviz(found),
    }
    with announcing_compilation():
        written = (
            _picture(model, to, data, options, target, row, leaves) if is_picture else writers[to](boxwood.load(model))
        )
    content = written.encode() if isinstance(written, str) else written
    if out is None:
        print(content.decode(), end="")
        return
    with replacing(out) as file:
        file.write(content)
    notice(f"Wrote {out}.")


def _picture(
    model: Path,
    kind: str,
    data: Path | None,
    options: ReadOptions,
    target: str | None,
    row: int | None,
    leaves: int | None,
) -> bytes:
    from boxwood.plots.canvas import rendered

    if data is None:
        return rendered(boxwood.plot_tree(boxwood.load(model), max_leaves=leaves), kind)
    with applying(model, data, options) as (estimator, file, table):
        X, y = with_target(estimator, file, table, target)
        marked = None if row is None else row_of(table, row)
        return rendered(boxwood.plot_tree(estimator, X, y, highlight=marked, max_leaves=leaves), kind)
