"""Proposing the formula of an oblique split, which sends a node's rows to the sides that they prefer."""

import math
from dataclasses import dataclass

import numpy as np

from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.splitting.oblique.formula import Formula, StandardisedFormula, shortened
from boxwood.splitting.oblique.logistic import Regularisation, fit_logistic
from boxwood.tree.structure import NO_COLUMN

MAX_FITTED_ROWS = 4000
# With no cap on terms, they are nearly free, and the ridge holds them back instead.
UNCAPPED_TERM_PENALTY = 0.05
# Of many columns or products, a fit considers those that promise most.
MAX_COLUMNS = 32
MAX_UNCAPPED_COLUMNS = 128
MAX_PRODUCTS = 20
MAX_MULTIPLIED_COLUMNS = 100  # the products are chosen among the pairs of this many
LARGEST_INITIAL_SCORE = 20


@dataclass(frozen=True)
class ObliqueOptions:
    is_quadratic: bool  # whether a formula may have squares and products
    max_terms: int | None

    def columns(self, schema: Schema, directions: Ints | None) -> Ints:
        """Those that a formula may use: plain numbers with no monotone constraint, which it could not keep."""
        if directions is None:
            return np.flatnonzero(schema.is_quantity)
        return np.flatnonzero(schema.is_quantity & (directions == 0))


def term_penalty(n_columns: int) -> float:
    """A little above what the best of that many columns gains on noise, in variances."""
    return 2 * (1 + math.log(max(n_columns, 1)))


def fitting_subsample(n_rows: int) -> slice:
    """Enough of a node's rows to fit a formula to, evenly spaced."""
    return slice(None, None, math.ceil(n_rows / MAX_FITTED_ROWS))


def initial_scores(values: Floats, threshold: float, weight: Floats) -> Floats:
    """A start for the fit, from a split's values: signed distances from its threshold, which average 2 in size."""
    with np.errstate(all="ignore"):
        distance = np.nan_to_num(values - threshold, posinf=0.0, neginf=0.0)
        relative = distance / np.average(np.abs(distance), weights=weight)
    return np.asarray(np.nan_to_num(2 * relative).clip(-LARGEST_INITIAL_SCORE, LARGEST_INITIAL_SCORE))


