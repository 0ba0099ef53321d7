"""Sparse oblique forests (Tomita et al. 2020): each tree also gets some random sums of columns to cut."""

from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Ints
from boxwood.splitting.oblique.formula import Formula, rounded, terms_table
from boxwood.splitting.oblique.proposal import FormulaFitter, ObliqueOptions, fitting_subsample
from boxwood.tree.structure import NO_COLUMN, Kind, Tree

SUMS_PER_COLUMN, MOST_SUMS = 2, 200
MORE_TERMS = 0.7  # on average, beyond two


class Projections:
    def __init__(self, sample: Sample, oblique: ObliqueOptions, slopes: Ints | None) -> None:
        self.oblique, columns, some = (
            oblique,
            oblique.columns(sample.schema, slopes),
            fitting_subsample(len(sample.target)),
        )
        around = FormulaFitter(sample.table[some][:, columns], sample.weights()[some], oblique)
        self.columns, spread = columns[around.varying], around.spread[around.varying]
        self.scale, self.origin = 1 / spread, rounded(around.centre[around.varying], spread / 10)
        most_terms = min(oblique.max_terms or len(self.columns), len(self.columns) * (1 + oblique.is_quadratic))
        self.most_terms, self.count = most_terms, min(SUMS_PER_COLUMN * len(self.columns), MOST_SUMS) * (most_terms > 1)

    def draw(self, seed: int) -> list[Formula]:
        """Each term has about unit spread, and a random sign."""
        random, width, formulas = np.random.RandomState(seed), len(self.columns), []
        for _ in range(self.count):
            size = min(2 + random.poisson(MORE_TERMS), self.most_terms, width)
            first = np.sort(random.choice(width, size, replace=False))
            is_product = (random.random_sample(size) < 0.5) & self.oblique.is_quadratic
            second = np.where(random.random_sample(size) < 0.5, first, random.randint(width, size=size))
            with np.errstate(over="ignore", under="ignore"):
                scale = self.scale[first] * np.where(is_product, self.scale[second], 1.0)
            scale = np.clip(scale, 1e-300, 1e300)
            coefficient = rounded(scale, scale / 10) * np.append(1, random.choice((-1, 1), size - 1))
            factor = np.where(is_product, self.columns[second], NO_COLUMN)
            origins = (self.origin[at] * is_product + 0.0 for at in (first, second))
            formulas.append(Formula(self.columns[first], factor, coefficient, *origins))
        return formulas


def values_of(formulas: list[Formula], table: Array) -> Array:
    return np.array([formula.values(table) for formula in formulas]).T


def with_formulas(tree: Tree, formulas: list[Formula]) -> Tree:
    """From a tree that knows the formulas as its last columns."""
    width = tree.n_features - len(formulas)
    is_formula = tree.feature >= width
    terms = terms_table({node: formulas[tree.feature[node] - width] for node in np.flatnonzero(is_formula).tolist()})
    kind, feature = (
        np.where(is_formula, np.uint8(Kind.FORMULA), tree.kind),
        np.where(is_formula, np.int32(NO_COLUMN), tree.feature),
    )
    return replace(tree, n_features=width, kind=kind, feature=feature, terms=terms)
