"""Nearest neighbours. A k-d tree or a matrix product proposes candidates, and exact distances decide.

Rows that tie for the last place share its vote, so the order of the training rows changes nothing.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.baselines.distance import Metric, Points, squared_distance
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.threads import run_tasks, spans

MOST_TREE_DIMENSIONS = 15
QUERIES_PER_TASK, ROWS_PER_PRODUCT, CHUNK = 256, 1024, 64
MOST_TO_PICK = 32  # each pick is a pass over the products


class Known(NamedTuple):
    """The training rows. Each adds `amount` to one `slot` of a vote."""

    points: Points
    scale: Floats
    slot: Ints
    amount: Floats


class Nearest(NamedTuple):
    """Per query."""

    distances: Floats  # squared and rising
    rows: Ints
    tied: Floats  # the summed votes, and then the number, of further rows as near as the last


class Neighbours:
    def __init__(self, metric: Metric, table: Array, slot: Ints, amount: Floats, width: int) -> None:
        self.metric, self.width = metric, width
        self.known = Known(metric.points(table), metric.scale, slot, amount)

    @functools.cached_property
    def _index(self) -> Any:
        """A k-d tree where one would prune well, or else the rows as single-precision factors."""
        coordinates = self.metric.coordinates(self.known.points)
        n_rows, dimensions = coordinates.shape
        if self.metric.is_fully_embedded and dimensions <= MOST_TREE_DIMENSIONS and n_rows >= 8 << dimensions:
            from scipy.spatial import KDTree

            return KDTree(coordinates, leafsize=32, balanced_tree=False, compact_nodes=False)
        return self._factors(coordinates)

    def _factors(self, coordinates: Floats) -> Floats:
        """Their product with (query, 1) is the squared distance less the query's own square, or a little under."""
        factors: Array = np.empty((len(coordinates), coordinates.shape[1] + 1), np.float32)
        np.multiply(coordinates, -2, out=factors[:, :-1], casting="same_kind")
        factors[:, -1] = _safe_squares(coordinates)
        return factors

    def votes(self, table: Array, k: int, by_distance: bool, threads: int) -> tuple[Floats, Floats]:
        """Each row's mean vote; and the same by inverse distance, to settle ties."""
        k, index, votes = min(k, len(self.known.slot)), self._index, np.zeros((2, len(table), self.width))
        is_tree = not isinstance(index, np.ndarray)
        factors = functools.cache(lambda: self._factors(index.data) if is_tree else index)

        def answer(_: int, rows: slice) -> None:
            queries = self.metric.points(table[rows])
            coordinates, count = self.metric.coordinates(queries), len(queries.numbers)
            nearest = Nearest(np.empty((count, k)), np.empty((count, k), np.int64), np.empty((count, self.width + 1)))
            left = self._ask_tree(index, queries, coordinates, nearest) if is_tree else np.arange(count)
            if len(left):
                self._ask_products(factors(), queries, coordinates, left, nearest)
            _count_votes(self.known, nearest, votes[0, rows], votes[1, rows])

        with _blas().limit(limits=1, user_api="blas"):  # the threads are ours
            run_tasks(answer, spans(len(table), QUERIES_PER_TASK * (1 + 3 * is_tree)), threads)
        return votes[int(by_distance)], votes[1]

    def _ask_tree(self, tree: Any, queries: Points, coordinates: Floats, nearest: Nearest) -> Ints:
        """Returns the queries with too many ties to settle this way."""
        left, k = np.arange(len(coordinates)), nearest.rows.shape[1]
        for wanted in (k + 1, 4 * k + 8, 32 * k + 64):
            reach, candidates = tree.query(coordinates[left], [*range(1, min(wanted, tree.n) + 1)])
            nearest.distances[left] = np.inf
            _offer_listed(self.known, queries, left, np.ascontiguousarray(candidates), nearest)
            slack = 1e-13 * (1 + np.abs(coordinates[left]).max(axis=1))
            left = left[reach[:, -1] <= np.sqrt(nearest.distances[left, -1]) * (1 + 1e-9) + slack]
            if not len(left):
                break
        return left

    def _ask_products(
        self, factors: Floats, queries: Points, coordinates: Floats, left: Ints, nearest: Nearest
    ) -> None:
        own, extended = _safe_squares(coordinates[left]), np.ones((len(left), factors.shape[1]), np.float32)
        extended[:, :-1], nearest.distances[left] = coordinates[left], np.inf
        for rows in spans(len(factors), ROWS_PER_PRODUCT):
            products = extended @ factors[rows].T
            if rows.start == 0 and nearest.rows.shape[1] <= MOST_TO_PICK:
                self._offer_likeliest(queries, left, products, nearest)
            _offer_near(self.known, queries, left, own, products, rows.start, nearest)

    def _offer_likeliest(self, queries: Points, left: Ints, products: Floats, nearest: Nearest) -> None:
        """With those taken first, few other rows come near enough to need an exact distance."""
        every, picks = np.arange(len(left)), np.empty((len(left), nearest.rows.shape[1]), np.intp)
        for place in picks.T:
            place[:] = products.argmin(axis=1)
            products[every, place] = np.inf
        _offer_listed(self.known, queries, left, picks, nearest)
        products[every[:, None], picks] = np.nan  # within no limit, so they are not offered twice


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _safe_squares(coordinates: Floats) -> Floats:
    """Squared lengths, lowered by more than single precision can be wrong by."""
    squares: Floats = np.einsum("ij,ij->i", coordinates, coordinates)
    return squares * float(1 - 2.5e-7 * (coordinates.shape[1] + 4)) - 1e-35


