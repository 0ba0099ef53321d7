"""Cutting a text file into blocks of whole rows, without parsing it."""

import io
import re
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boxwood.data.files.separators import split_lines

BYTES_TO_SCAN = 1 << 17  # what stays in the processor's cache
_TO_END_OF_QUOTED_ROW = re.compile(rb'[^"]*"(?:[^"\r\n]|"[^"]*")*(?:\r\n|\r|\n)')


class TextBlock(NamedTuple):
    content: bytes
    offset: int
    is_end: bool  # of the file


@dataclass(frozen=True)
class RowCutter:
    path: Path
    separator: str
    line_end: str

    def blocks(self, start: int, end: int, size: int) -> Generator[TextBlock, None, None]:
        """Of about `size` bytes. A short end joins the block before it, so that a footer stays whole."""
        file_size = self.path.stat().st_size
        with self.path.open("rb") as file:
            while start < end:
                content, wanted = None, size
                while content is None and end - start > 2 * wanted:
                    content = self._whole_rows(file, start, wanted)
                    wanted *= 2
                if content is None:
                    file.seek(start)
                    content = file.read(end - start)
                yield TextBlock(content, start, is_end=start + len(content) >= file_size)
                start += len(content) or end  # nothing is read if the file has shrunk

    def _whole_rows(self, file: io.BufferedReader, start: int, size: int) -> bytes | None:
        """None if no row ends near that size."""
        window = min(size, BYTES_TO_SCAN)
        file.seek(start + size - window)
        last_line_end = file.read(window).rfind(self.line_end.encode())
        if last_line_end < 0:
            return None
        file.seek(start)
        content = file.read(size - window + last_line_end + 1)
        if not self._ends_inside_quotes(content):
            return content
        rest = file.read(BYTES_TO_SCAN)
        row_end = _TO_END_OF_QUOTED_ROW.match(rest)
        return None if row_end is None or row_end.end() == len(rest) else content + row_end[0]

    def _ends_inside_quotes(self, content: bytes) -> bool:
        if b'"' not in content or count_bytes(content, '"') % 2 == 0:
            return False
        # The odd quote may be the one in 5" disk. If it opens a cell, that cell swallows a further line.
        *_, last_record = split_lines([*io.StringIO(content.decode(), newline=""), "end"], self.separator)
        return last_record != ["end"]

    def lines_before(self, offset: int) -> int:
        with self.path.open("rb") as file:
            sizes = (min(BYTES_TO_SCAN, offset - at) for at in range(0, offset, BYTES_TO_SCAN))
            return sum(count_bytes(file.read(size), self.line_end) for size in sizes)


def count_bytes(content: bytes, mark: str) -> int:
    """Several times as fast as `bytes.count`."""
    codes = np.frombuffer(content, np.uint8)
    starts = range(0, len(codes), BYTES_TO_SCAN)
    return sum(int(np.count_nonzero(codes[start : start + BYTES_TO_SCAN] == ord(mark))) for start in starts)
