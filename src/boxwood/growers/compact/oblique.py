"""The search with formulas. Each node's is refitted in turn to the rows whose side matters (TAO:
Carreira-Perpiñán and Tavallali 2018). The kernels see a formula only as the side that it gives each row."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import short_decimals
from boxwood.growers.compact.descent import fill_preferences
from boxwood.growers.compact.records import LEAF, NO_FORMULA, Draft, Field, Room, sides
from boxwood.growers.compact.search import Search, orders
from boxwood.growers.compact.trials import KEEP
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.runtime.compiling import kernel
from boxwood.splitting.oblique.formula import Formula
from boxwood.splitting.oblique.proposal import (
    FormulaFitter,
    ObliqueOptions,
    fitting_subsample,
    initial_scores,
    term_penalty,
)
from boxwood.tree.missing import missing_goes_right

MOST_ROWS = 60_000  # their numbers must fit in a code
SPARE_LEAVES = 1.5
# The fit has already made each term pay. What is left to price is mostly that there is a formula at all.
TERM_DISCOUNT = 0.3
INDIFFERENCE = 0.1  # of a typical preference: rows that mind less are left out of the fit


class Slant(NamedTuple):
    formula: Formula
    threshold: float
    flips: bool  # the values above the threshold go left


class SlantedSearch(Search):
    entrants = 4
    final_rounds = 1
    fewest_sampled = 4000

    def __init__(
        self, field: Field, width: int, goal: Record, threads: int, table: Array, columns: Ints, oblique: ObliqueOptions
    ) -> None:
        numbers = np.arange(len(table), dtype=field.codes.dtype)
        super().__init__(field._replace(codes=np.vstack((field.codes, numbers))), width, goal, threads)
        self.words = max(self.words, (len(table) + 63) // 64)
        self.table, self.columns, self.oblique = table, columns, oblique
        self.cells = np.ascontiguousarray(table[:, columns])
        self.slants: dict[int, Slant] = {}
        self._numbers = itertools.count()

    def start(self, worker: int, rows: Ints, budget: int, number: int) -> Draft:
        """Leaves are added a few at a time, so that each is split by a formula that suits those above it."""
        draft, size = self.leaf(), 1
        while size < budget * SPARE_LEAVES:
            size = min(2 * size, math.ceil(budget * SPARE_LEAVES))
            growth = orders(size, KEEP, 0.6, share=0.3 if number else 1.0, seed=number * budget + size)
            draft = self._refitted(worker, self.run(worker, draft, rows, growth), rows, size, 2)
        return self._refitted(worker, draft, rows, budget, 2)

    def advance(self, worker: int, draft: Draft, rows: Ints, budget: int, tries: float = 0, seed: int = 0) -> Draft:
        best = self._refitted(worker, super().advance(worker, draft, rows, budget, tries, seed), rows, budget, 1)
        larger = math.ceil(budget * SPARE_LEAVES)
        for attempt in range(math.ceil(tries)):
            growth = orders(larger, KEEP, 0.5, share=0.5, tries=tries / 2, seed=seed << 16 | attempt)
            trial = self._refitted(worker, self.run(worker, best, rows, growth), rows, larger, 2)
            best = self.ranked([best, self._refitted(worker, trial, rows, budget, 3)])[0]
        return best

    def _refitted(self, worker: int, draft: Draft, rows: Ints, budget: int, passes: int) -> Draft:
        """In between, the kernels' own refitting gives one-column conditions their chance."""
        polish = orders(budget, KEEP, 0, 2)
        best = self.run(worker, draft, rows, polish)
        for _ in range(passes):
            trial = self.run(worker, self._with_formulas_refitted(worker, best, rows), rows, polish)
            if trial.total >= best.total - self.goal["tolerance"]:
                break
            best = trial
        return best

    def _with_formulas_refitted(self, worker: int, draft: Draft, rows: Ints) -> Draft:
        """`draft` must be the worker's latest result, which its room still holds."""
        room, draft = self.room(worker)[0], Draft(draft.knots.copy(), draft.bits.copy())
        pending = [(0, rows)]
        while pending:
            node, here = pending.pop()
            knot = draft.knots[node]
            if knot["column"] == LEAF or not len(here):
                continue
            preference = np.empty(len(here))
            _preferences(self.field, room, room.first_trial + int(knot["left"]), here, preference)
            right = sides(draft.bits[node], self.field.codes[knot["column"], here])
            followed = preference[right].sum() - knot["freedom"] * knot["variance"]
            if np.maximum(preference, 0).sum() - self._freedom(1) * knot["variance"] > followed:
                self._challenge(knot, draft.bits[node], here, preference, right, followed)
                right = sides(draft.bits[node], self.field.codes[knot["column"], here])
            pending += [(knot["left"], here[~right]), (knot["left"] + 1, here[right])]
        return draft

    def _freedom(self, extra_terms: int) -> float:
        usual = term_penalty(len(self.columns) if self.oblique.max_terms else 1)
        return float(self.goal["split_price"] + usual * extra_terms**TERM_DISCOUNT)

    def _challenge(self, knot: Record, bits: Ints, rows: Ints, preference: Floats, right: Flags, bar: float) -> None:
        weight = self.field.weight[rows]
        minding = np.abs(preference) / weight
        caring = np.flatnonzero(minding > INDIFFERENCE * (minding**2 @ weight) / (minding @ weight + 1e-300))
        if len(caring) < 3:
            return
        caring = caring[fitting_subsample(len(caring))]
        some, start = rows[caring], np.where(right[caring], 1.0, -1.0)
        if knot["formula"] != NO_FORMULA:
            formula, threshold, flips = self.slants[knot["formula"]]
            start = initial_scores(formula.values(self.table, some), threshold, weight[caring]) * (1 - 2 * flips)
        found = FormulaFitter(self.cells[some], weight[caring], self.oblique).formula(preference[caring], start)
        if found is None:
            return
        formula, freedom = found.renumbered(self.columns), self._freedom(found.extra_terms)
        values = formula.values(self.table)
        score, threshold, flips, missing_right = _best_cut(values[rows], preference, weight, self.goal)
        if score - freedom * knot["variance"] > bar + self.goal["tolerance"]:
            knot["column"], knot["freedom"], knot["formula"] = len(self.field.columns), freedom, next(self._numbers)
            self.slants[int(knot["formula"])] = Slant(formula, threshold, flips)
            packed = np.packbits(
                np.where(np.isnan(values), missing_right, (values > threshold) != flips), bitorder="little"
            )
            bits.view(np.uint8)[: len(packed)] = packed


