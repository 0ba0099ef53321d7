"""From a path to the cells of its table, whatever the format."""

import csv
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from boxwood.data.dialect import ReadOptions
from boxwood.data.files.parquet import MAGIC, ParquetTable, is_several
from boxwood.data.files.request import ReadRequest
from boxwood.data.files.table import TableFile
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.runtime.memory import check_room

_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    schema: Schema | None = None,
    *,
    verbatim: bool = False,
    keeps_rows: bool = False,
) -> TableFile:
    """See `ReadRequest` for the arguments."""
    verbatim = verbatim or schema is not None
    [whole] = _parts(
        ReadRequest(
            path=Path(path), options=options, schema=schema, in_parts=False, verbatim=verbatim, keeps_rows=keeps_rows
        )
    )
    return whole


def open_in_parts(path: str | os.PathLike[str], options: ReadOptions, schema: Schema | None) -> Iterator[TableFile]:
    """Delimited text and Parquet are never held whole. For a model, every row is kept."""
    keeps_rows = schema is not None
    return _parts(
        ReadRequest(
            path=Path(path), options=options, schema=schema, in_parts=True, verbatim=True, keeps_rows=keeps_rows
        )
    )


def is_parquet(path: Path) -> bool:
    return is_several(path) or (path.is_file() and _start_of(path) == MAGIC)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


@contextmanager
def _on_disk(path: Path) -> Iterator[Path]:
    """Standard input and pipes can be read only once."""
    if str(path) != "-" and (path.is_file() or is_several(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        opened = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
        with opened as source, (Path(folder) / "input").open("wb") as copy:
            shutil.copyfileobj(source, copy)
        yield Path(copy.name)


def _parts(request: ReadRequest) -> Iterator[TableFile]:
    first_row = 1
    try:
        with _on_disk(request.path) as path:
            for part in _parts_by_format(path, request):
                if len(part.cells):
                    yield replace(part, first_row=first_row)
                first_row += len(part.cells)
    except (BoxwoodError, csv.Error) as error:
        raise BoxwoodError(f"Cannot read {request.title}: {error}") from None
    except UnicodeError:
        stated = request.options.encoding
        fault = f"it is not all in {stated}" if stated else "it mixes encodings"
        cure = "Name the right --encoding, or save it as UTF-8."
        raise BoxwoodError(f"Cannot read {request.title}: {fault}. {cure}") from None
    if first_row == 1:
        raise BoxwoodError(f"{request.title} is empty: it has no rows of data.")


def _parts_by_format(path: Path, request: ReadRequest) -> Iterator[TableFile]:
    """Each format's libraries are imported only when they are needed."""
    if is_parquet(path):
        yield from _parquet_parts(path, request)
    elif _start_of(path) in _WORKBOOK_STARTS:
        from boxwood.data.files.sheet_table import sheet_table

        yield sheet_table(path, request)
    else:
        from boxwood.data.files.text_table import text_parts

        yield from text_parts(path, request)


def _parquet_parts(path: Path, request: ReadRequest) -> Iterator[TableFile]:
    file = request.empty_file("Parquet")
    table = ParquetTable(path, request.expected_names)
    file = replace(file, declared=frozenset(table.schema), notations=table.notations)
    if request.in_parts:
        yield from (replace(file, cells=cells) for cells in table.parts())
        return
    # Polars reserves about twice what it fills, and aborts the process if that is denied.
    check_room(table.bytes_in_memory, "the table", addresses_per_byte=2)
    yield replace(file, cells=table.read())
