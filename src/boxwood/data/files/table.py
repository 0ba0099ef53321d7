"""A file's cells, and how its columns are read from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from boxwood.data.files.kinds import Readings, readings_of
from boxwood.data.files.numbers import with_plain_numbers
from boxwood.data.files.words import blanked, spelled_as, without_words
from boxwood.data.habits import Convention, Habits, Spelling
from boxwood.data.schema import NUMBERS, Column, Schema
from boxwood.errors import BoxwoodError, notify, suggestion
from boxwood.runtime.threads import map_tasks

FEWEST_ROWS_FOR_THREADS = 20_000


class Reading(NamedTuple):
    values: pl.Series
    convention: Convention = ""
    unit: str = ""
    problem: str = ""  # then the values are the cells


@dataclass(frozen=True)
class TableFile:
    """Only the columns that are asked for need make sense."""

    title: str
    cells: pl.DataFrame
    spelling: Spelling
    declared: frozenset[str] = frozenset()  # the columns whose type the file states
    facts: dict[str, str] = field(default_factory=dict)  # for `boxwood inspect`
    sheet: str | None = None
    width_without_header: int | None = None
    doubts_point: bool = False  # whether 1.234 may well be a whole number
    first_row: int = 1
    settled: dict[str, Convention] = field(default_factory=dict)  # shared by the parts of one file

    def find(self, names: Iterable[str]) -> list[str]:
        """As the file spells them."""
        known, found = set(self.cells.columns), []
        for name in names:
            if (own := name if name in known else spelled_as(name, known)) is None:
                raise BoxwoodError(f"{self.title} has no column {name!r}. {suggestion(name, self.cells.columns)}")
            found.append(own)
        return found

    def typed(self, names: Sequence[str]) -> tuple[pl.DataFrame, Habits]:
        readings = self._without_problems(self.readings(names))
        habits = Habits(
            tuple(self.spelling.missing),
            {found.values.name: found.convention for found in readings if found.convention},
            {found.values.name: found.unit for found in readings if found.unit},
            self.sheet,
            self.width_without_header,
        )
        return pl.DataFrame([found.values for found in readings]), habits

    def typed_for(self, schema: Schema) -> pl.DataFrame:
        """The model's columns under its names, each read as what it was in training, whatever it looks like here."""
        names = self.cells.columns if schema.names is None else [str(name) for name in schema.names]
        if len(names) != schema.width:
            raise BoxwoodError(
                f"The model was fitted on {schema.width} unnamed columns, but {self.title} has {len(names)}. "
                "Give it exactly those, in the same order."
            )
        own_names = self.find(names)
        as_named = replace(
            self,
            cells=pl.DataFrame([self.cells[own].alias(name) for own, name in zip(own_names, names, strict=True)]),
            declared=frozenset(name for own, name in zip(own_names, names, strict=True) if own in self.declared),
        )
        readings = self._without_problems(as_named.readings(names, schema))
        for found in readings:
            before = schema.habits.units.get(found.values.name, "")
            if before != found.unit and before and (found.unit or before == "%") and found.values.count():
                notify(
                    f"Column {found.values.name!r} had the sign {before!r} in training, and has "
                    f"{found.unit or 'none'} here. Its numbers are taken as they stand: 12{before} was read as 12."
                )
        return pl.DataFrame([found.values for found in readings])

    def readings(self, names: Sequence[str], schema: Schema | None = None) -> list[Reading]:
        if self.spelling.decimal not in (None, ".", ","):
            raise BoxwoodError(f"The decimal mark must be '.' or ',', not {self.spelling.decimal!r}.")
        habits, as_text = schema.habits if schema else Habits(), set(self.find(self.spelling.text))
        missing = [word.strip() for word in (*self.spelling.missing, *habits.missing)]

        wanted = {name: schema.column(at) if schema else None for at, name in enumerate(names)}
        could_be_numbers = [
            name
            for name in names
            if wanted[name] in (None, NUMBERS) and name not in as_text and name not in self.declared
        ]
        parsed = {cells.name: cells for cells in with_plain_numbers([self.cells[name] for name in could_be_numbers])}

        def judge(_: int, name: str) -> Readings | BoxwoodError:
            try:
                return self._candidates(
                    parsed[name] if name in parsed else self.cells[name], wanted[name], name in as_text, missing
                )
            except BoxwoodError as error:
                return error

        # The work is Polars', so its limit holds. `thread_count` would import joblib, which takes a tenth of a second.
        threads = pl.thread_pool_size() if len(self.cells) >= FEWEST_ROWS_FOR_THREADS else 1
        candidates = dict(zip(names, map_tasks(judge, names, threads), strict=True))
        # A column that can be read only one way speaks for those that can be read in two.
        evident = {
            way
            for found in candidates.values()
            if isinstance(found, Readings) and len(found.ways) == 1
            for way in found.ways
        }
        return [
            self._chosen(name, found, evident, habits)
            if isinstance(found, Readings)
            else Reading(self.cells[name], problem=str(found))
            for name, found in candidates.items()
        ]

    def _candidates(self, cells: pl.Series, wanted: Column | None, is_text: bool, missing: list[str]) -> Readings:
        name = cells.name
        wants_text = wanted is not None and bool(wanted.levels) and type(wanted.levels[0]) is str
        if is_text or (wants_text and not cells.dtype.is_nested()):
            cells = cells.cast(pl.String)
        if cells.dtype.is_numeric() and (missing or name not in self.declared):
            if missing:  # such as -999
                codes = pl.Series(missing).cast(pl.Float64, strict=False)
                cells = blanked(cells, cells.cast(pl.Float64).is_in(codes.implode()))
            is_pointed = cells.dtype.is_float() and name not in self.declared
            return Readings({".": blanked(cells, cells.is_nan())} if is_pointed else {"": cells})
        if cells.dtype != pl.String:
            return Readings({"": cells})
        if is_text or (name in self.declared and wanted is None):
            return Readings(
                {
                    "": without_words(cells, missing)
                    if name in self.declared
                    else without_words(cells.str.strip_chars(), ["", *missing])
                }
            )
        return readings_of(cells, wanted, missing, self.first_row)

    def _chosen(self, name: str, found: Readings, evident: set[Convention], habits: Habits) -> Reading:
        ways, cells, earlier = found.ways, self.cells[name], self.settled.get(name)
        usual = {"."} if len(ways) > 1 and not (self.doubts_point or cells.str.contains(",").any()) else set()
        voices = set(ways), {earlier}, self.spelling.conventions, evident, {habits.conventions.get(name)}
        for voice in (*voices, set(habits.conventions.values()), usual):
            if len(agreed := [way for way in ways if way in voice]) == 1:
                [way] = agreed
                if way and self.settled.setdefault(name, way) != way:
                    return Reading(cells, problem=_changed(name, self.first_row, way))
                return Reading(ways[way], way, found.unit)
        one, other = ways.values()
        return Reading(cells, problem=_open(name, cells.filter(one != other)[0].strip(), "." in ways))

    def _without_problems(self, readings: list[Reading]) -> list[Reading]:
        for found in readings:
            if found.problem:
                raise BoxwoodError(f"{self.title}: {found.problem}")
        return readings


def _open(name: str, example: str, is_number: bool) -> str:
    if is_number:
        return (
            f"In column {name!r}, {example!r} could have a decimal mark or a thousands separator. Say which mark is "
            "the decimal one: --decimal . or --decimal , (decimal= in Python)."
        )
    return (
        f"In column {name!r}, {example!r} could start with the day or the month. Say which: --day-first or "
        "--month-first (day_first= in Python)."
    )


def _changed(name: str, row: int, way: str) -> str:
    option = f"--decimal {way}" if way in ".," else f"--{way}-first"
    return f"Past data row {row:,}, column {name!r} is not written as it was read above. If all of it is, add {option}."
