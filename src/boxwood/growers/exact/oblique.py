"""Oblique splits for a CART node: formulas that compete with its best one-column split.

A formula's values are searched like one more column, so every criterion and limit applies to them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxwood.binning.cut_points import short_decimals
from boxwood.data.sample import Sample
from boxwood.runtime.arrays import Array, Flags, Floats, Ints, Record
from boxwood.sorting.lists import FLAG_BITS, MISSING, DenseLists
from boxwood.sorting.presort import dense_lists
from boxwood.splitting.compare import FULL_GAIN, LAST_TIE_KEY
from boxwood.splitting.oblique.formula import Formula
from boxwood.splitting.oblique.proposal import (
    FormulaFitter,
    ObliqueOptions,
    fitting_subsample,
    initial_scores,
    term_penalty,
)
from boxwood.splitting.records import ALL_COLUMNS, COLUMN_INFO, NO_SPLIT, OBLIQUE_SPLIT
from boxwood.splitting.running_sums.base import RunningSums
from boxwood.splitting.sorted_scan import search_thresholds

MOST_STARTS = 2
# From each start, a formula is fitted at most this often, each time to the sides that the last one made.
MOST_FITS = 3
# A formula with less than this share of the best gain is not fitted again.
PROMISING_SHARE = 0.7
MOST_SPARSE_COLUMNS = 500


class ObliqueNodeSplitter:
    """For one tree. `found` gets the formula and threshold of each node that one has won."""

    def __init__(
        self, sample: Sample, options: ObliqueOptions, monotone: Ints | None, columns_per_node: int | None
    ) -> None:
        self.sample = sample
        self.options = options
        self.columns_per_node = columns_per_node
        self.columns = options.columns(sample.schema, monotone)
        self.weight = sample.counts()
        self.table = sample.table if isinstance(sample.table, np.ndarray) else sample.table.tocsr()
        self.found: dict[int, tuple[Formula, float]] = {}
        # The one column that holds a formula's values. Nodes own separate positions, so threads share it.
        n_rows = len(sample.target)
        self.lists = DenseLists(
            entries=np.empty(n_rows, np.uint32),
            n_rows=n_rows,
            columns=np.zeros(1, np.int32),
            n_values=np.full(1, n_rows),
        )
        self.column_info = np.zeros(1, COLUMN_INFO)
        self.column_info["n_values"] = n_rows

    def improve(self, sums: RunningSums, one_node: Array, rules: Record, goes_right: Ints) -> None:
        """If a formula beats the node's split by the penalty for its terms, record it and mark the rows."""
        node = one_node[0]
        rows = sums.rows[node["start"] : node["end"]]
        penalty_per_term = term_penalty(len(self.columns)) * FULL_GAIN / self.weight[rows].sum()
        best_gain = node["rounded_gain"] if node["column"] != NO_SPLIT else 0.0
        if best_gain + penalty_per_term >= FULL_GAIN:
            return
        columns, cells = self._cells(rows, int(node["seed"]))
        subsample = fitting_subsample(len(rows))
        weight = self.weight[rows[subsample]]
        targets = self._targets(rows[subsample])
        fitter = FormulaFitter(cells[subsample], weight, self.options)
        for preference in _first_preferences(fitter, targets, weight):
            scores = None
            last_gain = 0.0
            for _ in range(MOST_FITS):
                formula = fitter.formula(preference, scores)
                if formula is None:
                    break
                values = formula.values(cells)
                trial, threshold = self._best_cut(sums, one_node, values, rules)
                if not np.isfinite(threshold) or trial["rounded_gain"] <= last_gain:
                    break
                last_gain = trial["rounded_gain"]
                net_gain = last_gain - penalty_per_term * formula.extra_terms
                is_right = np.where(np.isnan(values), trial["missing_child"] == 1, values > threshold)
                if net_gain > best_gain:
                    best_gain = net_gain
                    goes_right[node["start"] : node["end"]] = is_right
                    node["column"] = OBLIQUE_SPLIT
                    node["is_categorical"] = False
                    node["rounded_gain"] = last_gain
                    node["missing_child"] = trial["missing_child"]
                    self.found[int(node["id"])] = formula.renumbered(columns), threshold
                sides = is_right[subsample]
                if net_gain < PROMISING_SHARE * best_gain or sides.all() or not sides.any():
                    break
                preference = _preferences(targets, weight, sides)
                scores = initial_scores(values[subsample], threshold, weight)

    def _cells(self, rows: Ints, seed: int) -> tuple[Ints, Array]:
        """The columns that a formula may use at a node, and those rows' cells in them."""
        columns = self.columns
        if self.columns_per_node is not None and self.columns_per_node < len(columns):
            columns = np.sort(np.random.default_rng(seed).permutation(columns)[: self.columns_per_node])
        cells = self.table[rows]
        if isinstance(cells, np.ndarray):
            return columns, cells if len(columns) == cells.shape[1] else cells[:, columns]
        n_stored = np.bincount(cells.indices, minlength=cells.shape[1])[columns]
        fullest = np.argsort(-n_stored, kind="stable")[:MOST_SPARSE_COLUMNS]
        columns = np.sort(columns[fullest])
        return columns, cells[:, columns].toarray()

    def _targets(self, rows: Ints) -> Floats:
        """Rows by outputs, or by the classes that they have."""
        target = self.sample.target[rows]
        if self.sample.n_classes is not None:
            return np.hstack([labels[:, None] == np.unique(labels) for labels in target.T]).astype(np.float64)
        # Scaled before the subtraction, so that it cannot overflow, and after, so that squares cannot underflow.
        target = target / (np.abs(target).max() or 1.0)
        target = target - target[0]
        return target / (np.abs(target).max() or 1.0)  # type: ignore[no-any-return]

    def _best_cut(self, sums: RunningSums, one_node: Array, values: Floats, rules: Record) -> tuple[Any, float]:
        """A copy of the node with the cut, and its threshold, which is not finite if there is none."""
        copy = one_node.copy()
        trial = copy[0]
        trial["rounded_gain"] = np.floor(rules["min_gain"] / trial["loss"] * FULL_GAIN)
        trial["tie_key"] = LAST_TIE_KEY
        trial["column"] = NO_SPLIT
        trial["draw_limit"] = ALL_COLUMNS
        entries = dense_lists(values[:, None], 1).entries
        start = int(trial["start"])
        self.lists.entries[start : start + len(values)] = entries + np.uint32(start << FLAG_BITS)
        search_thresholds(sums, self.lists, copy, rules, self.column_info, False)
        n_below = trial["n_below"]
        if trial["column"] == NO_SPLIT or n_below == len(values) or entries[n_below] & MISSING:
            return trial, np.inf
        low, high = values[entries[n_below - 1 : n_below + 1] >> FLAG_BITS, None]
        return trial, float(short_decimals(low, high)[0])


def _first_preferences(fitter: FormulaFitter, targets: Floats, weight: Floats) -> Iterator[Floats]:
    """The contrasts of the targets that the columns say most about."""
    centred = (targets - np.average(targets, axis=0, weights=weight)) * weight[:, None]
    units = np.hstack((fitter.units, fitter.units**2)) if fitter.oblique.is_quadratic else fitter.units
    linked = units.T @ centred
    strengths, contrasts = np.linalg.eigh(linked.T @ linked + 1e-9 * (centred.T / weight) @ centred)
    for strength, contrast in list(zip(strengths, contrasts.T, strict=True))[: -MOST_STARTS - 1 : -1]:
        if strength > 1e-3 * strengths[-1]:
            yield centred @ contrast


def _preferences(targets: Floats, weight: Floats, right: Flags) -> Floats:
    """How much nearer each row's target is to the right side's mean than to the left's, in squares."""
    low, high = (np.average(targets[side], axis=0, weights=weight[side]) for side in (~right, right))
    return weight * ((targets - (low + high) / 2) @ (high - low))
