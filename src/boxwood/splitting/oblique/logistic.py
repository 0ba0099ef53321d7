"""Sparse logistic regression, for telling the rows that prefer the right from those that prefer the left.

Each round of reweighted least squares fits the scores of the round before, so any split can be the start.
A row far on the wrong side is taken for noise and loses its pull, which brings the fit nearer to counting
mistakes. Terms are chosen on a round's normal equations, by the sweep operator (Goodnight 1979).
"""

import math
from typing import NamedTuple

import numpy as np

from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel

ROUNDS = 8
CHOOSING_ROUNDS = (0, 2, 4)
NOISE_ODDS = 0.15
LEAST_CURVATURE = 1e-4
SPARE_TERMS = 2  # taken in past the limit and then dropped, so that a poor early choice can be undone


class Fit(NamedTuple):
    coefficients: Floats  # per feature; the first is the constant
    scores: Floats  # per row
    curvature: Floats  # per row: how much the loss minds a change in its score


class _Room(NamedTuple):
    equations: Floats
    line: Floats
    used: Ints
    is_in: Flags


def fit_logistic(
    features: Floats, preference: Floats, start: Floats, ridge: float, prices: Floats, most_terms: int
) -> Fit:
    """`features` is rows by standardised columns, after a column of ones. A term must lower the deviance by
    its entry in `prices`."""
    n_rows, width = features.shape
    fit = Fit(np.zeros(width), np.array(start), np.empty(n_rows))
    room = _Room(np.empty((width + 1, width + 1)), np.empty(width + 1), np.arange(width), np.empty(width, np.bool_))
    _fit(features, preference, ridge, prices, most_terms, room, fit)
    return fit


@kernel
def _fit(features: Floats, preference: Floats, ridge: float, prices: Floats, most: int, room: _Room, fit: Fit) -> None:
    count = features.shape[1]
    for turn in range(ROUNDS):
        chooses = turn in CHOOSING_ROUNDS
        if chooses:
            count = features.shape[1]
            for index in range(count):
                room.used[index] = index
        _fill_equations(features, preference, ridge, count, room, fit)
        _choose_terms(room, count, prices, most if chooses else count, chooses and turn > 0)
        kept = 0
        for index in range(count):
            if room.is_in[index]:
                room.used[kept], room.line[kept] = room.used[index], room.equations[index, count]
                kept += 1
        count = kept
        for row in range(len(features)):
            score = 0.0
            for index in range(count):
                score += room.line[index] * features[row, np.uint64(room.used[index])]
            fit.scores[row] = score
    for index in range(count):
        fit.coefficients[room.used[index]] = room.line[index]


@inlined
def _fill_equations(features: Floats, preference: Floats, ridge: float, count: int, room: _Room, fit: Fit) -> None:
    """The last row and column are the right-hand side."""
    equations, line = room.equations, room.line
    for first in range(count + 1):
        for second in range(count + 1):
            equations[first, second] = ridge * (first == second) if first else 1e-9 * (second == 0)
    for row in range(len(features)):
        sign, score = math.copysign(1.0, preference[row]), fit.scores[row]
        right = 1 / (1 + math.exp(min(-sign * score, 500.0)))
        pull = abs(preference[row]) * right / (right + NOISE_ODDS)
        fit.curvature[row] = curvature = pull * max(right * (1 - right), LEAST_CURVATURE)
        aim = curvature * score + pull * sign * (1 - right)
        for index in range(count):
            line[index] = features[row, np.uint64(room.used[index])]
        for first in range(np.uint64(count)):
            scaled, sums = curvature * line[first], equations[first]
            for second in range(first + np.uint64(1)):
                sums[second] += scaled * line[second]
            equations[count, first] += aim * line[first]
    for first in range(count + 1):
        for second in range(first):
            equations[second, first] = equations[first, second]


@inlined
def _choose_terms(room: _Room, count: int, prices: Floats, most: int, charges: bool) -> None:
    """Forward selection, then backward elimination. Either way, the deviance changes by b² / |a|."""
    equations, is_in = room.equations, room.is_in
    for index in range(count):
        is_in[index] = False
    chosen, terms, is_adding = 0, -1, True
    while chosen >= 0:
        _sweep(equations, count, chosen, is_in[chosen])
        is_in[chosen] = not is_in[chosen]
        terms += 2 * is_in[chosen] - 1
        chosen = -1
        while chosen < 0:
            is_adding &= terms < most + SPARE_TERMS
            best = -math.inf if not is_adding and terms > most else 0.0
            for index in range(1, count):
                worth = equations[index, count] ** 2 / abs(equations[index, index]) - charges * prices[room.used[index]]
                worth = worth if is_adding else -worth
                if is_in[index] != is_adding and worth > best + 1e-7 * (1 + abs(worth)):
                    chosen, best = index, worth
            if not is_adding:
                break
            is_adding = chosen >= 0


@inlined
def _sweep(equations: Floats, count: int, pivot: int, undoes: bool) -> None:
    scale, sign = 1 / equations[pivot, pivot], -1.0 if undoes else 1.0
    for first in range(count + 1):
        factor = equations[first, pivot] * scale
        for second in range(count + 1 if first != pivot else 0):
            equations[first, second] -= factor * equations[pivot, second]
        equations[first, pivot] = sign * factor if first != pivot else equations[first, pivot]
    for second in range(count + 1):
        equations[pivot, second] *= sign * scale
    equations[pivot, pivot] = -scale