@inlined
def _offer(known: Known, queries: Points, query: int, row: int, nearest: Nearest) -> None:
    distance = squared_distance(queries, query, known.points, row, known.scale)
    distances, rows, tied = nearest.distances[query], nearest.rows[query], nearest.tied[query]
    last = distances[-1]
    if distance < last:
        place, displaced = len(rows) - 1, rows[-1]
        while place and distances[place - 1] > distance:
            distances[place], rows[place] = distances[place - 1], rows[place - 1]
            place -= 1
        distances[place], rows[place], distance, row = distance, row, last, displaced
    if distance == distances[-1] < math.inf:
        tied[known.slot[row]] += known.amount[row]
        tied[-1] += 1
    elif distances[-1] < last:
        for slot in range(len(tied)):
            tied[slot] = 0.0


@kernel
def _offer_listed(known: Known, queries: Points, which: Ints, candidates: Ints, nearest: Nearest) -> None:
    for index in range(len(which)):
        for place in range(candidates.shape[1]):
            _offer(known, queries, which[index], candidates[index, place], nearest)


@kernel
def _offer_near(
    known: Known, queries: Points, which: Ints, own: Floats, products: Floats, first_row: int, nearest: Nearest
) -> None:
    for index in range(len(which)):
        for start in range(0, products.shape[1], CHUNK):
            chunk, near = products[index, start : start + CHUNK], np.int32(0)
            limit = nearest.distances[which[index], -1] - own[index]
            rough = np.float32(limit + 1e-6 * abs(limit))
            for place in range(len(chunk)):  # without a branch, so that it runs on vectors
                near = np.int32(near | (chunk[place] <= rough))
            for place in range(len(chunk) if near else 0):
                if chunk[place] <= rough:
                    _offer(known, queries, which[index], first_row + start + place, nearest)


@kernel
def _count_votes(known: Known, nearest: Nearest, even: Floats, by_distance: Floats) -> None:
    """By distance, rows at no distance take the whole vote."""
    k = nearest.rows.shape[1]
    for query in range(len(even)):
        distances, tied, last_places, total = nearest.distances[query], nearest.tied[query], 0, 0.0
        for place in range(k):
            last_places += distances[place] == distances[-1]
        share = last_places / (last_places + tied[-1])
        for place in range(k):
            row, part = nearest.rows[query, place], share if distances[place] == distances[-1] else 1.0
            nearness = math.sqrt(distances[0] / distances[place]) if distances[place] else 1.0
            even[query, known.slot[row]] += part * known.amount[row]
            by_distance[query, known.slot[row]] += part * nearness * known.amount[row]
            total += nearness
        for slot in range(even.shape[1]):
            even[query, slot] = (even[query, slot] + share * tied[slot]) / k
            by_distance[query, slot] = (by_distance[query, slot] + share * nearness * tied[slot]) / total
