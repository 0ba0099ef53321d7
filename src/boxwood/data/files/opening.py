"""From a path to the cells of its table, whatever the format."""

import csv
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import polars as pl

from boxwood.data.files.layout import (
    SAMPLE_ROWS,
    Layout,
    find_layout,
    names_of,
    only_data,
    place_names,
    without_margins,
)
from boxwood.data.files.numbers import plain_type, with_plain_numbers
from boxwood.data.files.parquet import MAGIC, ParquetTable, Slice, is_several
from boxwood.data.files.table import TableFile
from boxwood.data.files.words import folded
from boxwood.data.habits import Habits, Spelling
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError, counted
from boxwood.runtime.memory import check_room

CHARACTERS_AT_ONCE = 1 << 24
BYTES_PER_NUMBER, BYTES_PER_TEXT = 8, 16  # for a cell of delimited text, beside half the file's size
SAMPLE_CHARACTERS = 1 << 20  # of a large file, they decide which columns Polars may parse
_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_table(
    path: str | os.PathLike[str], spelling: Spelling, schema: Schema | None = None, *, verbatim: bool = False
) -> TableFile:
    """`schema` is that of a model for which it is read. Unless `verbatim`, plain cells may come parsed."""
    [whole] = _Opening(path, spelling, schema, in_parts=False, verbatim=verbatim or schema is not None).parts()
    return whole


def open_in_parts(path: str | os.PathLike[str], spelling: Spelling, schema: Schema | None) -> Iterator[TableFile]:
    """Delimited text and Parquet are never held whole."""
    return _Opening(path, spelling, schema, in_parts=True, verbatim=True).parts()


def is_parquet(path: Path) -> bool:
    return is_several(path) or (path.is_file() and _start_of(path) == MAGIC)


def _check_room(needed: float) -> None:
    """Polars reserves about twice what it fills, and aborts the process if that is denied."""
    check_room(needed, "the table", addresses_per_byte=2)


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