class FormulaFitter:
    """Fits formulas to some rows, which it standardises once. A missing or infinite cell counts as the mean."""

    def __init__(self, cells: Array, weight: Floats, oblique: ObliqueOptions) -> None:
        self.oblique = oblique
        self.weight = weight
        shares = weight / weight.sum()
        is_known = np.isfinite(cells)
        self.missing_share = 1 - shares @ is_known
        with np.errstate(all="ignore"):
            # Differences from one of a column's values are exact under a large offset, and 0 if it is constant.
            first_known = cells[is_known.argmax(axis=0), np.arange(cells.shape[1])]
            pivot = np.nan_to_num(first_known).astype(np.float64)
            # They are halved, and then brought to at most 1, so that neither they nor their squares overflow.
            scaled = np.where(is_known, cells / 2 - pivot / 2, 0.0)
            largest = np.abs(scaled).max(axis=0)
            scaled /= largest
            mean = shares @ scaled / (1 - self.missing_share)
            centred = (scaled - mean) * is_known
            deviation = np.sqrt(shares @ centred**2)
            # The cells in standard units, (cell − centre) / spread.
            self.units: Floats = np.where(deviation > 0, centred / deviation, 0.0)
            self.centre = pivot + 2 * mean * largest
            self.spread = 2 * deviation * largest
        self.varying = np.flatnonzero((self.spread > 0) & np.isfinite(self.spread))
        self.cells = np.where(is_known, cells, self.centre)

    def formula(self, preference: Floats, start: Floats | None = None) -> Formula | None:
        """`preference` is what each row gains by going right. `start` scores the rows as a first guess does.

        None if no formula does better than a threshold on one column could.
        """
        if len(self.varying) == 0 or preference.min() >= 0 or preference.max() <= 0:
            return None
        # The sizes are the fit's weights, so they are scaled to add up to their effective sample size.
        strength = np.abs(preference)
        preference = preference * (strength.sum() / (strength**2 / self.weight).sum())
        if start is None:
            start = np.zeros(len(preference))
        column, factor = self._candidate_terms(preference, start)
        regularisation = self._regularisation(column, factor, effective_rows=np.abs(preference).sum())
        fit = fit_logistic(self._features(column, factor), preference, start, regularisation)
        coefficients = fit.coefficients[1:]  # the threshold will take the intercept's place
        used = np.flatnonzero(coefficients)
        if len(used) == 0 or not np.isfinite(fit.scores).all():
            return None
        fitted = StandardisedFormula(
            column=column[used],
            factor=factor[used],
            coefficient=coefficients[used],
            centre=self.centre,
            spread=self.spread,
        )
        formula = shortened(fitted, self.cells, fit.scores, fit.curvature)
        return formula if formula is not None and formula.extra_terms > 0 else None

    def _features(self, column: Ints, factor: Ints) -> Floats:
        """A column of ones, and then one for each term."""
        features = np.ones((len(self.units), len(column) + 1))
        terms = features[:, 1:]
        terms[:] = self.units[:, column]
        is_product = factor != NO_COLUMN
        terms[:, is_product] *= self.units[:, factor[is_product]]
        return features

    def _regularisation(self, column: Ints, factor: Ints, effective_rows: float) -> Regularisation:
        cap = self.oblique.max_terms
        linear_penalty = term_penalty(len(self.varying)) if cap else UNCAPPED_TERM_PENALTY
        is_product = factor != NO_COLUMN
        penalties = np.where(is_product, 2 * linear_penalty, linear_penalty)
        # A row that lacks one term has no sum at all, and gains nothing from the others.
        has_two_columns = is_product & (factor != column)
        missing_share = self.missing_share[column] + np.where(has_two_columns, self.missing_share[factor.clip(0)], 0.0)
        penalties += missing_share * math.sqrt(effective_rows)
        max_terms = min(cap or len(column), len(column))
        # The fewer rows there are for each term, the stronger the ridge.
        terms_per_row = max_terms / effective_rows
        return Regularisation(
            ridge=0.02 + terms_per_row * (4 + 60 * terms_per_row),
            term_penalties=np.append(0.0, penalties),  # the intercept is free
            max_terms=max_terms,
        )

    def _candidate_terms(self, preference: Floats, start: Floats) -> tuple[Ints, Ints]:
        """The column and the factor of each term that the fit may use."""
        cap = self.oblique.max_terms
        max_columns = MAX_UNCAPPED_COLUMNS if cap is None else max(MAX_COLUMNS, 2 * cap)
        columns = self.varying
        if len(columns) <= max_columns and not self.oblique.is_quadratic:
            return columns, np.full(len(columns), NO_COLUMN)
        responses = self._screening_responses(preference, start)
        units = self.units[:, columns]
        correlation = np.abs(responses @ units).max(axis=0)
        linear = _largest(correlation, max_columns)
        if not self.oblique.is_quadratic:
            return columns[linear], np.full(len(linear), NO_COLUMN)
        first, second = _promising_products(units, responses, correlation)
        linear = np.union1d(linear, [first, second])  # a product's centre is set by its columns' linear terms
        column = columns[np.append(linear, first)]
        factor = np.append(np.full(len(linear), NO_COLUMN), columns[second])
        return column, factor

    def _screening_responses(self, preference: Floats, start: Floats) -> Floats:
        """The preferences, and what the first guess leaves of them, each centred and brought to a length of 1."""
        strength = np.abs(preference)
        residuals = preference - strength * np.tanh(start / 2)
        responses: Floats = np.array([preference, residuals])
        responses -= responses.sum(axis=1, keepdims=True) * (strength / strength.sum())
        responses /= np.linalg.norm(responses / np.sqrt(self.weight), axis=1, keepdims=True) + 1e-300
        return responses


def _promising_products(units: Floats, responses: Floats, correlation: Floats) -> tuple[Ints, Ints]:
    """The two columns of each. `correlation` is each column's own with the responses."""
    square_correlation = np.abs(responses @ units**2).max(axis=0)
    columns = _largest(correlation + square_correlation, MAX_MULTIPLIED_COLUMNS)
    by_response = [np.abs((units[:, columns].T * response) @ units[:, columns]) for response in responses]
    product_correlation = np.max(by_response, axis=0)
    # A product is likelier to help where both of its columns do so alone.
    alone = np.maximum(correlation[columns], product_correlation.diagonal())
    first, second = np.triu_indices(len(columns))
    promise = product_correlation[first, second] + np.minimum(alone[first], alone[second])
    pairs = _largest(promise, MAX_PRODUCTS)
    return columns[first[pairs]], columns[second[pairs]]


def _largest(values: Floats, count: int) -> Ints:
    """Their positions, in rising order. Single precision keeps rounding from breaking a tie."""
    return np.sort(np.argsort(-values.astype(np.float32), kind="stable")[:count])
