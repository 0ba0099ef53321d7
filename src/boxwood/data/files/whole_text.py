"""All of a delimited file as one frame. For speed, Polars parses the columns of bare numbers and booleans."""

import itertools
import threading
from collections.abc import Sequence

import polars as pl

from boxwood.data.dialect import Notation
from boxwood.data.files.blocks import TextBlock
from boxwood.data.files.delimited import Delimited
from boxwood.data.files.layout import place_names
from boxwood.data.files.trimming import Trimmer
from boxwood.data.text.plain import SAMPLE_ROWS, Guesses, cast_integers, guess_types
from boxwood.data.text.words import without_words
from boxwood.runtime.memory import check_room
from boxwood.runtime.threads import run_tasks

BYTES_PER_NUMBER, BYTES_PER_TEXT = 8, 16  # for a cell, beside half the file's size


def read_whole(
    text: Delimited, trimmer: Trimmer, is_left_as_text: Sequence[bool], takes_points: bool
) -> tuple[pl.DataFrame, dict[int, Notation], Trimmer]:
    """The rows of data, the notation of each column that comes parsed, and the trimmer that saw them all.

    A column comes parsed only if that gives what its text would, in every block.
    """
    layout = trimmer.layout
    guesses = _guesses(text, trimmer, is_left_as_text, takes_points)
    n_text = guesses.types.count(pl.String)
    per_row = BYTES_PER_TEXT * n_text + BYTES_PER_NUMBER * (layout.width - n_text)
    # Polars reserves about twice what it fills, and aborts the process if that is denied.
    check_room(text.path.stat().st_size / 2 + per_row * text.estimated_rows(), "the table", addresses_per_byte=2)

    def parse(guessed: Guesses) -> list[tuple[pl.DataFrame, bool]]:
        """With two threads, one block is read while another is parsed."""
        blocks, lock, found = text.blocks(layout), threading.Lock(), {}

        def next_block() -> TextBlock | None:
            with lock:
                return next(blocks, None)

        def work(_: int, __: int) -> None:
            try:
                for block in iter(next_block, None):
                    found[block.offset] = text.parse(block, layout.width, guessed), block.is_end
            finally:
                with lock:
                    blocks.close()  # after an error, the other thread stops too

        run_tasks(work, range(2), min(2, pl.thread_pool_size()) if text.has_several_blocks(layout) else 1)
        return [found[offset] for offset in sorted(found)]

    while True:
        trimmer = Trimmer(layout, trimmer.keeps_rows)
        blocks = [cells[trimmer.data_rows(cells, is_end)] for cells, is_end in parse(guesses)]
        typed = [_typed(cells, guesses) for cells in blocks]
        failed = {at for cells in typed for at, dtype in enumerate(cells.dtypes) if dtype != guesses.types[at]}
        guesses = guesses._replace(types=[pl.String if at in failed else own for at, own in enumerate(guesses.types)])
        if all(cells.to_series(at).dtype == pl.String for cells in blocks for at in failed):
            break
    if failed:
        typed = [own.with_columns(cells[:, sorted(failed)]) for own, cells in zip(typed, blocks, strict=True)]
    whole = pl.concat(typed) if typed else pl.DataFrame(schema=dict.fromkeys(place_names(layout.width), pl.String))
    return _without_nan(whole), _notations(whole, guesses.gap), trimmer


def _guesses(text: Delimited, trimmer: Trimmer, is_left_as_text: Sequence[bool], takes_points: bool) -> Guesses:
    layout = trimmer.layout
    rows = [row for row in text.records[layout.start :][:SAMPLE_ROWS] if len(row) == layout.width]
    if not rows or all(is_left_as_text):
        return Guesses([pl.String] * layout.width, "")
    found = guess_types(zip(*rows, strict=True))
    # Polars would guess a layout of its own for a date that is not ISO.
    parsed = (pl.Int64, pl.Boolean, pl.Float64) if takes_points else (pl.Int64, pl.Boolean)
    types = [
        own if own in parsed and not is_text else pl.String
        for own, is_text in zip(found.types, is_left_as_text, strict=True)
    ]
    return found._replace(types=types)


def _typed(cells: pl.DataFrame, guesses: Guesses) -> pl.DataFrame:
    """A block that came as text, in the guessed types. A column in which any cell fails stays text."""
    late: dict[object, list[pl.Series]] = {pl.Int64: [], pl.Float64: [], pl.Boolean: []}
    for column, dtype, guessed in zip(cells.get_columns(), cells.dtypes, guesses.types, strict=True):
        if dtype != guessed:
            late[guessed].append(without_words(column, [guesses.gap]) if guesses.gap else column)
    if not any(late.values()):
        return cells
    integers, floats, booleans = map(pl.DataFrame, late.values())
    truth = (
        pl.all()
        .str.to_lowercase()
        .replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)
    )
    pairs = itertools.chain(
        zip(floats.cast(pl.Float64, strict=False), floats, strict=True),
        zip(booleans.select(truth), booleans, strict=True),
    )
    return cells.with_columns(
        *cast_integers(integers), *(own for own, text in pairs if own.null_count() == text.null_count())
    )


def _without_nan(cells: pl.DataFrame) -> pl.DataFrame:
    floats = [column for column in cells.get_columns() if column.dtype == pl.Float64]
    suspects = [column for column in floats if (total := column.sum()) != total]
    return cells.with_columns(column.fill_nan(None) for column in suspects) if suspects else cells


def _notations(cells: pl.DataFrame, gap: str) -> dict[int, Notation]:
    return {
        at: Notation("." if column.dtype == pl.Float64 else "", missing=(gap,) if gap and column.has_nulls() else ())
        for at, column in enumerate(cells.get_columns())
        if column.dtype != pl.String
    }
