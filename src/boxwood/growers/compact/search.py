"""Running the search: many rough trees race, and the better half of them is improved in each round."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from boxwood.growers.compact.descent import route_rows
from boxwood.growers.compact.records import KNOT, LEAF, Desk, Draft, Field, Room, make_room
from boxwood.growers.compact.trials import KEEP, REGROW, REGROWTH, Orders, improve
from boxwood.runtime.arrays import Floats, Ints, Record
from boxwood.runtime.compiling import kernel
from boxwood.runtime.progress import progress_watcher
from boxwood.runtime.random_bits import random_bits
from boxwood.runtime.threads import map_tasks
from boxwood.splitting.compare import ROUNDING_OFFSET

Item = TypeVar("Item")
Result = TypeVar("Result")

TRIES = 3.0  # per node and round
# Trees up to this size get the whole race. Larger ones get less, as each try costs more and gains less.
FULLY_SEARCHED = 16
SAMPLED_PER_LEAF, JUDGED_PER_SAMPLED, SAMPLE_GROWTH = 100, 25, 1.6


class Search:
    """Every job is a function of its arguments alone, so threads change nothing."""

    entrants = 16
    final_rounds = 2
    fewest_sampled = 1500

    def __init__(self, field: Field, width: int, goal: Record, threads: int) -> None:
        self.field, self.width, self.goal, self.threads = field, width, goal, threads
        self.words = (int(field.columns["bins"].max()) + 63) // 64
        self._rooms: dict[int, tuple[int, Room, Desk]] = {}

    def race(self, rows: Ints, budget: int, effort: float, favourites: Sequence[Draft] = ()) -> Draft:
        """Each job works on a fresh sample of the rows, whose noise shakes a tree out of a rut. All results
        are judged on the same, larger one. Samples grow from round to round."""
        count = max(2, round(self.entrants * effort**0.5 * min(1, FULLY_SEARCHED / budget)))
        tries = TRIES * effort**0.5 * min(1, 2 * FULLY_SEARCHED / budget)
        size = max(self.fewest_sampled, SAMPLED_PER_LEAF * budget)
        judged, watcher = sample_of(rows, JUDGED_PER_SAMPLED * size), progress_watcher()

        def enter(worker: int, number: int) -> Draft:
            if number >= count:
                return self.advance(worker, favourites[number - count], judged, budget)
            rough = self.start(worker, sample_of(rows, size, number), budget, number)
            return self.settled(worker, rough, judged, budget)

        def go_on(worker: int, entry: tuple[int, Draft]) -> Draft:
            seed, draft = entry
            some = sample_of(rows, size * SAMPLE_GROWTH**turn, seed)
            tried = self.advance(worker, draft, some, budget, tries, seed)
            return self.ranked([draft, tried if some is judged else self.advance(worker, tried, judged, budget)])[0]

        drafts = self.each(enter, range(count + len(favourites)))
        rounds = (count - 1).bit_length() + (self.final_rounds - 1) * (budget <= 4 * FULLY_SEARCHED)
        for turn in range(rounds):
            drafts = self.ranked(drafts)[: max(2, len(drafts) // 2)]
            drafts = self.each(go_on, list(enumerate(drafts, (turn + 1) * (count + len(favourites)))))
            if watcher:
                watcher((turn + 1) / (rounds + 1))
        best = self.ranked(drafts)[0]
        return best if judged is rows else self.advance(0, best, rows, budget)

    def start(self, worker: int, rows: Ints, budget: int, number: int) -> Draft:
        """Number 0 is the greedy tree. The others see only some of the columns at each node."""
        share = self.goal["column_share"] if number else 1.0
        return self.run(worker, self.leaf(), rows, orders(budget, REGROW, REGROWTH, 3, share, seed=number))

    def advance(self, worker: int, draft: Draft, rows: Ints, budget: int, tries: float = 0, seed: int = 0) -> Draft:
        return self.run(worker, draft, rows, orders(budget, KEEP, 0.8, 3, tries=tries, seed=seed))

    def settled(self, worker: int, draft: Draft, rows: Ints, budget: int) -> Draft:
        """The same conditions with these rows' figures, less those that the rows or the budget do not bear."""
        return self.run(worker, draft, rows, orders(budget))

    def ranked(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Of equals, the smaller and then the earlier comes first."""
        step = 1000 * self.goal["tolerance"]
        return sorted(drafts, key=lambda draft: (int(draft.total / step + ROUNDING_OFFSET), draft.n_leaves))

    def answers(self, worker: int, draft: Draft, rows: Ints) -> Floats:
        """Each row's class or amount."""
        room = self._load(worker, draft, 1)[0]
        _route(self.field, room, rows)
        return draft.knots["answer"][room.spare[0, : len(rows)]]

    def each(self, job: Callable[[int, Item], Result], items: Sequence[Item]) -> list[Result]:
        return map_tasks(job, items, self.threads)

    def leaf(self) -> Draft:
        knots = np.zeros(1, KNOT)
        knots["column"] = LEAF
        return Draft(knots, np.zeros((1, self.words), np.uint64))

    def run(self, worker: int, draft: Draft, rows: Ints, orders: Orders) -> Draft:
        room, desk = self._load(worker, draft, orders.budget)
        room.rows[: len(rows)] = rows
        goal = self.goal.copy()
        goal["min_rows"] = math.ceil(goal["min_rows"] * len(rows) / len(room.rows))
        seeded = orders._replace(seed=orders.seed ^ goal["seed"] << np.uint64(32))
        count = improve(self.field, room, desk, goal, len(rows), len(draft.knots), seeded)
        made = slice(room.first_trial, room.first_trial + count)
        knots = room.knots[made].copy()
        knots["left"] -= room.first_trial
        return Draft(knots, room.bits[made].copy())

    def room(self, worker: int, leaves: int = 1) -> tuple[Room, Desk]:
        if self._rooms.get(worker, (0,))[0] < leaves:
            self._rooms[worker] = 2 * leaves, *make_room(self.field, self.width, self.words, 2 * leaves)
        return self._rooms[worker][1:]

    def _load(self, worker: int, draft: Draft, budget: int) -> tuple[Room, Desk]:
        room, desk = self.room(worker, max(budget, draft.n_leaves))
        room.knots[: len(draft.knots)], room.bits[: len(draft.knots)] = draft
        return room, desk


def orders(
    budget: int,
    start: int = KEEP,
    growth: float = 0,
    passes: int = 1,
    share: float = 1,
    tries: float = 0,
    seed: int = 0,
) -> Orders:
    return Orders(int(budget), start, float(growth), passes, float(share), float(tries), np.uint64(seed))


def sample_of(rows: Ints, size: float, seed: int = 0) -> Ints:
    """About that many of the rows or, if they are not many more, the very same array."""
    if len(rows) <= 1.5 * size:
        return rows
    # One from each of `size` equal stretches, so a table sorted by class is sampled evenly.
    count = int(size)
    offsets = random_bits(np.full(count, seed * 7919, np.uint64), np.arange(count, dtype=np.uint64)) / 2.0**64
    ends = np.arange(count + 1) * len(rows) // count
    return np.asarray(rows[ends[:-1] + (offsets * (np.diff(ends) - 1e-6)).astype(np.intp)])


@kernel
def _route(field: Field, room: Room, rows: Ints) -> None:
    route_rows(field, room, 0, rows)
