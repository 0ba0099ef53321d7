"""Proposing a formula that sends a node's rows to the sides that they prefer."""

import math
from dataclasses import dataclass

import numpy as np

from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.splitting.oblique.formula import Formula, Standardised, shortened
from boxwood.splitting.oblique.logistic import fit_logistic
from boxwood.tree.structure import NO_COLUMN

MOST_ROWS = 4000
# With no cap on terms, they are nearly free, and the ridge holds them back instead.
UNCAPPED_TERM_PRICE = 0.05
# Of many columns or products, a fit considers those that promise most.
MOST_CANDIDATES, MOST_UNCAPPED, MOST_PRODUCTS, MOST_MULTIPLIED = 32, 128, 20, 100


@dataclass(frozen=True)
class ObliqueOptions:
    """What formulas may be like."""

    is_quadratic: bool
    max_terms: int | None

    def columns(self, schema: Schema, slopes: Ints | None) -> Ints:
        """Plain numbers. A monotone constraint could not be kept through a formula."""
        return np.flatnonzero(schema.is_quantity if slopes is None else schema.is_quantity & (slopes == 0))


def term_penalty(n_columns: int) -> float:
    """The price of a term: a little above what the best of that many columns gains on noise, in variances."""
    return 2 * (1 + math.log(max(n_columns, 1)))


def fitting_subsample(count: int) -> slice:
    """Enough of a node's rows to fit a formula to."""
    return slice(None, None, -(-count // MOST_ROWS))


class FormulaFitter:
    """Some rows' numbers, standardised. A missing or infinite one stands at the centre."""

    def __init__(self, cells: Array, weight: Floats, oblique: ObliqueOptions) -> None:
        self.oblique, self.weight = oblique, weight
        shares, known = weight / weight.sum(), np.isfinite(cells)
        self.absent = 1 - shares @ known
        with np.errstate(all="ignore"):
            # Differences from one of its values are exact under a large offset, and 0 for a constant column.
            pivot = np.nan_to_num(cells[known.argmax(axis=0), np.arange(cells.shape[1])]).astype(np.float64)
            units = np.where(known, cells / 2 - pivot / 2, 0.0)
            largest = np.abs(units).max(axis=0)
            units /= largest
            mean = shares @ units / (1 - self.absent)
            units = (units - mean) * known
            spread = np.sqrt(shares @ units**2)
            self.units: Floats = np.where(spread > 0, units / spread, 0.0)
            self.centre, self.spread = pivot + 2 * mean * largest, 2 * spread * largest
        self.varying = np.flatnonzero((self.spread > 0) & np.isfinite(self.spread))
        self.cells = np.where(known, cells, self.centre)

    def formula(self, preference: Floats, start: Floats | None = None) -> Formula | None:
        """`preference` is what each row gains by going right. `start` scores the rows as a first guess does."""
        pull = np.abs(preference)
        if not len(self.varying) or preference.min() >= 0 or preference.max() <= 0:
            return None
        # Weights are scaled to add up to the number of rows that effectively have a say.
        preference = preference * (pull.sum() / (pull**2 / self.weight).sum())
        n_rows, most_terms = np.abs(preference).sum(), self.oblique.max_terms
        start = np.zeros(len(pull)) if start is None else start
        column, factor = self._candidates(preference, start)
        features = np.ones((len(pull), len(column) + 1))
        features[:, 1:] = self.units[:, column]
        features[:, 1:][:, factor >= 0] *= self.units[:, factor[factor >= 0]]
        # A row that lacks one term has no sum at all, and gains nothing from the others.
        absent = self.absent[column] + np.where((factor >= 0) & (factor != column), self.absent[factor.clip(0)], 0.0)
        base = term_penalty(len(self.varying)) if most_terms else UNCAPPED_TERM_PRICE
        prices = np.append(0.0, base * (1 + (factor >= 0)) + absent * math.sqrt(n_rows))
        most = min(most_terms or len(column), len(column))
        crowding = most / n_rows  # the fewer rows there are for each term, the stronger the ridge
        ridge = 0.02 + crowding * (4 + 60 * crowding)
        fit = fit_logistic(features, preference, start, ridge, prices, most)
        used = np.flatnonzero(fit.coefficients[1:])
        if not len(used) or not np.isfinite(fit.scores).all():
            return None
        fitted = Standardised(column[used], factor[used], fit.coefficients[1:][used], self.centre, self.spread)
        found = shortened(fitted, self.cells, fit.scores, fit.curvature)
        return found if found and found.extra_terms > 0 else None

    def _candidates(self, preference: Floats, start: Floats) -> tuple[Ints, Ints]:
        most_terms, columns = self.oblique.max_terms, self.varying
        most = MOST_UNCAPPED if most_terms is None else max(MOST_CANDIDATES, 2 * most_terms)
        if len(columns) <= most and not self.oblique.is_quadratic:
            return columns, np.full(len(columns), NO_COLUMN)
        # Columns that go with the preferences, and those that go with what the first guess gets wrong.
        pull = np.abs(preference)
        wishes = np.array([preference, preference - pull * np.tanh(start / 2)])
        wishes -= wishes.sum(axis=1, keepdims=True) * (pull / pull.sum())
        wishes /= np.linalg.norm(wishes / np.sqrt(self.weight), axis=1, keepdims=True) + 1e-300
        units = self.units[:, columns]
        promise = np.abs(wishes @ units).max(axis=0)
        if not self.oblique.is_quadratic:
            return columns[_best(promise, most)], np.full(most, NO_COLUMN)
        some = _best(promise + np.abs(wishes @ units**2).max(axis=0), MOST_MULTIPLIED)
        first, second = np.triu_indices(len(some))
        together = np.max([np.abs((units[:, some].T * wish) @ units[:, some]) for wish in wishes], axis=0)
        # A product is likelier to help where both columns do so alone.
        alone = np.maximum(promise[some], together.diagonal())
        pairs = _best(together[first, second] + np.minimum(alone[first], alone[second]), MOST_PRODUCTS)
        products = some[np.array([first[pairs], second[pairs]])]
        plain = np.union1d(_best(promise, most), products)
        return columns[np.append(plain, products[0])], np.append(np.full(len(plain), NO_COLUMN), columns[products[1]])


def _best(promise: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-promise.astype(np.float32), kind="stable")[:count])


def initial_scores(values: Floats, threshold: float, weight: Floats) -> Floats:
    """A condition's values as a first guess: signed distances from its threshold, in a typical one's units."""
    with np.errstate(all="ignore"):
        distance = np.nan_to_num(values - threshold, posinf=0.0, neginf=0.0)
        scores = distance / np.average(np.abs(distance), weights=weight)
    return np.asarray(np.nan_to_num(2 * scores).clip(-20, 20))
