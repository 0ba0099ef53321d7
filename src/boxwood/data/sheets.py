"""Finding the table in a text file: its header, its rows, and the lines around it that are neither."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import clevercsv
import polars as pl

from boxwood.data.spellings import MISSING_WORDS, NUMBER_LIKE
from boxwood.errors import BoxwoodError, counted, listed, notify

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = [",", ";", "\t", "|"]
SAMPLE_LINES = 100
SAMPLE_CHARACTERS = 20_000
_PROSE = r"^#|\w: |\w+ \w+ \w+ "
_TOTAL = r"(?i)\s*(grand )?totals?:?\s*"


def read_sheet(path: Path) -> pl.DataFrame:
    """The table's cells as they were typed; empty ones are null."""
    decoded = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=10).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text:
        raise BoxwoodError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV, or as .parquet.")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if not text or text.isspace():
        raise BoxwoodError(f"{path} is empty.")
    lines = [line[0] for line in itertools.islice(re.finditer(r".*\n?", text), SAMPLE_LINES)]
    dialect = clevercsv.Detector().detect("".join(lines)[:SAMPLE_CHARACTERS], delimiters=SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    try:
        skipped, head = _find_start(lines, separator)
        body = text[sum(map(len, lines[:skipped])) :]
        cells = _parse(body, separator, len(head[0]), skipped)
    except (BoxwoodError, csv.Error) as error:
        raise BoxwoodError(f"{path} cannot be read as a table: {error}") from None
    if title := [line.strip() for line in lines[:skipped] if line.strip(f" \t\r\n{separator}")]:
        notify(f"Skipped {counted(len(title), 'line')} above the table in {path.name}: {listed(title, 2)}.")
    return _with_header(_without_blanks(cells, path), path)


def _filled(record: list[str]) -> int:
    return sum(1 for cell in record if cell.strip())


def _find_start(lines: list[str], separator: str) -> tuple[int, list[list[str]]]:
    """How many lines come before the table, and its first records. A title fills at most half the width."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [(reader.line_num, record) for record in reader]
    width = Counter(len(record) for _, record in reversed(records) if _filled(record)).most_common(1)
    widest = max(_filled(record) for _, record in records)
    for index, (_, record) in enumerate(records):
        is_unnamed_index = len(record) == 2 and not record[0].strip() and record[1].strip()
        if width and ((_filled(record) > widest / 2 and len(record) > width[0][0] / 2) or is_unnamed_index):
            return records[index - 1][0] if index else 0, [record for _, record in records[index:]]
    raise BoxwoodError("it has no cells.")


def _parse(body: str, separator: str, width: int, lines_before: int) -> pl.DataFrame:
    """Polars reads a regular table fast. But it pads short lines silently, and refuses the quote in `5" disk`."""
    schema = {f"column_{number + 1}": pl.String for number in range(width)}
    if f'{separator} "' not in body:
        with contextlib.suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
            if not cells.to_series(width - 1).has_nulls():
                return cells
            in_cells = sum(cells.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0))
            if body.count(separator) - in_cells == (width - 1) * len(cells):
                return cells
    return pl.DataFrame(list(_checked_records(body, separator, width, lines_before)), schema=schema, orient="row")


def _checked_records(body: str, separator: str, width: int, lines_before: int) -> Iterator[list[str | None]]:
    """Line by line. Only empty lines, and notes that no row follows, may be short."""
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=True)
    line, misfit = lines_before + 1, ""
    for record in reader:
        is_long = _filled(record[width:]) > 0
        if not misfit and (is_long or (_filled(record) and len(record) < width)):
            misfit = f"line {line} has {counted(len(record), 'cell')}, but the table has {counted(width, 'column')}."
        if record and "\n" in record[-1] and body.endswith('"' + record[-1].replace('"', '""')):
            raise BoxwoodError(f"a quotation mark in line {line} is never closed. Close it, or double it.")
        if misfit and (is_long or _filled(record) > 1):
            raise BoxwoodError(f"{misfit} Complete the line, or put quotes around cells that contain {separator!r}.")
        yield [cell or None for cell in record[:width]] + [None] * (width - len(record))
        line = lines_before + reader.line_num + 1


def _without_blanks(cells: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Drop empty rows and columns, and notes or a total under the table."""
    has_text = cells.select(pl.all().str.contains(r"\S").fill_null(False))
    filled = has_text.sum_horizontal()
    keep = filled > 0
    if cells.width > 1:
        end = int(((filled > 1) | ~has_text.to_series(0) & keep).arg_true().max() or 0) + 1  # type: ignore[arg-type]
        notes = cells.to_series(0)[end:].filter(keep[end:])
        is_set_apart = len(notes) and not keep[end]
        if len(notes) and (is_set_apart or (cells.width > 2 and notes.str.contains(_PROSE).all())):
            notify(f"Skipped {counted(len(notes), 'line')} below the table in {path.name}: {listed(notes, 2)}.")
            cells, keep = cells[:end], keep[:end]
    cells = cells.select(name for name in cells.columns if has_text[name].any()).filter(keep)
    if len(cells) > 2 and re.fullmatch(_TOTAL, label := cells[-1, 0] or "") and label not in cells[:-1, 0]:
        notify(f"Skipped the last row of {path.name}, {label.strip()!r}, as a total.")
        return cells[:-1]
    return cells


def _with_header(cells: pl.DataFrame, path: Path) -> pl.DataFrame:
    first = [(cell or "").strip() for cell in cells.row(0)]
    if _is_data(first, cells[1:SAMPLE_LINES]):
        notify(f"{path.name} has no header, so its columns are named column_1 to column_{cells.width}.")
        names, rows = [""] * cells.width, cells
    else:
        names, rows = first, cells[1:]
    names = [name or f"column_{number + 1}" for number, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BoxwoodError(f"{path} has more than one column named {listed(repeated)}. Give each its own name.")
    return rows.rename(dict(zip(rows.columns, names, strict=True)))


def _is_data(first: list[str], rows: pl.DataFrame) -> bool:
    """A first row is data if it has numbers wherever the rows below do, and nothing marks it as names."""
    numbers, recurs = [], []
    for cell, column in zip(first, rows.select(pl.all().str.strip_chars()), strict=True):
        below = column.filter(~column.is_in(MISSING_WORDS))
        if len(below) and below.str.contains(NUMBER_LIKE).all():
            if cell not in MISSING_WORDS and not re.match(NUMBER_LIKE, cell):
                return False
            numbers += [cell] * (cell not in MISSING_WORDS)
        elif below.n_unique() <= len(below) / 2:
            recurs.append(cell in below)
    # Years, or the 0, 1, 2 that pandas writes, are names.
    counts_up = len(numbers) > 1 and all(map(str.isdecimal, numbers))
    counts_up = counts_up and all(int(b) - int(a) == 1 for a, b in itertools.pairwise(numbers))
    return bool(numbers) and (any(recurs) if recurs else not counts_up)
