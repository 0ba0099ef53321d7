"""`max_leaf_nodes="auto"`: trees of rising size are scored on held-out rows until they stop improving."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.compact.records import LEAF, Draft
from boxwood.growers.compact.search import Search, sample_of
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.progress import progress_watcher

SIZES = sorted({round(2 ** (step / 2)) for step in range(23)} | {5, 7, 9, 13, 19, 27})
FEWEST_TRIED = 16  # or a quarter of the root of the rows: a large table may gain nothing until its leaves are many
GIVE_UP_AT = 3.0  # times the best size so far
FEWEST_ROWS, ROWS_PER_LEAF, MOST_ROWS = 20_000, 400, 200_000
FULLY_TRIED = 24  # up to this size, every node gets a try
# What doubling a tree's size must take off its error: this share of the geometric mean of the one-leaf
# error and the least error, plus some standard errors.
WORTH_OF_MISTAKES, WORTH_OF_SQUARES, STANDARD_ERRORS = 0.013, 0.022, 0.2


class Curve(NamedTuple):
    """By size. Errors are per unit of weight, in the field's units."""

    sizes: Ints
    training_error: Floats
    error: Floats
    standard_error: Floats
    drafts: list[list[Draft]]  # each fold's
    worth: float

    def choice(self, strictness: float = 1.0) -> int:
        best = np.argmin(self.error.astype(np.float32))
        price = self.worth * np.sqrt(self.error[0] * self.error[best]) + STANDARD_ERRORS * self.standard_error[best]
        return int(np.argmin((self.error + strictness * price * np.log2(self.sizes)).astype(np.float32)))


def size_curve(search: Search, folds: list[tuple[Ints, Ints]], most_leaves: int, effort: float) -> Curve:
    """Each fold's tree grows out of its tree of the size before, unless a fresh one is better."""
    field, watcher = search.field, progress_watcher()
    held_weight = sum(field.weight[held_out].sum() for _, held_out in folds)
    sizes = [size for size in SIZES if size < most_leaves] + [most_leaves] * (most_leaves <= SIZES[-1])
    drafts, lines = [[search.leaf()] * len(folds)], []

    def next_size(worker: int, fold: int) -> tuple[Draft, list[float]]:
        train, held_out = folds[fold]
        rows = sample_of(train, min(max(FEWEST_ROWS, ROWS_PER_LEAF * size), MOST_ROWS))
        draft = search.advance(worker, drafts[-1][fold], rows, size, effort * min(1.0, FULLY_TRIED / size), size)
        if size > 2 and step % 2:
            draft = search.ranked([draft, search.start(worker, rows, size, 0)])[0]
        losses = _losses(search, held_out, search.answers(worker, draft, held_out))
        shares, leaves = field.weight[held_out] / held_weight, draft.knots[draft.knots["column"] == LEAF]
        training = leaves["risk"].sum() / leaves["weight"].sum() / len(folds)
        return draft, [training, (shares * losses).sum(), (shares * losses**2).sum()]

    for step, size in enumerate(sizes):
        results = search.each(next_size, range(len(folds)))
        drafts.append([draft for draft, _ in results])
        training, error, square = np.sum([figures for _, figures in results], axis=0)
        lines.append((training, error, np.sqrt(max(square - error**2, 0) / held_weight)))
        worth = WORTH_OF_MISTAKES if search.width > 1 else WORTH_OF_SQUARES
        curve = Curve(np.array(sizes[: step + 1]), *np.array(lines).T, drafts[1:], worth)  # type: ignore[call-arg]
        # A slow gain may yet add up, so the test for going on is milder than that for choosing.
        is_stalled = size >= max(
            FEWEST_TRIED, field.weight.sum() ** 0.5 / 4, GIVE_UP_AT * curve.sizes[curve.choice(strictness=0.5)]
        )
        if (
            is_stalled
            or error == 0
            or (size >= FEWEST_TRIED and all(draft.n_leaves < size / 2 for draft in drafts[-1]))
        ):
            break
        if watcher:
            watcher(step / len(sizes))
    return curve


def _losses(search: Search, rows: Ints, answers: Floats) -> Floats:
    field = search.field
    if search.width == 1:
        return (field.amount[rows] / field.weight[rows] - answers) ** 2
    if len(field.costs):
        return field.costs[answers.astype(np.intp), field.slot[rows]]
    return (answers != field.slot[rows]).astype(np.float64)  # type: ignore[no-any-return]
