"""What a file leaves open: as the user settles it, and as a model remembers its training file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# The decimal mark, or what comes first in 03/04/2026. "" where it makes no difference.
Convention: TypeAlias = Literal["", ".", ",", "day", "month"]


@dataclass(frozen=True)
class Spelling:
    """The user's options. See `read_table`."""

    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    header: bool | None = None

    @property
    def conventions(self) -> set[str]:
        order = set() if self.day_first is None else {"day" if self.day_first else "month"}
        return order | {self.decimal} if self.decimal else order


@dataclass(frozen=True)
class Habits:
    """A later file is read by these wherever it does not speak for itself."""

    missing: tuple[str, ...] = ()
    conventions: dict[str, Convention] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by column: "%" or a currency
    sheet: str | None = None
    width_without_header: int | None = None
