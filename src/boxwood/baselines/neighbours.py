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
QUERIES_PER_TASK = 256
QUERIES_PER_TREE_TASK = 1024
ROWS_PER_PRODUCT = 1024
CHUNK = 64  # products that are tested at once
MOST_TO_PICK = 32  # each pick is a pass over the products


class TrainingRows(NamedTuple):
    """Each adds `amount` to one `slot` of a vote."""

    points: Points
    scale: Floats
    slot: Ints
    amount: Floats


class Nearest(NamedTuple):
    """Per query."""

    distances: Floats  # squared and rising
    rows: Ints
    # Of further rows that are as near as the last:
    tied_votes: Floats  # by slot
    n_tied: Floats


class Neighbours:
    def __init__(self, metric: Metric, table: Array, slot: Ints, amount: Floats, width: int) -> None:
        self.metric = metric
        self.width = width  # the slots of a vote
        self.training = TrainingRows(points=metric.points(table), scale=metric.scale, slot=slot, amount=amount)

    @functools.cached_property
    def _index(self) -> Any:
        """A k-d tree where one would prune well, or else the rows as single-precision factors."""
        coordinates = self.metric.coordinates(self.training.points)
        n_rows, dimensions = coordinates.shape
        if self.metric.is_fully_embedded and dimensions <= MOST_TREE_DIMENSIONS and n_rows >= 8 << dimensions:
            from scipy.spatial import KDTree

            return KDTree(coordinates, leafsize=32, balanced_tree=False, compact_nodes=False)
        return self._factors(coordinates)

    def _factors(self, coordinates: Floats) -> Floats:
        """Their product with (query, 1) is the squared distance less the query's own square, or a little under."""
        factors: Array = np.empty((len(coordinates), coordinates.shape[1] + 1), np.float32)
        np.multiply(coordinates, -2, out=factors[:, :-1], casting="same_kind")
        factors[:, -1] = _lowered_squares(coordinates)
        return factors

    def votes(self, table: Array, k: int, by_distance: bool, threads: int) -> tuple[Floats, Floats]:
        """Each row's mean vote; and the same by inverse distance, to settle ties."""
        k = min(k, len(self.training.slot))
        index = self._index
        even_votes, distance_votes = np.zeros((2, len(table), self.width))
        is_tree = not isinstance(index, np.ndarray)
        factors = functools.cache(lambda: self._factors(index.data) if is_tree else index)

        def answer(_: int, rows: slice) -> None:
            queries = self.metric.points(table[rows])
            coordinates = self.metric.coordinates(queries)
            count = len(coordinates)
            nearest = Nearest(
                distances=np.empty((count, k)),
                rows=np.empty((count, k), np.int64),
                tied_votes=np.empty((count, self.width)),
                n_tied=np.empty(count),
            )
            unsettled = self._ask_tree(index, queries, coordinates, nearest) if is_tree else np.arange(count)
            if len(unsettled):
                self._ask_products(factors(), queries, coordinates, unsettled, nearest)
            _count_votes(self.training, nearest, even_votes[rows], distance_votes[rows])

        with _blas().limit(limits=1, user_api="blas"):  # the threads are ours
            run_tasks(answer, spans(len(table), QUERIES_PER_TREE_TASK if is_tree else QUERIES_PER_TASK), threads)
        return distance_votes if by_distance else even_votes, distance_votes

    def _ask_tree(self, tree: Any, queries: Points, coordinates: Floats, nearest: Nearest) -> Ints:
        """Returns the queries with too many ties to settle this way."""
        unsettled = np.arange(len(coordinates))
        k = nearest.rows.shape[1]
        for wanted in (k + 1, 4 * k + 8, 32 * k + 64):
            reach, candidates = tree.query(coordinates[unsettled], [*range(1, min(wanted, tree.n) + 1)])
            nearest.distances[unsettled] = np.inf
            _offer_listed(self.training, queries, unsettled, np.ascontiguousarray(candidates), nearest)
            # A query is settled once its farthest candidate is clearly beyond its k-th neighbour.
            slack = 1e-13 * (1 + np.abs(coordinates[unsettled]).max(axis=1))
            unsettled = unsettled[reach[:, -1] <= np.sqrt(nearest.distances[unsettled, -1]) * (1 + 1e-9) + slack]
            if not len(unsettled):
                break
        return unsettled

    def _ask_products(
        self, factors: Floats, queries: Points, coordinates: Floats, unsettled: Ints, nearest: Nearest
    ) -> None:
        own_squares = _lowered_squares(coordinates[unsettled])
        extended = np.ones((len(unsettled), factors.shape[1]), np.float32)
        extended[:, :-1] = coordinates[unsettled]
        nearest.distances[unsettled] = np.inf
        for rows in spans(len(factors), ROWS_PER_PRODUCT):
            products = extended @ factors[rows].T
            if rows.start == 0 and nearest.rows.shape[1] <= MOST_TO_PICK:
                self._offer_likeliest(queries, unsettled, products, nearest)
            _offer_near(self.training, queries, unsettled, own_squares, products, rows.start, nearest)

    def _offer_likeliest(self, queries: Points, unsettled: Ints, products: Floats, nearest: Nearest) -> None:
        """With those taken first, few other rows come near enough to need an exact distance."""
        every = np.arange(len(unsettled))
        picks = np.empty((len(unsettled), nearest.rows.shape[1]), np.intp)
        for place in picks.T:
            place[:] = products.argmin(axis=1)
            products[every, place] = np.inf
        _offer_listed(self.training, queries, unsettled, picks, nearest)
        products[every[:, None], picks] = np.nan  # within no limit, so they are not offered twice


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _lowered_squares(coordinates: Floats) -> Floats:
    """Squared lengths, lowered by more than single precision can be wrong by."""
    squares: Floats = np.einsum("ij,ij->i", coordinates, coordinates)
    return squares * float(1 - 2.5e-7 * (coordinates.shape[1] + 4)) - 1e-35


