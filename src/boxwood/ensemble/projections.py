"""Sparse oblique forests (Tomita et al. 2020): each tree also gets some random sums of columns to cut."""

from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Ints
from boxwood.splitting.oblique.formula import Formula, rounded, terms_table
from boxwood.splitting.oblique.proposal import FormulaFitter, ObliqueOptions, fitting_subsample
from boxwood.tree.structure import NO_COLUMN, Kind, Tree

PROJECTIONS_PER_COLUMN = 2
MAX_PROJECTIONS = 200
MEAN_EXTRA_TERMS = 0.7  # beyond two


class RandomProjections:
    def __init__(self, sample: Sample, oblique: ObliqueOptions, monotone: Ints | None) -> None:
        self.is_quadratic = oblique.is_quadratic
        columns = oblique.columns(sample.schema, monotone)
        rows = fitting_subsample(len(sample.target))
        fitter = FormulaFitter(sample.table[rows][:, columns], sample.weights()[rows], oblique)
        self.columns = columns[fitter.varying]
        spread = fitter.spread[fitter.varying]
        self.scale = 1 / spread
        self.origin = rounded(fitter.centre[fitter.varying], spread / 10)
        n_columns = len(self.columns)
        possible_terms = 2 * n_columns if oblique.is_quadratic else n_columns
        self.max_terms = min(oblique.max_terms or n_columns, possible_terms)
        self.n_per_tree = min(PROJECTIONS_PER_COLUMN * n_columns, MAX_PROJECTIONS) if self.max_terms > 1 else 0

    def draw(self, seed: int) -> list[Formula]:
        random = np.random.RandomState(seed)
        return [self._draw_one(random) for _ in range(self.n_per_tree)]

    def _draw_one(self, random: np.random.RandomState) -> Formula:
        """Each term has about unit spread, and a random sign. If products are allowed, half of the terms are."""
        n_columns = len(self.columns)
        n_terms = min(2 + random.poisson(MEAN_EXTRA_TERMS), self.max_terms, n_columns)
        first = np.sort(random.choice(n_columns, n_terms, replace=False))
        is_product = (random.random_sample(n_terms) < 0.5) & self.is_quadratic
        is_square = random.random_sample(n_terms) < 0.5
        second = np.where(is_square, first, random.randint(n_columns, size=n_terms))
        with np.errstate(over="ignore", under="ignore"):
            scale = self.scale[first] * np.where(is_product, self.scale[second], 1.0)
        scale = np.clip(scale, 1e-300, 1e300)
        signs = np.append(1, random.choice((-1, 1), n_terms - 1))
        coefficients = rounded(scale, scale / 10) * signs
        factors = np.where(is_product, self.columns[second], NO_COLUMN)
        # Only a product's columns are centred. Adding 0.0 turns an origin of -0.0 into 0.0, which prints better.
        first_origins = np.where(is_product, self.origin[first] + 0.0, 0.0)
        second_origins = np.where(is_product, self.origin[second] + 0.0, 0.0)
        return Formula(self.columns[first], factors, coefficients, first_origins, second_origins)


def values_of(formulas: list[Formula], table: Array) -> Array:
    """Rows by formulas."""
    return np.array([formula.values(table) for formula in formulas]).T


def with_formulas(tree: Tree, formulas: list[Formula]) -> Tree:
    """From a tree that knows the formulas as its last columns."""
    n_columns = tree.n_features - len(formulas)
    is_formula = tree.feature >= n_columns
    by_node = {node: formulas[tree.feature[node] - n_columns] for node in np.flatnonzero(is_formula).tolist()}
    return replace(
        tree,
        n_features=n_columns,
        kind=np.where(is_formula, np.uint8(Kind.FORMULA), tree.kind),
        feature=np.where(is_formula, np.int32(NO_COLUMN), tree.feature),
        terms=terms_table(by_node),
    )
