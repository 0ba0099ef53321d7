"""Formulas as rivals to the one-column splits of a CART node.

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

MOST_STARTS, TURNS = 2, 3
MOST_SPARSE_COLUMNS = 500


class ObliqueNodeSplitter:
    """For one tree. `found` gets the formula and threshold of each node that one has won."""

    def __init__(
        self, sample: Sample, oblique: ObliqueOptions, slopes: Ints | None, columns_per_node: int | None
    ) -> None:
        self.sample, self.oblique, self.columns_per_node = sample, oblique, columns_per_node
        self.columns, self.weight = oblique.columns(sample.schema, slopes), sample.counts()
        self.table = sample.table if isinstance(sample.table, np.ndarray) else sample.table.tocsr()
        n_rows = len(sample.target)
        self.lists = DenseLists(np.empty(n_rows, np.uint32), n_rows, np.zeros(1, np.int32), np.full(1, n_rows))
        self.as_column = np.zeros(1, COLUMN_INFO)
        self.as_column["n_values"] = n_rows
        self.found: dict[int, tuple[Formula, float]] = {}

    def challenge(self, criterion: RunningSums, nodes: Array, index: int, rules: Record, goes_right: Ints) -> None:
        """If a formula earns its terms at that node, record it and mark the rows."""
        node = nodes[index]
        rows = criterion.rows[node["start"] : node["end"]]
        term_price = term_penalty(len(self.columns)) * FULL_GAIN / self.weight[rows].sum()
        bar = node["rounded_gain"] if node["column"] != NO_SPLIT else 0.0
        if bar + term_price >= FULL_GAIN:
            return
        columns, cells = self._cells(rows, int(node["seed"]))
        some = fitting_subsample(len(rows))
        weight = self.weight[rows[some]]
        around, targets = FormulaFitter(cells[some], weight, self.oblique), self._targets(rows[some])
        for preference in _first_preferences(around, targets, weight):
            start, reached = None, 0.0
            for _ in range(TURNS):
                if (formula := around.formula(preference, start)) is None:
                    break
                values = formula.values(cells)
                trial, threshold = self._best_cut(criterion, nodes[index : index + 1], values, rules)
                if not np.isfinite(threshold) or trial["rounded_gain"] <= reached:
                    break
                right = np.where(np.isnan(values), trial["missing_child"] == 1, values > threshold)
                reached, net = trial["rounded_gain"], trial["rounded_gain"] - term_price * formula.extra_terms
                if net > bar:
                    bar, goes_right[node["start"] : node["end"]] = net, right
                    node["column"], node["is_categorical"] = OBLIQUE_SPLIT, False
                    node["rounded_gain"], node["missing_child"] = reached, trial["missing_child"]
                    self.found[int(node["id"])] = formula.renumbered(columns), threshold
                if net < 0.7 * bar or right[some].all() or not right[some].any():
                    break
                preference = _preferences(targets, weight, right[some])
                start = initial_scores(values[some], threshold, weight)

    def _cells(self, rows: Ints, seed: int) -> tuple[Ints, Array]:
        columns = self.columns
        if self.columns_per_node is not None and self.columns_per_node < len(columns):
            columns = np.sort(np.random.default_rng(seed).permutation(columns)[: self.columns_per_node])
        if isinstance(self.table, np.ndarray):
            return columns, self.table[rows] if len(columns) == self.table.shape[1] else self.table[rows][:, columns]
        stored = self.table[rows]
        filled = np.bincount(stored.indices, minlength=stored.shape[1])[columns]
        columns = np.sort(columns[np.argsort(-filled, kind="stable")[:MOST_SPARSE_COLUMNS]])
        return columns, stored[:, columns].toarray()

    def _targets(self, rows: Ints) -> Floats:
        """Rows by outputs, or by the classes that they have."""
        target = self.sample.target[rows]
        if self.sample.n_classes is not None:
            return np.hstack([labels[:, None] == np.unique(labels) for labels in target.T]).astype(np.float64)
        target = target / (np.abs(target).max() or 1.0)
        target = target - target[0]
        return target / (np.abs(target).max() or 1.0)  # type: ignore[no-any-return]

    def _best_cut(self, criterion: RunningSums, node: Array, values: Floats, rules: Record) -> tuple[Any, float]:
        """A copy of the node with the cut, and its threshold, which is not finite if there is none."""
        trial = node.copy()
        trial["rounded_gain"] = np.floor(rules["min_gain"] / node["loss"] * FULL_GAIN)
        trial["column"], trial["tie_key"], trial["draw_limit"] = NO_SPLIT, LAST_TIE_KEY, ALL_COLUMNS
        entries, start = dense_lists(values[:, None], 1).entries, int(node["start"][0])
        self.lists.entries[start : start + len(values)] = entries + np.uint32(start << FLAG_BITS)
        search_thresholds(criterion, self.lists, trial, rules, self.as_column, False)
        below = trial["n_below"][0]
        if trial["column"][0] == NO_SPLIT or below == len(values) or entries[below] & MISSING:
            return trial[0], np.inf
        low, high = values[entries[below - 1 : below + 1] >> FLAG_BITS, None]
        return trial[0], float(short_decimals(low, high)[0])


def _first_preferences(around: FormulaFitter, targets: Floats, weight: Floats) -> Iterator[Floats]:
    """The contrasts of the targets that the columns say most about."""
    centred = (targets - np.average(targets, axis=0, weights=weight)) * weight[:, None]
    units = np.hstack((around.units, around.units**2)) if around.oblique.is_quadratic else around.units
    linked = units.T @ centred
    strengths, contrasts = np.linalg.eigh(linked.T @ linked + 1e-9 * (centred.T / weight) @ centred)
    for strength, contrast in list(zip(strengths, contrasts.T, strict=True))[: -MOST_STARTS - 1 : -1]:
        if strength > 1e-3 * strengths[-1]:
            yield centred @ contrast


def _preferences(targets: Floats, weight: Floats, right: Flags) -> Floats:
    """How much nearer each row's target is to the right side's mean than to the left's, in squares."""
    low, high = (np.average(targets[side], axis=0, weights=weight[side]) for side in (~right, right))
    return weight * ((targets - (low + high) / 2) @ (high - low))