class _Opening:
    def __init__(
        self, path: str | os.PathLike[str], spelling: Spelling, schema: Schema | None, in_parts: bool, verbatim: bool
    ) -> None:
        self.path, self.spelling, self.schema, self.in_parts, self.verbatim = (
            Path(path),
            spelling,
            schema,
            in_parts,
            verbatim,
        )
        self.habits = schema.habits if schema else Habits()
        self.title, self.name = ("standard input",) * 2 if str(path) == "-" else (str(path), self.path.name)
        self.file = TableFile(self.title, pl.DataFrame(), spelling)

    def parts(self) -> Iterator[TableFile]:
        first_row = 1
        try:
            with _on_disk(self.path) as path:
                for cells in self._cells(path):
                    if len(cells):
                        yield replace(self.file, cells=cells, first_row=first_row)
                    first_row += len(cells)
        except (BoxwoodError, csv.Error) as error:
            raise BoxwoodError(f"Cannot read {self.title}: {error}") from None
        except UnicodeError:
            raise BoxwoodError(f"Cannot read {self.title}: it mixes encodings. Save it again, as UTF-8.") from None
        if first_row == 1:
            raise BoxwoodError(f"{self.title} is empty: it has no rows of data.")

    def _cells(self, path: Path) -> Iterator[pl.DataFrame]:
        if is_parquet(path):
            return self._parquet(path)
        return self._workbook(path) if _start_of(path) in _WORKBOOK_STARTS else self._text(path)

    def _parquet(self, path: Path) -> Iterator[pl.DataFrame]:
        table = ParquetTable(path)
        self.file = replace(self.file, declared=frozenset(table.schema), facts={"Format": "Parquet"})
        if self.in_parts:
            return map(Slice.read, table.slices())
        _check_room(table.bytes_in_memory)
        return iter([table.read()])

    def _workbook(self, path: Path) -> Iterator[pl.DataFrame]:
        from boxwood.data.files.workbook import read_workbook

        cells, sheet = read_workbook(path, self.name, self.spelling.sheet, self.habits.sheet)
        self.file = replace(self.file, sheet=sheet, facts={"Format": "workbook", "Sheet": sheet})
        layout = self._layout(cells.head(SAMPLE_ROWS).rows())
        yield self._table(cells[layout.start :], layout)

    def _text(self, path: Path) -> Iterator[pl.DataFrame]:
        from boxwood.data.files import arff, delimited

        if self.spelling.sheet is not None:
            raise BoxwoodError("it is not a workbook, so it has no sheets. Leave out --sheet.")
        encoding = delimited.encoding_of(path)
        facts = {"Encoding": delimited.ENCODINGS[encoding.removesuffix("_sig")]}
        with path.open(encoding=encoding) as file:
            start = file.read(SAMPLE_CHARACTERS)
            if re.match(arff.START, start):
                cells, dates = arff.read_arff(start + file.read())
                declared = frozenset(cells.columns) - set(dates)
                self.file = replace(self.file, declared=declared, facts={"Format": "ARFF", **facts})
                yield cells
                return
        if not start.strip():
            return
        text = delimited.Delimited(path, encoding)
        facts = {"Format": "delimited text", **facts, "Separator": delimited.SEPARATORS[text.separator]}
        self.file = replace(self.file, facts=facts, doubts_point=text.separator == ";")
        layout = self._layout(text.records)
        if self.in_parts:
            for number, (cells, is_end) in enumerate(text.pieces(layout, CHARACTERS_AT_ONCE)):
                yield self._table(cells, layout, is_end, is_whole=is_end and not number)
            return
        is_parsed = not self.verbatim and len(start) == SAMPLE_CHARACTERS
        types = self._plain_types(next(text.pieces(layout, SAMPLE_CHARACTERS))[0], layout) if is_parsed else {}
        per_row = BYTES_PER_NUMBER * len(types) + BYTES_PER_TEXT * (layout.width - len(types))
        _check_room(path.stat().st_size * (0.5 + per_row * start.count("\n") / len(start)))
        whole = text.at_once(layout, types) if is_parsed else None
        if whole is None:
            whole = pl.concat(cells for cells, _ in text.pieces(layout, CHARACTERS_AT_ONCE))
        yield self._table(whole, layout)

    def _layout(self, records: list[list[str]] | list[tuple[str | None, ...]]) -> Layout:
        expected = [str(name) for name in self.schema.names or ()] if self.schema else []
        layout = find_layout(records, self.name, self.spelling.header, expected)
        facts = {**self.file.facts, "Header": f"row {layout.start}" if layout.header else "none"}
        self.file = replace(self.file, facts=facts, width_without_header=None if layout.header else layout.width)
        return layout

    def _table(self, cells: pl.DataFrame, layout: Layout, is_end: bool = True, is_whole: bool = True) -> pl.DataFrame:
        cells = only_data(cells, layout, self.name, is_end)
        cells.columns = names_of(layout) if layout.header else self._place_names(layout.width)
        needs_all = not is_whole or (self.schema is not None and not layout.header)
        return cells if needs_all or not len(cells) else without_margins(cells, layout)

    def _place_names(self, width: int) -> list[str]:
        """A later file without a header may well lack the target, which moves the columns after it."""
        trained = self.habits.width_without_header or width
        names = place_names(trained)
        others = [name for name in names if not self.schema or name not in (self.schema.targets or ())]
        if width not in (trained, len(others)):
            raise BoxwoodError(
                f"it has {counted(width, 'column')} and no header. Give it the {trained} of the training file, in "
                "their order, with or without the target."
            )
        return names if width == trained else others

    def _plain_types(self, sample: pl.DataFrame, layout: Layout) -> dict[int, tuple[pl.DataType, str]]:
        """By place, the type of each column whose sample needs none of our reading, and its one word for a gap."""
        found, kept = {}, set(map(folded, self.spelling.text))
        for at, (column, name) in enumerate(
            zip(with_plain_numbers(sample.get_columns()), names_of(layout), strict=True)
        ):
            if folded(name) not in kept and (plain := plain_type(column)):
                found[at] = plain
        return found
