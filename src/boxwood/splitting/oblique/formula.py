"""A formula in the columns' own units, and how a fitted one is made short enough to read."""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.conditions import terms_of
from boxwood.tree.predicates import ALL_ROWS, values_of
from boxwood.tree.structure import NO_COLUMN, Terms

# Steps to round to, as shares of the largest term's spread. The first that costs little is taken.
COARSENESS = 10.0 ** -np.arange(0, 12, 0.5)
DEVIANCE_FOR_BREVITY = 2.0
FARTHEST_CENTRE = 4.0  # in standard deviations


class Formula(NamedTuple):
    """As `Terms`, for one node."""

    column: Ints
    factor: Ints
    coefficient: Floats
    origin: Floats
    factor_origin: Floats

    def values(self, table: Array, rows: Ints | slice = ALL_ROWS) -> Floats:
        return values_of(terms_of(*self), table, rows)

    def renumbered(self, columns: Ints) -> "Formula":
        return self._replace(
            column=columns[self.column], factor=np.where(self.factor < 0, NO_COLUMN, columns[self.factor.clip(0)])
        )

    @property
    def extra_terms(self) -> int:
        """Beyond the one that a threshold has. A square or product counts for more than a plain term."""
        return len(self.column) - int((self.factor == NO_COLUMN).all())


def terms_table(formulas: dict[int, Formula]) -> Terms:
    if not formulas:
        return Terms()
    nodes = sorted(formulas)
    owners = np.repeat(nodes, [len(formulas[node].column) for node in nodes])
    columns = (owners, *map(np.concatenate, zip(*(formulas[node] for node in nodes), strict=True)))
    return Terms._make(column.astype(model.dtype) for column, model in zip(columns, Terms(), strict=True))


class Standardised(NamedTuple):
    """Σ weight × u[column] × u[factor], where u = (x − centre) / spread, and a linear term has no factor."""

    column: Ints
    factor: Ints
    weight: Floats
    centre: Floats  # these two are per column of the table
    spread: Floats


def shortened(fitted: Standardised, cells: Floats, scores: Floats, curvature: Floats) -> Formula | None:
    """The roundest formula whose values on `cells` are, but for a constant, nearly the fitted `scores`."""
    column, factor, weight, centre, spread = _with_squares_completed(fitted)
    order = np.lexsort((factor, column, factor == NO_COLUMN))
    column, factor, weight = column[order], factor[order], weight[order]
    is_product = factor != NO_COLUMN
    partner = np.where(is_product, factor, column)
    with np.errstate(all="ignore"):
        size = spread[column] * np.where(is_product, spread[partner], 1.0)
        lead = np.argmax(np.abs(weight).astype(np.float32))
        # The weightiest term gets a coefficient of 1 or -1, and the first term a positive one.
        unit = np.copysign(weight[lead] / size[lead], weight[0])
        exact, steps = weight / size / unit, size[lead] / size
        if not (np.isfinite(exact) & np.isfinite(steps) & (steps > 0)).all():
            return None
        for coarseness in COARSENESS:
            coefficient = rounded(exact, coarseness * steps)
            origins = [rounded(centre[at], coarseness * spread[at]) * is_product + 0.0 for at in (column, partner)]
            formula = Formula._make(part[coefficient != 0] for part in (column, factor, coefficient, *origins))
            values = formula.values(cells)
            error = (values - values[0]) * unit - scores
            error -= error @ curvature / curvature.sum()
            if error**2 @ curvature <= DEVIANCE_FOR_BREVITY:
                return formula
    return formula if np.isfinite(values).all() else None


def rounded(values: Floats, steps: Floats) -> Floats:
    """To the power of ten at or below each step."""
    digits = np.ceil(-np.log10(np.maximum(steps, 1e-320)) - 1e-9).astype(int).tolist()
    return np.array([round(value, places) for value, places in zip(values.tolist(), digits, strict=True)])


def _with_squares_completed(fitted: Standardised) -> Standardised:
    """x² − 6·x reads better as (x − 3)²: move the centre to where the linear terms vanish, if that is near."""
    column, factor, weight, centre, spread = fitted
    is_product = factor != NO_COLUMN
    curved = np.union1d(column[is_product], factor[is_product])
    absorbed = ~is_product & np.isin(column, curved)
    if not absorbed.any():
        return fitted
    form, slope = np.zeros((len(curved), len(curved))), np.zeros(len(curved))
    form[np.searchsorted(curved, column[is_product]), np.searchsorted(curved, factor[is_product])] = weight[is_product]
    slope[np.searchsorted(curved, column[absorbed])] = weight[absorbed]
    shift = np.linalg.lstsq(form + form.T, -slope)[0]
    if np.abs(shift).max() > FARTHEST_CENTRE or not np.allclose((form + form.T) @ shift, -slope):
        return fitted
    centre = centre.copy()
    centre[curved] += shift * spread[curved]
    return Standardised(column[~absorbed], factor[~absorbed], weight[~absorbed], centre, spread)
