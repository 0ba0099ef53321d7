"""The formula of an oblique split, in the columns' own units, and how a fitted one is made short enough to read."""

from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.conditions import terms_of
from boxwood.tree.predicates import ALL_ROWS, values_of
from boxwood.tree.structure import NO_COLUMN, Terms

# Steps to round to, as shares of the largest term's spread. The first that costs little is taken.
COARSENESS = 10.0 ** -np.arange(0, 12, 0.5)
# What rounding may add to the fit's deviance.
DEVIANCE_FOR_BREVITY = 2.0
# A square is completed only if its centre is within this many standard deviations of the column's mean.
FARTHEST_CENTRE = 4.0


class Formula(NamedTuple):
    """Σ coefficient × (column − origin) × (factor − factor_origin): one node's part of `Terms`."""

    column: Ints
    factor: Ints  # NO_COLUMN for a linear term
    coefficient: Floats
    origin: Floats
    factor_origin: Floats

    def values(self, table: Array, rows: Ints | slice = ALL_ROWS) -> Floats:
        return values_of(terms_of(*self), table, rows)

    def renumbered(self, columns: Ints) -> "Formula":
        """For a formula that was fitted to those columns of a table, the same formula over the whole table."""
        is_linear = self.factor == NO_COLUMN
        factor = np.where(is_linear, NO_COLUMN, columns[self.factor.clip(0)])
        return self._replace(column=columns[self.column], factor=factor)

    @property
    def extra_terms(self) -> int:
        """Beyond the one linear term that a threshold has. With a square or a product, every term counts."""
        is_linear = (self.factor == NO_COLUMN).all()
        return len(self.column) - 1 if is_linear else len(self.column)


def terms_table(formulas: dict[int, Formula]) -> Terms:
    """From the formula of each node that has one."""
    if not formulas:
        return Terms()
    nodes = sorted(formulas)
    in_order = [formulas[node] for node in nodes]
    node_of_term = np.repeat(nodes, [len(formula.column) for formula in in_order])
    fields = [node_of_term, *(np.concatenate(field) for field in zip(*in_order, strict=True))]
    return Terms._make(field.astype(empty.dtype) for field, empty in zip(fields, Terms(), strict=True))


class StandardisedFormula(NamedTuple):
    """Σ coefficient × u[column] × u[factor], where u = (x − centre) / spread."""

    # By term.
    column: Ints
    factor: Ints  # NO_COLUMN for a linear term
    coefficient: Floats
    # By column of the table.
    centre: Floats
    spread: Floats


def shortened(fitted: StandardisedFormula, cells: Floats, scores: Floats, curvature: Floats) -> Formula | None:
    """The roundest formula whose values on `cells` are, but for a shift and a scale, nearly the fitted `scores`.

    None if the columns' units take it out of the range of floats.
    """
    column, factor, standardised, centre, spread = _with_terms_sorted(_with_squares_completed(fitted))
    is_product = factor != NO_COLUMN

    def origins(columns: Ints, coarseness: float) -> Floats:
        rounded_centres = rounded(centre[columns], coarseness * spread[columns])
        return np.where(is_product, rounded_centres, 0.0) + 0.0  # adding 0 turns −0 into 0

    second = np.where(is_product, factor, column)  # any column will do for a linear term, whose origins are 0
    with np.errstate(all="ignore"):
        term_spread = spread[column] * np.where(is_product, spread[second], 1.0)
        # The weightiest term gets a coefficient of 1 or −1, and the first term a positive one.
        # Single precision keeps rounding from breaking a tie.
        lead = np.argmax(np.abs(standardised).astype(np.float32))
        scale = np.copysign(standardised[lead] / term_spread[lead], standardised[0])
        exact = standardised / term_spread / scale
        steps = term_spread[lead] / term_spread
        if not (np.isfinite(exact) & np.isfinite(steps) & (steps > 0)).all():
            return None
        for coarseness in COARSENESS:
            coefficient = rounded(exact, coarseness * steps)
            is_kept = coefficient != 0
            formula = Formula(
                column=column[is_kept],
                factor=factor[is_kept],
                coefficient=coefficient[is_kept],
                origin=origins(column, coarseness)[is_kept],
                factor_origin=origins(second, coarseness)[is_kept],
            )
            values = formula.values(cells)
            # To second order, the deviance rises by Σ curvature × error². The threshold will absorb the mean error.
            error = (values - values[0]) * scale - scores
            error -= error @ curvature / curvature.sum()
            if error**2 @ curvature <= DEVIANCE_FOR_BREVITY:
                return formula
    return formula if np.isfinite(values).all() else None


def rounded(values: Floats, steps: Floats) -> Floats:
    """To the power of ten at or below each step."""
    exponents = np.log10(np.maximum(steps, 1e-320))
    digits = np.ceil(-exponents - 1e-9).astype(int)  # the margin is for a step that is a power of ten
    # Python's `round` gives the float nearest to the decimal, and NumPy's does not.
    return np.array([round(value, places) for value, places in zip(values.tolist(), digits.tolist(), strict=True)])


def _with_terms_sorted(fitted: StandardisedFormula) -> StandardisedFormula:
    """Products come first, and then linear terms, each by column."""
    order = np.lexsort((fitted.factor, fitted.column, fitted.factor == NO_COLUMN))
    return _with_terms(fitted, order)


def _with_terms(fitted: StandardisedFormula, terms: Array) -> StandardisedFormula:
    return fitted._replace(
        column=fitted.column[terms], factor=fitted.factor[terms], coefficient=fitted.coefficient[terms]
    )


def _with_squares_completed(fitted: StandardisedFormula) -> StandardisedFormula:
    """x² − 6·x reads better as (x − 3)²: move the centre to where the linear terms vanish, if that is near.

    For uᵀAu + bᵀu, that is where (A + Aᵀ) u = −b.
    """
    column, factor, coefficient, centre, spread = fitted
    is_product = factor != NO_COLUMN
    multiplied = np.union1d(column[is_product], factor[is_product])
    is_absorbed = ~is_product & np.isin(column, multiplied)
    if not is_absorbed.any():
        return fitted
    quadratic = np.zeros((len(multiplied), len(multiplied)))
    first = np.searchsorted(multiplied, column[is_product])
    second = np.searchsorted(multiplied, factor[is_product])
    quadratic[first, second] = coefficient[is_product]
    linear = np.zeros(len(multiplied))
    linear[np.searchsorted(multiplied, column[is_absorbed])] = coefficient[is_absorbed]
    hessian = quadratic + quadratic.T
    shift = np.linalg.lstsq(hessian, -linear)[0]
    if np.abs(shift).max() > FARTHEST_CENTRE or not np.allclose(hessian @ shift, -linear):
        return fitted
    centre = centre.copy()
    centre[multiplied] += shift * spread[multiplied]
    return _with_terms(fitted, ~is_absorbed)._replace(centre=centre)
