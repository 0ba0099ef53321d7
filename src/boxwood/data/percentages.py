"""Keeping percentages on the scale that a model was trained on: 12% is 0.12, as in a spreadsheet."""

import numpy as np

from boxwood.data.dialect import PERCENT_SIGN
from boxwood.data.schema import NUMERIC, ColumnKind, Schema
from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Floats


def on_trained_scale(values: Floats, has_sign: bool, is_from_sheet: bool, schema: Schema, index: int) -> Floats:
    """`has_sign` says that the values were shown as percentages, and are shares."""
    if schema.column(index).kind not in NUMERIC:
        return values
    if not schema.percent_points:
        _check_scale(values, has_sign, schema, index)
        return values
    # Such a model read the text "12%" as 12, but a sheet's 12% as 0.12.
    is_in_points = has_sign and (not is_from_sheet or schema.notation(index).unit == PERCENT_SIGN)
    return np.array([float(f"{share * 100:.15g}") for share in values.tolist()]) if is_in_points else values


def _check_scale(values: Floats, has_sign: bool, schema: Schema, index: int) -> None:
    """Refuse percentages that have gained or lost their sign, and with it a factor of 100."""
    if schema.extents is None or has_sign == (schema.column(index).kind == ColumnKind.PERCENT):
        return
    sizes = np.abs(values)
    if not len(sizes := sizes[sizes > 0]):
        return
    name, usual, largest = schema.name(index), float(np.median(sizes)), float(np.abs(schema.extents[:, index]).max())
    if has_sign and largest >= 2 and usual < largest / 10:
        raise BoxwoodError(
            f"Column {name!r} has percentages such as {usual:.0%}, which is {usual:.2g}, but in training it had plain "
            f"numbers such as {largest:.3g}. Remove the signs, or fit again on a table that has them."
        )
    if not has_sign and usual > max(1, 2 * largest):
        raise BoxwoodError(
            f"Column {name!r} had percentages up to {largest:.0%} in training, but here it has plain numbers such as "
            f"{usual:.3g}, which is {usual:.0%}. Write them with the sign, or as shares: 12% is 0.12."
        )
