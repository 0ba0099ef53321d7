"""From a path to the cells of its table, whatever the format."""

import csv
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import polars as pl

from boxwood.data.categories import folded
from boxwood.data.dialect import PERCENT_SIGN, UNKNOWN_DIALECT, Convention, FileDialect, Notation, ReadOptions
from boxwood.data.files import arff, decoding, separators
from boxwood.data.files.delimited import Delimited
from boxwood.data.files.layout import SAMPLE_ROWS, Layout, Record, find_layout, names_of, place_names
from boxwood.data.files.parquet import MAGIC, ParquetTable, is_several
from boxwood.data.files.table import TableFile
from boxwood.data.files.trimming import Trimmer, margins
from boxwood.data.files.whole_text import read_whole
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError, BoxwoodWarning, counted
from boxwood.runtime.memory import check_room

ARFF_HEADING_CHARACTERS = 1 << 20
_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPTIONS_BY_FORMAT = {
    "Parquet": (),
    "ARFF": ("encoding",),
    "workbook": ("sheet", "skip"),
    "delimited text": ("sep", "skip", "encoding"),
}


def open_table(
    path: str | os.PathLike[str],
    options: ReadOptions,
    schema: Schema | None = None,
    *,
    verbatim: bool = False,
    keeps_rows: bool = False,
) -> TableFile:
    """`schema` is that of a model for which it is read. Unless `verbatim`, plain cells may come parsed.

    If it `keeps_rows`, whatever could be a row to predict stays: one with no values, or a last one called Total.
    """
    [whole] = _Request(Path(path), options, schema, False, verbatim or schema is not None, keeps_rows).parts()
    return whole


def open_in_parts(path: str | os.PathLike[str], options: ReadOptions, schema: Schema | None) -> Iterator[TableFile]:
    """Delimited text and Parquet are never held whole. For a model, every row is kept."""
    return _Request(Path(path), options, schema, in_parts=True, verbatim=True, keeps_rows=schema is not None).parts()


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


