"""From class weights to the class to predict."""

import numpy as np

from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import kernel

# Classes this close tie, and the first wins, so that rounding in sums of weights decides nothing.
TIE = 1e-12


def decide(node: Ints, slot: Ints, weight: Floats, shape: tuple[int, int], width: int, costs: Floats | None) -> Ints:
    """The heaviest or, with `costs`, the cheapest class, from entries sorted by node and slot."""
    decisions = np.zeros(shape, np.int32)
    output, label = np.divmod(slot, width)
    cell = node.astype(np.int64) * shape[1] + output
    if costs is None:
        _heaviest(cell, label.astype(np.int32), np.array(weight), decisions.ravel())
        return decisions
    firsts = np.flatnonzero(np.diff(cell, prepend=-1))
    lowest = np.full(len(firsts), np.inf)
    for predicted, cost in enumerate(costs.T):
        expected = np.add.reduceat(weight * cost[label], firsts)
        cheaper = expected + TIE * np.abs(expected) < lowest
        lowest[cheaper] = expected[cheaper]
        decisions.ravel()[cell[firsts[cheaper]]] = predicted
    return decisions


def decide_from_shares(shares: Floats, costs: Floats | None) -> Ints:
    """The same from probabilities, given as cases by outputs by classes."""
    if costs is None:
        decisions = np.zeros(shares.shape[:2], np.int32)
        _likeliest(np.ascontiguousarray(shares).reshape(-1, shares.shape[2]), decisions.ravel())
        return decisions
    flat = shares.reshape(len(shares), -1)
    case, slot = np.nonzero(flat)
    return decide(case, slot, flat[case, slot], (len(shares), shares.shape[1]), shares.shape[2], costs)


@kernel
def _likeliest(shares: Floats, decisions: Ints) -> None:
    for case in range(len(shares)):
        most = -1.0
        for label in range(shares.shape[1]):
            if shares[case, label] > most * (1 + TIE):
                most = shares[case, label]
                decisions[case] = label


@kernel
def _heaviest(cell: Ints, label: Ints, weight: Floats, decisions: Ints) -> None:
    most = 0.0
    for entry in range(len(cell)):
        if entry == 0 or cell[entry] != cell[entry - 1] or weight[entry] > most * (1 + TIE):
            most = weight[entry]
            decisions[cell[entry]] = label[entry]