@inlined
def _offer(training: TrainingRows, queries: Points, query: int, row: int, nearest: Nearest) -> None:
    """Insert the row among the query's nearest, if it is nearer than the last. Whichever is left over may tie."""
    distance = squared_distance(queries, query, training.points, row, training.scale)
    distances = nearest.distances[query]
    rows = nearest.rows[query]
    last_distance = distances[-1]
    if distance < last_distance:
        displaced = rows[-1]
        place = len(rows) - 1
        while place > 0 and distances[place - 1] > distance:
            distances[place] = distances[place - 1]
            rows[place] = rows[place - 1]
            place -= 1
        distances[place] = distance
        rows[place] = row
        distance = last_distance
        row = displaced
    if distance == distances[-1] < math.inf:
        nearest.tied_votes[query, training.slot[row]] += training.amount[row]
        nearest.n_tied[query] += 1
    elif distances[-1] < last_distance:  # the rows that tied are now too far
        nearest.n_tied[query] = 0.0
        for slot in range(nearest.tied_votes.shape[1]):
            nearest.tied_votes[query, slot] = 0.0


@kernel
def _offer_listed(training: TrainingRows, queries: Points, which: Ints, candidates: Ints, nearest: Nearest) -> None:
    for index in range(len(which)):
        for place in range(candidates.shape[1]):
            _offer(training, queries, which[index], candidates[index, place], nearest)


@kernel
def _offer_near(
    training: TrainingRows,
    queries: Points,
    which: Ints,
    own_squares: Floats,
    products: Floats,
    first_row: int,
    nearest: Nearest,
) -> None:
    """Offer the rows whose products do not rule them out."""
    for index in range(len(which)):
        query = which[index]
        for start in range(0, products.shape[1], CHUNK):
            chunk = products[index, start : start + CHUNK]
            exact_limit = nearest.distances[query, -1] - own_squares[index]
            limit = np.float32(exact_limit + 1e-6 * abs(exact_limit))
            if not _any_at_most(chunk, limit):
                continue
            for place in range(len(chunk)):
                if chunk[place] <= limit:
                    _offer(training, queries, query, first_row + start + place, nearest)


@inlined
def _any_at_most(values: Array, limit: Any) -> Any:
    """Without a branch or an early exit, so that it runs on vectors."""
    found = np.int32(0)
    for place in range(len(values)):
        found = np.int32(found | (values[place] <= limit))
    return found


@kernel
def _count_votes(training: TrainingRows, nearest: Nearest, even: Floats, by_distance: Floats) -> None:
    """By distance, rows at no distance take the whole vote."""
    k = nearest.rows.shape[1]
    for query in range(len(even)):
        distances = nearest.distances[query]
        # The places at the last distance are shared evenly among all rows at that distance.
        n_last_places = 0
        for place in range(k):
            if distances[place] == distances[-1]:
                n_last_places += 1
        tied_share = n_last_places / (n_last_places + nearest.n_tied[query])
        total_nearness = 0.0
        for place in range(k):
            row = nearest.rows[query, place]
            share = tied_share if distances[place] == distances[-1] else 1.0
            nearness = _nearness(distances, place)
            even[query, training.slot[row]] += share * training.amount[row]
            by_distance[query, training.slot[row]] += share * nearness * training.amount[row]
            total_nearness += nearness
        tied_nearness = _nearness(distances, k - 1)
        for slot in range(even.shape[1]):
            tied = nearest.tied_votes[query, slot]
            even[query, slot] = (even[query, slot] + tied_share * tied) / k
            by_distance[query, slot] = (by_distance[query, slot] + tied_share * tied_nearness * tied) / total_nearness


@inlined
def _nearness(squared_distances: Floats, place: int) -> float:
    """The inverse of the distance, relative to the nearest row's."""
    return math.sqrt(squared_distances[0] / squared_distances[place]) if squared_distances[place] else 1.0
