"""Text files with a separator between cells, read a piece at a time."""

import contextlib
import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from boxwood.data.files.layout import SAMPLE_ROWS, Layout, filled, is_note, is_remark, place_names
from boxwood.errors import BoxwoodError, counted

ENCODINGS = {"utf_8": "UTF-8", "ascii": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
SAMPLE_CHARACTERS = 20_000
BYTES_AT_ONCE = 1 << 20
NOT_TEXT = "it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV, .xlsx or .parquet."


def _blocks_of(path: Path) -> Iterator[bytes]:
    """None ends inside a character."""
    with path.open("rb") as file:
        while block := file.read(BYTES_AT_ONCE):
            rest = [block]
            while rest[-1][-1] > 127 and (pair := file.read(2)):
                rest.append(pair)
            yield b"".join(rest)


def encoding_of(path: Path) -> str:
    telling = next((block for block in _blocks_of(path) if not block.isascii()), b"")
    found = charset_normalizer.from_bytes(telling, cp_isolation=list(ENCODINGS), threshold=10).best()
    if found is None:
        raise BoxwoodError(NOT_TEXT)
    return "utf_8_sig" if ENCODINGS[found.encoding] == "UTF-8" else found.encoding


def _separator_in(sample: str) -> str:
    if set(SEPARATORS) & set(sample) <= {","}:
        return ","
    import clevercsv  # slow to import

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=list(SEPARATORS))
    return str((dialect and dialect.delimiter) or ",")


class Delimited:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        with path.open(encoding=encoding) as file:
            lines, self.line_ends = list(itertools.islice(file, SAMPLE_ROWS)), file.newlines
        sample = "".join(lines)[:SAMPLE_CHARACTERS]
        if sample.count("\0") > len(sample) / 50:
            raise BoxwoodError(NOT_TEXT)
        self.separator = _separator_in(sample)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        numbered = [(record, reader.line_num) for record in reader]
        self.records, self._lines_before = [record for record, _ in numbered], [0, *(line for _, line in numbered)]
        self._sample, self._lines = sample, lines

    def pieces(self, layout: Layout, size: int) -> Iterator[tuple[pl.DataFrame, bool]]:
        """The cells as they were typed, about `size` characters at a time, and whether they are the last."""
        line, text, quotes = self._lines_before[layout.start], "", 0
        with self.path.open(encoding=self.encoding) as file:
            for _ in range(line):
                file.readline()
            while more := file.read(size) + file.readline():
                if text and quotes % 2 == 0 and len(more) > size:  # a short end joins on, so a footer stays whole
                    yield self._parsed(text, layout.width, line), False
                    line, text = line + text.count("\n"), ""
                text, quotes = text + more, quotes + more.count('"')
        yield self._parsed(text, layout.width, line), True

    def at_once(self, layout: Layout, types: dict[int, tuple[pl.DataType, str]]) -> pl.DataFrame | None:
        """All of a clean file, with the columns in `types` parsed, given their type and their word for a gap.

        None if the file is not that clean.
        """
        if self.encoding != "utf_8_sig" or self.line_ends not in ("\n", "\r\n") or self._pads_quotes(self._sample):
            return None
        names, skipped = place_names(layout.width), self._lines_before[layout.start]
        try:
            cells = pl.read_csv(
                self.path.resolve(),
                glob=False,
                has_header=False,
                separator=self.separator,
                skip_lines=skipped,
                schema={name: types[at][0] if at in types else pl.String for at, name in enumerate(names)},
                null_values={names[at]: gap for at, (_, gap) in types.items() if gap} or None,
            )
        except pl.exceptions.PolarsError:
            return None
        above = "".join(self._lines[:skipped]).count(self.separator)
        return cells if self._is_regular(cells, _blocks_of(self.path), above) else None

    def _pads_quotes(self, text: str) -> bool:
        return '"' in text and f'{self.separator} "' in text

    def _is_regular(self, cells: pl.DataFrame, blocks: Iterable[bytes], above: int = 0) -> bool:
        """Polars pads a short line silently, which shows in the number of separators. Some are `above` the cells."""
        if not cells.to_series(-1).has_nulls():
            return True
        between, has_quotes = -above, False
        for block in blocks:
            between += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self.separator)))
            has_quotes |= b'"' in block
        if has_quotes:
            between -= cells.select(
                pl.sum_horizontal(0, pl.col(str).str.count_matches(self.separator, literal=True).sum())
            ).item()
        return between == (cells.width - 1) * len(cells)

    def _parsed(self, text: str, width: int, lines_before: int) -> pl.DataFrame:
        """Polars is fast, but refuses the quote in `5" disk`, and names no line."""
        schema = dict.fromkeys(place_names(width), pl.String)
        if text and not self._pads_quotes(text):
            with contextlib.suppress(pl.exceptions.PolarsError):
                cells = pl.read_csv(encoded := text.encode(), has_header=False, separator=self.separator, schema=schema)
                if self._is_regular(cells, [encoded]):
                    return cells
        return pl.DataFrame(list(self._checked_records(text, width, lines_before)), schema=schema, orient="row")

    def _checked_records(self, text: str, width: int, lines_before: int) -> Iterator[list[str | None]]:
        """Only empty lines, and notes that no row follows, may be short."""
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=self.separator, skipinitialspace=True)
        line, misfit, is_set_apart = lines_before + 1, "", False
        for record in reader:
            if record and "\n" in record[-1] and text.endswith('"' + record[-1].replace('"', '""')):
                raise BoxwoodError(f"a quotation mark in line {line} is never closed. Close it, or double it.")
            if misfit or len(record) != width:
                is_long = bool(filled(record[width:]))
                if not misfit and (is_long or (len(record) < width and filled(record))):
                    misfit = (
                        f"line {line} has {counted(len(record), 'cell')}, but the table has {counted(width, 'column')}."
                    )
                    yield [None] * width  # sets the notes apart
                could_be_note = len(filled(record)) < 2 or is_remark(record) or is_set_apart
                if misfit and filled(record) and (is_long or not (could_be_note and is_note(record, width))):
                    raise BoxwoodError(
                        f"{misfit} Complete the line, or put quotes around cells that contain {self.separator!r}."
                    )
            is_set_apart = not any(record) or (is_set_apart and bool(misfit))
            yield [cell or None for cell in record[:width]] + [None] * (width - len(record))
            line = lines_before + reader.line_num + 1
