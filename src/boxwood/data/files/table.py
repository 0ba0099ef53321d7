"""A file's cells, and how its columns are read from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from boxwood.data.categories import spelled_as
from boxwood.data.dialect import PLAIN, UNKNOWN_DIALECT, Convention, FileDialect, Notation, ReadOptions
from boxwood.data.files.column_reader import ColumnReader, RawColumn
from boxwood.data.schema import Schema
from boxwood.data.table import Table, with_dialect
from boxwood.data.text.conventions import Clues
from boxwood.data.text.parsed import Reading
from boxwood.errors import BoxwoodError, notify, suggestion


@dataclass(frozen=True)
class TableFile:
    """A whole file, or one part of it. Only the columns that are asked for need make sense."""

    title: str
    cells: pl.DataFrame
    options: ReadOptions
    dialect: FileDialect = UNKNOWN_DIALECT  # of the file as a whole, without the notation of any column
    declared: frozenset[str] = frozenset()  # the columns whose type the file states
    notations: dict[str, Notation] = field(default_factory=dict)  # of the columns whose cells come typed
    sheet_values: dict[str, pl.Series] = field(default_factory=dict)  # a sheet's typed cells; `cells` only shows them
    problems: dict[str, str] = field(default_factory=dict)  # the columns that cannot be used, with the reason
    other_names: dict[str, str] = field(default_factory=dict)  # from a second header row to the column's name
    facts: dict[str, str] = field(default_factory=dict)  # for `boxwood inspect`
    first_row: int = 1
    # For a part: how the parts before it were read, and how to find which conventions the whole file shows.
    earlier: dict[str, Convention] = field(default_factory=dict)
    evidence_in_all_parts: Callable[[], dict[str, Convention]] | None = None

    @cached_property
    def _columns(self) -> dict[str, pl.Series]:
        return {column.name: column for column in self.cells.get_columns()}

    def find(self, names: Iterable[str]) -> list[str]:
        """As the file spells them."""
        found = []
        for name in names:
            own = name if name in self._columns else spelled_as(name, self._columns) or self.other_names.get(name)
            if own not in self._columns:
                raise BoxwoodError(f"{self.title} has no column {name!r}. {suggestion(name, self._columns)}")
            found.append(own)
        return found

    def raw_column(self, own_name: str, name: str | None = None) -> RawColumn:
        """`name` is a model's name for it."""
        cells, typed = self._columns[own_name], self.sheet_values.get(own_name)
        return RawColumn(
            cells=cells if name in (None, own_name) else cells.alias(name),
            typed=None if typed is None else typed.alias(name or own_name),
            notation=self.notations.get(own_name, PLAIN),
            is_declared=own_name in self.declared,
            problem=self.problems.get(own_name, ""),
        )

    def reader(self, schema: Schema | None, evidence: Callable[[], dict[str, Convention]]) -> ColumnReader:
        text, number = self.find(self.options.text), self.find(self.options.number)
        if both := set(text) & set(number):
            raise BoxwoodError(f"Column {both.pop()!r} cannot be both --text and --number.")
        clues = Clues(
            options=replace(self.options, text=text, number=number),
            trained=schema.dialect if schema else UNKNOWN_DIALECT,
            separator=self.dialect.separator or "",
            evidence=evidence,
            earlier=self.earlier,
        )
        return ColumnReader(clues, schema, self.first_row)

    def readings(self, names: Sequence[str]) -> list[Reading]:
        """Each column is read in the same way, whichever others are asked for."""
        reader: ColumnReader = self.reader(None, lambda: reader.evidence_in(map(self.raw_column, self._columns)))
        return reader.read(list(map(self.raw_column, names)))

    def typed(self, names: Sequence[str]) -> Table:
        readings = list(self.accepted(self.readings(names)))
        notations = {found.values.name: found.notation for found in readings}
        return with_dialect(pl.DataFrame([found.values for found in readings]), self.dialect_with(notations))

    def dialect_with(self, notations: dict[str, Notation]) -> FileDialect:
        columns = {name: own for name, own in notations.items() if own != PLAIN}
        return replace(self.dialect, columns=columns, missing=tuple(word.strip() for word in self.options.missing))

    def typed_for(self, schema: Schema) -> pl.DataFrame:
        """The model's columns under its names, each read as what it was in training, whatever it looks like here."""
        columns = self.columns_for(schema)
        reader: ColumnReader = self.reader(schema, self.evidence_in_all_parts or (lambda: reader.evidence_in(columns)))
        table = pl.DataFrame([found.values for found in self.accepted(reader.read(columns))])
        return table if schema.percent_points else with_dialect(table, schema.dialect)

    def evidence_for(self, schema: Schema) -> dict[str, Convention]:
        reader, columns = self.reader(schema, dict), self.columns_for(schema)
        reader.know(columns)
        return reader.evidence_in(columns)

    def columns_for(self, schema: Schema) -> list[RawColumn]:
        names = self.cells.columns if schema.names is None else [str(name) for name in schema.names]
        if len(names) != schema.width:
            raise BoxwoodError(
                f"The model was fitted on {schema.width} unnamed columns, but {self.title} has {len(names)}. "
                "Give it exactly those, in the same order."
            )
        return list(map(self.raw_column, self.find(names), names))

    def accepted(self, readings: Iterable[Reading]) -> Iterator[Reading]:
        """Raises a reading's problem, and gives its notices."""
        for found in readings:
            if found.problem:
                raise BoxwoodError(f"{self.title}: {found.problem}")
            for notice in found.notices:
                notify(notice)
            yield found
