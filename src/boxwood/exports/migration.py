"""What format 2 kept of a model's training file, in today's terms."""

from dataclasses import replace

import msgspec

from boxwood.data.dialect import PERCENT_SIGN, Convention, FileDialect, Notation
from boxwood.data.schema import Schema


class StoredHabits(msgspec.Struct):
    missing: tuple[str, ...] = ()
    conventions: dict[str, Convention] = {}
    units: dict[str, str] = {}
    sheet: str | None = None
    width_without_header: int | None = None


def migrated(schema: Schema, habits: StoredHabits) -> Schema:
    columns = {
        name: Notation(convention=habits.conventions.get(name, ""), unit=habits.units.get(name, ""))
        for name in {**habits.conventions, **habits.units}
    }
    dialect = FileDialect(
        columns=columns,
        missing=tuple(word.strip() for word in habits.missing),
        sheet=habits.sheet,
        width_without_header=habits.width_without_header,
    )
    # A model that learnt from a sheet's own percentages has them as shares.
    has_shares = habits.sheet is not None and PERCENT_SIGN not in habits.units.values()
    return replace(schema, dialect=dialect, percent_points=not has_shares)