def _best_cut(values: Floats, preference: Floats, weight: Floats, goal: Record) -> tuple[float, float, bool, bool]:
    """What the rows gain, the threshold, whether high values go left, and whether missing ones go right."""
    missing = np.isnan(values)
    order = np.argsort(values)[: len(values) - np.count_nonzero(missing)]
    ordered, below = values[order], np.cumsum(preference[order])
    fewest = int(goal["min_rows"])
    cuts = np.flatnonzero(ordered[1:] > ordered[:-1])
    cuts = cuts[(cuts + 1 >= fewest) & (len(order) - cuts > fewest)]
    if not len(cuts):
        return -math.inf, 0.0, False, False
    scores = np.maximum(below[cuts], below[-1] - below[cuts])
    best = np.argmax(scores >= scores.max() - goal["tolerance"])
    cut, wish = cuts[best], preference[missing].sum()
    flips = bool(2 * below[cut] > below[-1])
    low_weight = weight[order[: cut + 1]].sum()
    missing_right = wish > 0 if missing.any() else missing_goes_right(low_weight, weight.sum() - low_weight) != flips
    threshold = short_decimals(ordered[cut : cut + 1], ordered[cut + 1 : cut + 2])[0]
    return scores[best] + max(wish, 0.0), float(threshold), flips, bool(missing_right)


@kernel
def _preferences(field: Field, room: Room, left: int, rows: Ints, preference: Floats) -> None:
    fill_preferences(field, room, left, rows, preference)
