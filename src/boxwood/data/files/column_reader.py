"""From the cells of a file's columns to their values. A typed cell is never turned into text and parsed again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from boxwood.data.categories import MISSING
from boxwood.data.cells import cells_of
from boxwood.data.columns import match_categories
from boxwood.data.dialect import PERCENT_SIGN, PLAIN, Convention, Notation
from boxwood.data.percentages import on_trained_scale
from boxwood.data.schema import NUMERIC, ColumnKind, Schema, plain_value
from boxwood.data.text.conventions import Clues, read_by_convention
from boxwood.data.text.inference import as_categories, infer
from boxwood.data.text.known import misfit_error, missing_codes, parse_as_trained
from boxwood.data.text.numbers import are_codes, could_be_lists
from boxwood.data.text.parsed import Parsed, Parser, Reading, TextColumn
from boxwood.data.text.plain import read_plain
from boxwood.data.text.words import Distinct, blanked, describe_alias, without_words
from boxwood.errors import BoxwoodError
from boxwood.runtime.threads import map_tasks

FEWEST_ROWS_FOR_THREADS = 20_000
DECLARED_TEXT = Notation(is_declared_text=True)


class RawColumn(NamedTuple):
    cells: pl.Series
    typed: pl.Series | None = None  # of a sheet: its typed cells, with null in place of text
    notation: Notation = PLAIN  # of the cells that come typed
    is_declared: bool = False
    problem: str = ""


def kind_of(values: pl.Series) -> ColumnKind | None:
    """None for categories and lists."""
    if values.dtype.is_numeric():
        return ColumnKind.NUMBER
    kinds: dict[object, ColumnKind] = {
        pl.Boolean: ColumnKind.BOOLEAN,
        pl.Date: ColumnKind.DATE,
        pl.Datetime: ColumnKind.DATETIME,
        pl.Time: ColumnKind.TIME,
        pl.Duration: ColumnKind.DURATION,
    }
    return kinds.get(values.dtype.base_type())


class ColumnReader:
    """First each column is judged by its own cells. Then the others settle whatever that leaves open."""

    def __init__(self, clues: Clues, schema: Schema | None, first_row: int) -> None:
        self.clues = replace(clues, evidence=cache(clues.evidence))
        self.options, self.schema, self.first_row = clues.options, schema, first_row
        self.missing = tuple(word.strip() for word in (*self.options.missing, *clues.trained.missing))
        self.index_of: dict[str, int] = {}
        self.judged: dict[str, Parsed | Reading] = {}

    def read(self, columns: Sequence[RawColumn]) -> list[Reading]:
        """With a model, these are all of its columns, in order."""
        self.judged = self._judge_all(columns)
        return [self._finish(raw, self.judged[raw.cells.name]) for raw in columns]

    def evidence_in(self, columns: Iterable[RawColumn]) -> dict[str, Convention]:
        """The convention of each column that can be read in only one way."""
        found: dict[str, Convention] = {}
        lists = set()
        for raw in columns:
            name = raw.cells.name
            judged = self.judged.get(name) or self._judge(raw)
            if isinstance(judged, Reading):
                found[name] = judged.notation.convention
            elif len(judged.fitting) == 1:
                found[name] = judged.fitting[0]
                lists |= {name} if self._could_be_lists(judged) else set()
        # 1,2 may be a list, so it shows a decimal comma only where nothing speaks for a point.
        doubted = lists if self.clues.separator == "," or "." in found.values() else set()
        return {name: convention for name, convention in found.items() if convention and name not in doubted}

    def know(self, columns: Sequence[RawColumn]) -> None:
        """Say which are the model's columns."""
        self.index_of = {raw.cells.name: index for index, raw in enumerate(columns)} if self.schema else {}

    def _judge_all(self, columns: Sequence[RawColumn]) -> dict[str, Parsed | Reading]:
        self.know(columns)
        judged: dict[str, Parsed | Reading] = dict(self._plain(columns))
        rest = [raw for raw in columns if raw.cells.name not in judged]
        # The work is Polars', so its limit holds. `thread_count` would import joblib, which takes a tenth of a second.
        threads = pl.thread_pool_size() if rest and len(rest[0].cells) >= FEWEST_ROWS_FOR_THREADS else 1
        results = map_tasks(lambda _, raw: self._judge(raw), rest, threads)
        return judged | {raw.cells.name: result for raw, result in zip(rest, results, strict=True)}

    def _plain(self, columns: Sequence[RawColumn]) -> dict[str, Reading]:
        """A shortcut, which gives what `_judge` would."""
        stated = {*self.options.text, *self.options.number}
        suitable = [
            raw.cells
            for raw in columns
            if raw.cells.dtype == pl.String
            and not (raw.is_declared or raw.problem or raw.typed is not None or raw.cells.name in stated)
            and (self.schema is None or self._is_usual_number(raw.cells.name))
        ]
        found = read_plain(suitable, self.options.decimal != ",", self.missing) if suitable else {}
        return {name: own for name, own in found.items() if self.schema is None or own.values.dtype.is_numeric()}

    def _is_usual_number(self, name: str) -> bool:
        assert self.schema is not None
        has_comma = "," in (self.clues.trained.notation(name).convention, self.clues.earlier.get(name))
        return self.schema.column(self.index_of[name]).kind in NUMERIC and not has_comma

    def _judge(self, raw: RawColumn) -> Parsed | Reading:
        try:
            if raw.problem:
                raise BoxwoodError(raw.problem)
            return self._judge_or_raise(raw)
        except BoxwoodError as error:
            return Reading(raw.cells, problem=str(error))

    def _judge_or_raise(self, raw: RawColumn) -> Parsed | Reading:
        cells, name = raw.cells, raw.cells.name
        trained = self.schema.column(self.index_of[name]) if self.schema else None
        if cells.dtype.is_nested():
            return Reading(cells)
        if trained and trained.levels and all(type(level) is str for level in trained.levels):
            return self._as_known_categories(raw)
        if name in self.options.text:
            text = cells.cast(pl.String) if cells.dtype != pl.Duration else cells.dt.to_string("iso")
            text = (
                without_words(text, self.missing)
                if raw.is_declared
                else without_words(text.str.strip_chars(), ["", *self.missing])
            )
            return Reading(text, DECLARED_TEXT)
        has_kind = name in self.options.number if trained is None else not trained.levels
        if kind_of(cells) or cells.dtype in (pl.Null, pl.Binary):
            return Reading(cells, raw.notation)
        if raw.is_declared and not has_kind:
            return Reading(blanked(cells, cells.cast(pl.String).is_in(self.missing)) if self.missing else cells)
        typed = None if raw.typed is None else Reading(raw.typed, raw.notation)
        text = cells.cast(pl.String) if raw.typed is None else blanked(cells, raw.typed.is_not_null())
        column = TextColumn(text, self.missing, self.first_row)
        if typed and not column.present.count():
            return replace(typed, notation=replace(raw.notation, missing=column.gap_words()))
        if not has_kind:
            return infer(column) if typed is None else self._beside_typed(raw, column, typed)
        if self.schema:
            parsed = parse_as_trained(column, self.schema, self.index_of[name], typed)
        else:
            parsed = Parsed(column, Parser(ColumnKind.NUMBER), typed)
        if not parsed.fitting:
            raise misfit_error(parsed, f"holds {parsed.parser.kind}s, but also")
        return parsed

    def _beside_typed(self, raw: RawColumn, column: TextColumn, typed: Reading) -> Parsed | Reading:
        """A sheet's column with text among its numbers or dates."""
        parsed = Parsed(column, Parser(kind_of(typed.values) or ColumnKind.NUMBER), typed)
        if parsed.fitting and not are_codes(column.present):
            return parsed
        shown = TextColumn(raw.cells, self.missing, self.first_row)
        found = infer(shown)  # only for its verdict on the words: the typed cells are not read from their text
        return found if isinstance(found, Reading) else as_categories(shown)

    def _as_known_categories(self, raw: RawColumn) -> Reading:
        """Each value is spelled as the category of training that it is."""
        assert self.schema is not None
        index, name = self.index_of[raw.cells.name], raw.cells.name
        distinct = Distinct(raw.cells if kind_of(raw.cells) else raw.cells.cast(pl.String))
        cells, levels = cells_of(distinct.raw).coded(), self.schema.column(index).levels
        words: list[str | None] = []
        respelled = {}
        for value, code in zip(cells.values, match_categories(cells, self.schema, index), strict=True):
            word = str(plain_value(value)).strip()
            if code is None:
                words.append(None if word in self.missing else word)
            else:
                words.append(None if code == MISSING else str(levels[code]))
            if isinstance(value, str) and words[-1] and words[-1].strip() != word:
                respelled[word] = words[-1]
        values = distinct.spread(pl.Series([*words, None], dtype=pl.String).gather(cells.row_codes))
        return Reading(values, notices=(describe_alias(name, respelled),) if respelled else ())

    def _could_be_lists(self, parsed: Parsed) -> bool:
        is_left_to_us = self.schema is None and parsed.column.name not in self.options.number
        return (
            is_left_to_us and parsed.typed is None and parsed.fitting == [","] and could_be_lists(parsed.column.present)
        )

    def _finish(self, raw: RawColumn, judged: Parsed | Reading) -> Reading:
        try:
            reading = judged if isinstance(judged, Reading) else self._settle(judged)
            if reading.problem:
                return reading
            if reading.notation.convention:
                self.clues.earlier.setdefault(raw.cells.name, reading.notation.convention)
            if self.missing:
                reading = replace(reading, values=self._without_missing_codes(reading))
            return self._on_trained_scale(raw, reading) if self.schema else reading
        except BoxwoodError as error:
            return Reading(raw.cells, problem=str(error))

    def _settle(self, parsed: Parsed) -> Reading:
        column = parsed.column
        if self._could_be_lists(parsed) and self.options.decimal != ",":
            evidence = set(self.clues.evidence().values())
            if "." in evidence and self.options.decimal is None:
                return as_categories(
                    column,
                    f"Column {column.name!r} is read as text: the file's numbers have points, so "
                    f"{column.cite(parsed.misfits('.'))} may be a list. If it is a number, add --number "
                    f"{column.name!r} (number= in Python).",
                )
        return read_by_convention(parsed, self.clues)

    def _without_missing_codes(self, reading: Reading) -> pl.Series:
        values, kind = reading.values, kind_of(reading.values)
        codes = missing_codes(self.missing, kind, reading.notation.convention) if kind else ()
        return blanked(values, pl.Series(np.isin(cells_of(values).floats(), codes))) if codes else values

    def _on_trained_scale(self, raw: RawColumn, reading: Reading) -> Reading:
        assert self.schema is not None
        name, index, unit = raw.cells.name, self.index_of[raw.cells.name], reading.notation.unit
        before = self.schema.notation(index).unit
        if not (unit or before) or not reading.values.dtype.is_numeric() or not reading.values.count():
            return reading
        has_lost_points = self.schema.percent_points and before == PERCENT_SIGN and not unit
        if has_lost_points or (before and unit and unit != before):
            notice = (
                f"Column {name!r} had the sign {before!r} in training, and has {unit or 'none'} here. Its numbers are "
                "taken as they stand."
            )
            reading = replace(reading, notices=(*reading.notices, notice))
        if PERCENT_SIGN not in (unit, before) or (self.schema.percent_points and raw.typed is None):
            return reading  # text has been parsed on the model's scale
        values = cells_of(reading.values).floats()
        scaled = on_trained_scale(values, unit == PERCENT_SIGN, raw.typed is not None, self.schema, index)
        return reading if scaled is values else replace(reading, values=pl.Series(name, scaled, nan_to_null=True))