@dataclass(frozen=True)
class _Request:
    path: Path
    options: ReadOptions
    schema: Schema | None
    in_parts: bool
    verbatim: bool
    keeps_rows: bool

    @property
    def title(self) -> str:
        return "standard input" if str(self.path) == "-" else str(self.path)

    @property
    def name(self) -> str:
        return Path(self.title).name

    @property
    def trained(self) -> FileDialect:
        return self.schema.dialect if self.schema else UNKNOWN_DIALECT

    @property
    def expected(self) -> list[str]:
        return [str(name) for name in self.schema.names or ()] if self.schema else []

    def parts(self) -> Iterator[TableFile]:
        first_row = 1
        try:
            with _on_disk(self.path) as path:
                for part in self._parts_at(path):
                    if len(part.cells):
                        yield replace(part, first_row=first_row)
                    first_row += len(part.cells)
        except (BoxwoodError, csv.Error) as error:
            raise BoxwoodError(f"Cannot read {self.title}: {error}") from None
        except UnicodeError:
            fault = f"it is not all in {self.options.encoding}" if self.options.encoding else "it mixes encodings"
            raise BoxwoodError(
                f"Cannot read {self.title}: {fault}. Name the right --encoding, or save it as UTF-8."
            ) from None
        if first_row == 1:
            raise BoxwoodError(f"{self.title} is empty: it has no rows of data.")

    def _parts_at(self, path: Path) -> Iterator[TableFile]:
        if is_parquet(path):
            return self._parquet(path)
        return self._workbook(path) if _start_of(path) in _WORKBOOK_STARTS else self._text(path)

    def _empty_file(self, kind: str, **facts: str) -> TableFile:
        for option in "sheet", "sep", "skip", "encoding":
            if getattr(self.options, option) is not None and option not in _OPTIONS_BY_FORMAT[kind]:
                what = "not a workbook, so it has no sheets" if option == "sheet" else f"read as {kind}"
                raise BoxwoodError(f"it is {what}. Leave out --{option}.")
        return TableFile(
            self.title, pl.DataFrame(), self.options, FileDialect(separator=""), facts={"Format": kind, **facts}
        )

    def _parquet(self, path: Path) -> Iterator[TableFile]:
        file, table = self._empty_file("Parquet"), ParquetTable(path, self.expected)
        file = replace(file, declared=frozenset(table.schema), notations=table.notations)
        if self.in_parts:
            return (replace(file, cells=cells) for cells in table.parts())
        # Polars reserves about twice what it fills, and aborts the process if that is denied.
        check_room(table.bytes_in_memory, "the table", addresses_per_byte=2)
        return iter([replace(file, cells=table.read())])

    def _workbook(self, path: Path) -> Iterator[TableFile]:
        from boxwood.data.files.sheet_markup import cell_name
        from boxwood.data.files.workbook import read_workbook, typed_values

        file = self._empty_file("workbook")
        sheet = read_workbook(path, self.name, self.options.sheet, self.trained.sheet)
        file = replace(file, dialect=replace(file.dialect, sheet=sheet.name), facts={**file.facts, "Sheet": sheet.name})
        shown, skipped = sheet.shown(), max(self._skip - sheet.corner[0], 0)
        file, layout = self._with_layout(file, shown.slice(skipped, SAMPLE_ROWS).rows(), sheet.corner[0] + skipped)
        first, trimmer = skipped + layout.start, Trimmer(layout, self.keeps_rows)
        rows = pl.int_range(first, max(first, len(shown)), eager=True)[trimmer.data_rows(shown[first:], is_end=True)]
        trimmer.announce(self.name)
        file, names, places = self._with_cells(file, shown[rows], layout), self._names(layout), rows.to_list()
        percents, months = sheet.rows_in(sheet.markup.percents), sheet.rows_in(sheet.markup.months)
        uncalculated = sheet.rows_in(sheet.markup.uncalculated)
        for at, name in enumerate(names):
            if (values := typed_values([sheet.columns[at][row] for row in places])) is not None:
                first_typed = places[values.is_not_null().arg_true()[0]]
                unit = PERCENT_SIGN if first_typed in percents.get(at, ()) and values.dtype.is_numeric() else ""
                file.sheet_values[name] = values
                file.notations[name] = Notation(unit=unit, is_months=first_typed in months.get(at, ()))
            if formulas := uncalculated.get(at, set()).intersection(places):
                cell = cell_name((min(formulas) + sheet.corner[0], at + sheet.corner[1]))
                file.problems[name] = (
                    f"Column {name!r} has formulas that were never calculated, as in cell {cell}. Open the workbook in "
                    "a spreadsheet program and save it, or leave the column out with --ignore."
                )
        yield file

    def _text(self, path: Path) -> Iterator[TableFile]:
        stated = self.options.encoding and decoding.codec_of(self.options.encoding)
        codec = stated or decoding.detect_encoding(path, self.name, self.trained.encoding)
        with decoding.in_utf_8(path, codec) as path:
            with path.open(encoding="utf-8-sig") as lines:
                start = lines.read(ARFF_HEADING_CHARACTERS)
                is_arff = bool(re.match(arff.START, start))
                file = self._empty_file("ARFF" if is_arff else "delimited text", Encoding=decoding.encoding_name(codec))
                file = replace(file, dialect=replace(file.dialect, encoding=stated or None))
                if is_arff:
                    lines.seek(0)
                    cells = arff.read_arff(lines)
                    yield replace(file, cells=cells, declared=frozenset(cells.columns))
                    return
            if start.count("\0") > len(start) / 50:
                raise BoxwoodError(decoding.NOT_TEXT)
            if start.strip():
                yield from self._delimited(path, file)

    def _delimited(self, path: Path, file: TableFile) -> Iterator[TableFile]:
        stated = None if self.options.sep is None else separators.stated_separator(self.options.sep)
        text = Delimited(path, self._skip, stated, self.expected, self.trained.separator)
        facts = {**file.facts, "Separator": separators.NAMES.get(text.separator, repr(text.separator))}
        file = replace(file, dialect=replace(file.dialect, separator=text.separator), facts=facts)
        file, layout = self._with_layout(file, text.records, text.n_skipped)
        trimmer = Trimmer(layout, self.keeps_rows)
        if not self.in_parts:
            stated_columns = set(map(folded, (*self.options.text, *self.options.number)))
            names, other_names = self._names(layout), dict(enumerate(layout.other_header))
            is_left_as_text = [
                self.verbatim
                or bool(stated_columns and {folded(name), folded(other_names.get(at, ""))} & stated_columns)
                for at, name in enumerate(names)
            ]
            cells, notations, trimmer = read_whole(text, trimmer, is_left_as_text, self.options.decimal != ",")
            trimmer.announce(self.name)
            yield self._with_cells(
                replace(file, notations={names[at]: own for at, own in notations.items()}), cells, layout
            )
            return

        def parts(trimmer: Trimmer) -> Iterator[TableFile]:
            for block in text.blocks(layout):
                cells = text.parse(block, layout.width)
                cells = cells[trimmer.data_rows(cells, block.is_end)]
                cells.columns = self._names(layout)
                yield replace(file, cells=cells)

        @cache
        def evidence() -> dict[str, Convention]:
            assert self.schema is not None
            found: dict[str, Convention] = {}
            with warnings.catch_warnings(action="ignore", category=BoxwoodWarning):
                for part in parts(Trimmer(layout, self.keeps_rows)):
                    found = part.evidence_for(self.schema) | found
            return found

        yield from (replace(part, evidence_in_all_parts=evidence) for part in parts(trimmer))
        trimmer.announce(self.name)

    @property
    def _skip(self) -> int:
        """A header is found by its names, so only a file without one needs the lines of training skipped again."""
        if self.options.skip is not None:
            return self.options.skip
        return (self.trained.skip or 0) if self.trained.width_without_header else 0

    def _with_layout(self, file: TableFile, records: Sequence[Record], n_above: int) -> tuple[TableFile, Layout]:
        layout = find_layout(records, self.name, self.options, self.expected)
        dialect = replace(
            file.dialect, skip=self.options.skip, width_without_header=None if layout.header else layout.width
        )
        facts = {**file.facts, "Header": f"row {n_above + layout.start}" if layout.header else "none"}
        other_names = dict(zip(layout.other_header, self._names(layout), strict=False))
        return replace(file, dialect=dialect, facts=facts, other_names=other_names), layout

    def _with_cells(self, file: TableFile, cells: pl.DataFrame, layout: Layout) -> TableFile:
        """For a whole table."""
        cells.columns = names = self._names(layout)
        needs_all = (self.schema is not None and not layout.header) or not len(cells)
        empty = [] if needs_all else margins(cells, layout)
        return replace(file, cells=cells.drop(pl.selectors.by_name([names[at] for at in empty])) if empty else cells)

    def _names(self, layout: Layout) -> list[str]:
        """A later file without a header may well lack the target, which moves the columns after it."""
        if layout.header:
            return names_of(layout)
        trained = self.trained.width_without_header or layout.width
        names = place_names(trained)
        others = [name for name in names if not self.schema or name not in (self.schema.targets or ())]
        if layout.width not in (trained, len(others)):
            raise BoxwoodError(
                f"it has {counted(layout.width, 'column')} and no header. Give it the {trained} of the training file, "
                "in their order, with or without the target."
            )
        return names if layout.width == trained else others
