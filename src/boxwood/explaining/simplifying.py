"""From a tree's rules to a shorter, ordered list, in the manner of C4.5's rules.

A full tree has rules in proportion to its rows, so nothing here keeps a set of rows for each rule.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.predicates import Test
from boxwood.tree.risk import loss_matrix
from boxwood.tree.structure import Tree

STANDARD_ERRORS = 0.7  # that many are added to a rule's mean loss
MOST_TESTS_CACHED = 2048  # at a bit a row each


class _RuleCandidate(NamedTuple):
    node: int
    tests: tuple[Test, ...]
    label: int


class _Rows:
    """The rows that judge the rules. A set of them is packed, a bit to a row."""

    def __init__(self, table: Array, labels: Ints, n_classes: int) -> None:
        self.table = np.asfortranarray(table)
        self.labels = labels
        self.n_classes = n_classes
        self.everything = np.packbits(np.ones(len(labels), np.bool_))
        self._passing = lru_cache(MOST_TESTS_CACHED)(lambda test: np.packbits(test.holds(self.table)))

    def matching(self, tests: Sequence[Test]) -> Array:
        bits = self.everything.copy()
        for test in tests:
            bits &= self._passing(test)
        return bits

    def numbers(self, bits: Array) -> Ints:
        """Only the bytes that have a row are unpacked, since most rules match few."""
        occupied = np.flatnonzero(bits != 0)
        place = np.flatnonzero(np.unpackbits(bits[occupied]).view(np.bool_))
        return np.asarray(8 * occupied[place >> 3] + (place & 7))

    def class_counts(self, bits: Array) -> Floats:
        return np.bincount(self.labels[self.numbers(bits)], minlength=self.n_classes).astype(np.float64)

    def decided_by(self, rules: Sequence[_RuleCandidate]) -> list[Ints]:
        """For each rule, the rows that it is the first to match."""
        undecided = self.everything.copy()
        decided = []
        for rule in rules:
            bits = self.matching(rule.tests) & undecided
            undecided &= ~bits
            decided.append(self.numbers(bits))
        return decided


def simplified(
    paths: dict[int, tuple[Test, ...]], tree: Tree, table: Array, labels: Ints
) -> list[tuple[int, tuple[Test, ...], int, Floats]]:
    """Each rule's leaf, tests and class, and the classes of the rows that it decides. The last has no tests."""
    losses = loss_matrix(tree)[0]
    rows = _Rows(table, labels, tree.max_n_classes)
    ranks: dict[tuple[tuple[Test, ...], int], tuple[float, int]] = {}
    for node, tests in paths.items():
        label = int(tree.decisions[node, 0])
        shorter, risk = _shortened(tests, losses[:, label], rows)
        ranks.setdefault((shorter, label), (risk, node))
    by_risk = sorted(ranks.items(), key=lambda item: item[1])
    kept = _needed([_RuleCandidate(node, tests, label) for (tests, label), (_, node) in by_risk], losses, rows)
    return [
        (*rule, np.bincount(rows.labels[own], minlength=rows.n_classes).astype(np.float64))
        for rule, own in zip(kept, rows.decided_by(kept), strict=True)
    ]


def _risk(counts: Floats, losses: Floats) -> float:
    """As if the rule had also met one row of the worst kind, so that small rules look worse."""
    counts[losses.argmax()] += 1
    total = counts.sum()
    mean = counts @ losses / total
    return float(mean + STANDARD_ERRORS * np.sqrt(counts @ (losses - mean) ** 2) / total)


def _shortened(tests: tuple[Test, ...], losses: Floats, rows: _Rows) -> tuple[tuple[Test, ...], float]:
    """Drop one test at a time while that does not raise the risk. `losses` are by true class."""
    least = _risk(rows.class_counts(rows.matching(tests)), losses)
    while len(tests) > 1:
        options = [tests[:at] + tests[at + 1 :] for at in range(len(tests))]
        risks = [_risk(rows.class_counts(rows.matching(option)), losses) for option in options]
        if min(risks) > least:
            break
        tests = options[int(np.argmin(risks))]
        least = min(risks)
    return tests, least


def _needed(rules: list[_RuleCandidate], losses: Floats, rows: _Rows) -> list[_RuleCandidate]:
    """The rules that do better than what follows them, and a last one with the best class for the rows left over."""
    decided = rows.decided_by(rules)

    def with_default(default: int) -> tuple[float, int, int, list[_RuleCandidate]]:
        later = np.full(len(rows.labels), default)  # each row's class by the rules after the current one
        kept = []
        for rule, own in zip(reversed(rules), reversed(decided), strict=True):
            truth = rows.labels[own]
            if (losses[truth, later[own]] - losses[truth, rule.label]).sum() > 0:
                later[rows.numbers(rows.matching(rule.tests))] = rule.label
                kept.append(rule)
        return float(losses[rows.labels, later].sum()), len(kept), default, kept

    _, _, default, kept = min(map(with_default, range(rows.n_classes)))
    return [*reversed(kept), _RuleCandidate(node=-1, tests=(), label=default)]
