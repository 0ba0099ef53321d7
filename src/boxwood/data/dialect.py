"""How a table is written: as the user states it, and as a model remembers its training file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from boxwood.errors import BoxwoodError

# The decimal mark, or what comes first in 03/04/2026. "" where it makes no difference.
Convention: TypeAlias = Literal["", ".", ",", "day", "month"]

PERCENT_SIGN = "%"


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. See `read_table`."""

    text: Sequence[str] = ()
    number: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    header: bool | None = None
    sep: str | None = None
    skip: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise BoxwoodError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip is not None and (not hasattr(self.skip, "__index__") or self.skip < 0):
            raise BoxwoodError(f"The lines to skip must be a whole number from 0 up, not {self.skip!r}.")

    @property
    def conventions(self) -> set[str]:
        stated = {self.decimal} if self.decimal else set()
        if self.day_first is not None:
            stated.add("day" if self.day_first else "month")
        return stated


@dataclass(frozen=True)
class Notation:
    """How one column was written, which its typed values no longer show."""

    convention: Convention = ""
    unit: str = ""  # a percent or currency sign
    is_grouped: bool = False  # whether a number had a thousands separator, or brackets for a minus sign
    is_months: bool = False
    is_declared_text: bool = False  # by the user, so that not even bands are given an order
    missing: tuple[str, ...] = ()  # the words that stood for a missing value among numbers, dates or booleans
    aliases: dict[str, str] = field(default_factory=dict)  # each other spelling of a category, with the category


PLAIN = Notation()


@dataclass(frozen=True)
class FileDialect:
    """A later table is read by this wherever it does not speak for itself."""

    columns: dict[str, Notation] = field(default_factory=dict)  # only those that are not `PLAIN`
    missing: tuple[str, ...] = ()  # the user's own words and codes for a missing value, in any column
    separator: str | None = None  # "" for a format that has none, and None if it is not known
    encoding: str | None = None  # if the user stated it
    skip: int | None = None  # the same
    sheet: str | None = None
    width_without_header: int | None = None

    def notation(self, name: object) -> Notation:
        return self.columns.get(str(name), PLAIN)

    def of_columns(self, names: Collection[object]) -> "FileDialect":
        """A model must not keep the spellings of a column that it was never given."""
        kept = set(map(str, names)) if self.columns else set()
        return replace(self, columns={name: own for name, own in self.columns.items() if name in kept})

    def renamed(self, new_names: dict[str, str]) -> "FileDialect":
        # A column that was dropped earlier, such as the target, keeps its entry unless another takes its name.
        dropped = {name: own for name, own in self.columns.items() if name not in {*new_names, *new_names.values()}}
        moved = {new: self.columns[old] for old, new in new_names.items() if old in self.columns}
        return replace(self, columns=dropped | moved)


UNKNOWN_DIALECT = FileDialect()
PANDAS_ATTRIBUTE = "boxwood"  # the key in a pandas frame's `attrs` under which its dialect travels, as JSON
