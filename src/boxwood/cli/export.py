"""`boxwood export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import boxwood
from boxwood.cli.console import announcing_compilation, notice
from boxwood.cli.options import Model, check_destination
from boxwood.errors import BoxwoodError


class Format(StrEnum):
    SQL = "sql"
    PYTHON = "python"
    ONNX = "onnx"


def export(
    model: Model,
    to: Annotated[Format, typer.Option(help="What to write.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    table: Annotated[str, typer.Option(metavar="NAME", help="For SQL: the table to select from.")] = "data",
    dialect: Annotated[
        str, typer.Option(metavar="NAME", help="postgres, duckdb, sqlite, mysql, bigquery, snowflake, spark or tsql.")
    ] = "postgres",
    probabilities: Annotated[bool, typer.Option("--probabilities", help="For SQL: add a column per class.")] = False,
    leaf: Annotated[bool, typer.Option("--leaf", help="For SQL: add the leaf's number.")] = False,
) -> None:
    """Write a model as SQL, Python or ONNX."""
    from boxwood.runtime.files import replacing

    check_destination(out, model)
    if to == Format.ONNX and out is None:
        raise BoxwoodError("ONNX is not text. Add --out FILE.onnx.")
    with announcing_compilation():
        estimator = boxwood.load(model)
        if to == Format.ONNX:
            content = boxwood.export_onnx(estimator).SerializeToString()
        elif to == Format.PYTHON:
            content = boxwood.export_python(estimator).encode()
        else:
            content = boxwood.export_sql(estimator, table, dialect, probabilities=probabilities, leaf=leaf).encode()
    if out is None:
        print(content.decode(), end="")
        return
    with replacing(out) as file:
        file.write(content)
    notice(f"Wrote {out}.")
