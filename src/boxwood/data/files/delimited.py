"""Text with a separator between cells. A file of any size is cut into blocks of whole rows, all parsed alike."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from boxwood.data.files.blocks import BYTES_TO_SCAN, RowCutter, TextBlock, count_bytes
from boxwood.data.files.layout import SAMPLE_ROWS, Layout, filled, is_note, is_remark, place_names
from boxwood.data.files.separators import declared_separator, find_separator, split_lines
from boxwood.data.files.trimming import BLANK_LINE
from boxwood.data.files.writing import DEFUSED
from boxwood.data.text.plain import Guesses
from boxwood.errors import BoxwoodError, counted

BYTES_AT_ONCE = 1 << 24
COLUMNS_PER_SIZE, LARGEST_SIZE = 1000, 8
SAMPLE_CHARACTERS, FEWEST_SAMPLE_LINES, MOST_SAMPLE_LINES = 1 << 18, 12, 10_000
PIECES_OF_A_BLOCK = 16
LONGEST_CELL = (1 << 31) - 1


class Delimited:
    """Of a file in UTF-8. `records` are its first rows below the `skip` lines."""

    def __init__(
        self, path: Path, skip: int, separator: str | None, expected: Sequence[str], trained: str | None
    ) -> None:
        csv.field_size_limit(LONGEST_CELL)
        self.path = path
        with path.open(encoding="utf-8", newline="") as file:
            start = len(codecs.BOM_UTF8) if file.read(1) == "\ufeff" else 0
            file.seek(start)
            start += sum(len(line.encode()) for line in itertools.islice(file, skip))
            lines = _sample_lines(file)
        if declared := declared_separator(lines[0]) if lines else None:
            start += len(lines.pop(0).encode())
        self.n_skipped = skip + bool(declared)
        self.separator = separator or declared or find_separator(lines, expected, trained)
        self.line_end = "\r" if lines and all(line.endswith("\r") for line in lines[: max(1, len(lines) - 1)]) else "\n"
        self.cutter = RowCutter(path, self.separator, self.line_end)
        reader = split_lines(lines, self.separator)
        numbered = [(record, reader.line_num) for record in reader]
        self.records = [
            [_as_typed(cell) for cell in record] if "'" in "".join(record) else record for record, _ in numbered
        ]
        line_starts = list(itertools.accumulate((len(line.encode()) for line in lines), initial=start))
        self._record_starts = [start, *(line_starts[n_lines] for _, n_lines in numbered)]

    def estimated_rows(self) -> float:
        return len(self.records) * self.path.stat().st_size / max(self._record_starts[-1] - self._record_starts[0], 1)

    def has_several_blocks(self, layout: Layout) -> bool:
        return self.path.stat().st_size > 2 * _block_size(layout)

    def blocks(self, layout: Layout) -> Generator[TextBlock, None, None]:
        return self.cutter.blocks(self._record_starts[layout.start], self.path.stat().st_size, _block_size(layout))

    def parse(self, block: TextBlock, width: int, guesses: Guesses | None = None) -> pl.DataFrame:
        """The cells as they were typed. Where it gives the same values, those with a guessed type come parsed."""
        content = block.content
        cells = self._by_polars(content, width, guesses) if guesses else None
        if cells is None:
            cells = self._as_text(block, width)
        if b"'" in content and any(b"'" + sign in content for sign in (b"=", b"+", b"-", b"@", b" ")):
            cells = cells.with_columns(pl.col(pl.String).str.replace(DEFUSED, "$1"))
        return cells

    def _as_text(self, block: TextBlock, width: int) -> pl.DataFrame:
        """Python's parser takes what Polars cannot. It is slow, so a large block is first cut into smaller ones."""
        if (cells := self._by_polars(block.content, width, None)) is not None:
            return cells
        size = max(len(block.content) // PIECES_OF_A_BLOCK, BYTES_TO_SCAN)
        pieces = list(self.cutter.blocks(block.offset, block.offset + len(block.content), size))
        if len(pieces) > 1:
            return pl.concat(self._as_text(piece, width) for piece in pieces)
        schema = dict.fromkeys(place_names(width), pl.String)
        return pl.DataFrame(list(self._checked_records(block, width)), schema, orient="row")

    def _suits_polars(self, content: bytes) -> bool:
        """It sees an empty cell between two spaces, may panic at a lone quote, and keeps a padded cell's quotes."""
        if self.separator == " ":
            return not re.search(rb"  |^ | \r?$", content, re.MULTILINE)
        if b'"' not in content:
            return True
        if count_bytes(content, '"') % 2:
            return False
        if b' "' not in content:
            return True
        padded_quote = rb'(?:^|[\r\n%s]) +"' % re.escape(self.separator.encode())
        return not re.search(padded_quote, content)

    def _by_polars(self, content: bytes, width: int, guesses: Guesses | None) -> pl.DataFrame | None:
        """None if Polars refuses the block, or pads a short line, which shows in the number of separators."""
        if not self._suits_polars(content):
            return None
        types: list[type[pl.DataType]] = guesses.types if guesses else [pl.String] * width
        if pl.Int64 in types and self._has_leading_zero(content):
            types = [pl.String if dtype is pl.Int64 else dtype for dtype in types]
        schema = dict(zip(place_names(width), types, strict=True))
        gaps = (
            {name: guesses.gap for name, dtype in schema.items() if dtype is not pl.String}
            if guesses and guesses.gap
            else None
        )
        try:
            cells = pl.read_csv(
                content,
                has_header=False,
                separator=self.separator,
                eol_char=self.line_end,
                schema=schema,
                null_values=gaps,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        if not cells.to_series(-1).has_nulls():
            return cells
        between = count_bytes(content, self.separator)
        if b'"' in content and pl.String in types:
            in_cells = pl.col(pl.String).str.count_matches(self.separator, literal=True).sum()
            between -= cells.select(pl.sum_horizontal(in_cells)).item()
        return cells if between == (width - 1) * len(cells) else None

    def _has_leading_zero(self, content: bytes) -> bool:
        """Whether any cell starts as 007 does, which Polars would read as 7."""
        codes = np.frombuffer(content, np.uint8)
        if re.match(rb"0\d", content[:2]):
            return True
        for start in range(0, len(codes), BYTES_TO_SCAN):
            some = codes[start : start + BYTES_TO_SCAN + 2]
            before = some[:-2]
            starts_cell = (before == ord(self.separator)) | (before <= ord('"'))  # line ends and spaces come before it
            if (starts_cell & (some[1:-1] == ord("0")) & (some[2:] - ord("0") < 10)).any():
                return True
        return False

    def _checked_records(self, block: TextBlock, width: int) -> Iterator[list[str | None]]:
        """Polars refuses the quote in `5" disk`, and names no line. Only empty lines, and last notes, may be short."""
        text = block.content.decode()
        reader = split_lines(io.StringIO(text, newline=""), self.separator)
        line, misfit, is_set_apart = 1, None, False
        for record in reader:
            if record and "\n" in record[-1] and text.endswith('"' + record[-1].replace('"', '""')):
                line += self.cutter.lines_before(block.offset)
                raise BoxwoodError(f"a quotation mark in line {line} is never closed. Close it, or double it.")
            is_long = bool(filled(record[width:]))
            if not misfit and (is_long or (len(record) < width and filled(record))):
                misfit = line, len(record)
                yield [BLANK_LINE, *[None] * (width - 1)]  # sets the notes apart
            if misfit and filled(record):
                could_be_note = len(filled(record)) < 2 or is_remark(record) or is_set_apart
                if is_long or not (could_be_note and is_note(record, width) and block.is_end):
                    line = self.cutter.lines_before(block.offset) + misfit[0]
                    raise BoxwoodError(
                        f"line {line} has {counted(misfit[1], 'cell')}, but the table has "
                        f"{counted(width, 'column')}. Complete the line, or put quotes around cells that contain "
                        f"{self.separator!r}. If that is not the separator, give it with --sep (sep= in Python)."
                    )
            is_set_apart = not any(record) or (is_set_apart and bool(misfit))
            if width > 1 and len(record) < 2 and not filled(record):
                record = [BLANK_LINE]
            yield [cell or None for cell in record[:width]] + [None] * (width - len(record))
            line = reader.line_num + 1


def _block_size(layout: Layout) -> int:
    """A wide table has larger blocks, since each block costs something for every column."""
    return BYTES_AT_ONCE * min(1 + layout.width // COLUMNS_PER_SIZE, LARGEST_SIZE)


def _sample_lines(file: io.TextIOBase) -> list[str]:
    """Enough to see the table's shape, and not ending inside quotes."""
    lines: list[str] = []
    size = quotes = 0
    for line in itertools.islice(file, MOST_SAMPLE_LINES):
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count('"')
        has_enough = len(lines) >= SAMPLE_ROWS or (size > SAMPLE_CHARACTERS and len(lines) >= FEWEST_SAMPLE_LINES)
        if has_enough and quotes % 2 == 0:
            break
    return lines


def _as_typed(cell: str) -> str:
    return re.sub(DEFUSED, r"\1", cell)
