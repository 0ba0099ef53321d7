"""From a tree's rules to a shorter, ordered list, in the manner of C4.5's rules."""

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.tree.predicates import Test
from boxwood.tree.risk import loss_matrix
from boxwood.tree.structure import Tree

CAUTION = 0.7  # standard errors added to a rule's mean loss


def simplified(
    paths: dict[int, tuple[Test, ...]], tree: Tree, table: Array, labels: Ints
) -> list[tuple[int, tuple[Test, ...], int, Floats]]:
    """Each rule's leaf, tests and class, and the classes of the rows that it decides. The last has no tests."""
    losses, width = loss_matrix(tree)[0], tree.max_n_classes
    passes = {test: test.holds(table) for tests in paths.values() for test in tests}

    def covered(tests: tuple[Test, ...]) -> Flags:
        return np.logical_and.reduce([passes[test] for test in tests]) if tests else np.ones(len(labels), np.bool_)

    def risk(rows: Flags, label: int) -> float:
        """As if it had also met one row of the worst kind, so that small rules look worse."""
        counts = np.bincount(labels[rows], minlength=width).astype(np.float64)
        counts[losses[:, label].argmax()] += 1
        mean = counts @ losses[:, label] / counts.sum()
        return float(mean + CAUTION * np.sqrt(counts @ (losses[:, label] - mean) ** 2) / counts.sum())

    shortened: dict[tuple[tuple[Test, ...], int], tuple[float, int]] = {}
    for node, tests in paths.items():
        label = int(tree.decisions[node, 0])
        least = risk(covered(tests), label)
        while len(tests) > 1:
            options = [tests[:at] + tests[at + 1 :] for at in range(len(tests))]
            risks = [risk(covered(option), label) for option in options]
            if min(risks) > least:
                break
            tests, least = options[int(np.argmin(risks))], min(risks)
        shortened.setdefault((tests, label), (least, node))

    ordered = [
        (node, tests, label) for (tests, label), (_, node) in sorted(shortened.items(), key=lambda item: item[1])
    ]
    masks, open_rows, decided = [covered(tests) for _, tests, _ in ordered], np.ones(len(labels), np.bool_), []
    for mask in masks:
        decided.append(np.flatnonzero(mask & open_rows))
        open_rows &= ~mask

    def needed(default: int) -> tuple[float, int, int, list[tuple[int, tuple[Test, ...], int]]]:
        """With that class for the rows left over: the loss, and the rules that do better than what follows them."""
        later, kept = np.full(len(labels), default), []
        for rule, mask, rows in reversed(list(zip(ordered, masks, decided, strict=True))):
            if (losses[labels[rows], later[rows]] - losses[labels[rows], rule[2]]).sum() > 0:
                later[mask] = rule[2]
                kept.append(rule)
        return float(losses[labels, later].sum()), len(kept), default, kept

    _, _, default, kept = min(map(needed, range(width)))
    result, open_rows = [], np.ones(len(labels), np.bool_)
    for node, tests, label in [*reversed(kept), (-1, (), default)]:
        own = covered(tests) & open_rows
        result.append((node, tests, label, np.bincount(labels[own], minlength=width).astype(np.float64)))
        open_rows &= ~own
    return result
