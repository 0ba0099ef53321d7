"""What a learner is given, and how much evidence weighted rows are.

Weights shape estimates, but rows are the evidence: a test, an interval or a penalty must not grow more confident
because rows weigh more. So those use `Sample.counts` or `Sample.evidence`, never the weights as given. The exception
is frequency weights (`are_frequencies`), which stand for repeated rows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxwood.data.schema import Schema
from boxwood.runtime.arrays import Array, Flags, Floats, Ints

MOST_REPEATS = 50  # larger whole weights are more likely a survey's population weights than counts of rows
FEWEST_CELLS_FOR_THREADS = 30_000


def regrets(costs: Floats) -> Floats:
    """Costs act as altered priors: a class weighs what misjudging it costs in all."""
    return np.asarray((costs - costs.min(axis=1, keepdims=True)).sum(axis=1))


def are_frequencies(weight: Floats) -> bool:
    """Small whole weights count repeated rows, as scikit-learn requires. Any others are only relative."""
    return bool(weight.max(initial=0) <= MOST_REPEATS and (weight % 1 == 0).all())


def effective_size(weight: Floats, repeats: Floats) -> float:
    """Kish's effective sample size, (Σ w)² / Σ w², where each weight is the total of `repeats` equal rows."""
    relative = weight / weight.max()  # so that no square overflows
    return float(relative.sum() ** 2 / (relative**2 / repeats).sum())


def _effective_size_of_shares(weight: Floats, repeats: Floats, labels: Ints) -> float:
    """The number of unweighted rows that would give the class shares as precisely (Rao and Scott 1981).

    It is below Kish's size where a rare class is heavy.
    """
    relative = weight / weight.sum()
    shares = np.bincount(labels, relative)
    squares = np.bincount(labels, relative**2 / repeats)[shares > 0]
    shares = shares[shares > 0]
    variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
    spread = float((variances / shares).sum())  # (classes − 1) / n, for n unweighted rows
    return (len(shares) - 1) / spread if len(shares) > 1 and spread > 0 else np.inf


@dataclass(frozen=True)
class Sample:
    """The rows to learn from. Every weight is positive."""

    table: Any  # a contiguous float array, or canonical CSC
    schema: Schema
    target: Array  # rows by outputs: class numbers or floats
    weight: Floats | None = None  # the sample weights; None if all are 1
    n_classes: Ints | None = None  # by output; None for regression
    class_weight: Floats | None = None  # outputs by classes
    costs: Floats | None = None  # true class by predicted class
    given_rows: Flags | None = None  # which of the user's rows these are, if not all
    is_frequency_weighted: bool | None = None  # None leaves it to `are_frequencies`

    def select(self, rows: Flags) -> "Sample":
        table = self.table[rows]
        weight = None if self.weight is None else self.weight[rows]
        table = np.ascontiguousarray(table) if isinstance(table, np.ndarray) else table.sorted_indices()
        # A part's weights mean what the whole's do, even if they all happen to be small and whole.
        meaning = None if weight is None else self.has_frequencies()
        return replace(
            self, table=table, target=self.target[rows], weight=weight, given_rows=rows, is_frequency_weighted=meaning
        )

    def is_worth_threads(self, relative_work: int = 1) -> bool:
        """`relative_work` is the criterion's."""
        return bool(self.table.size * relative_work >= FEWEST_CELLS_FOR_THREADS)

    def emphasis(self) -> Floats | None:
        """What class weights and costs multiply a row's weight by, as outputs by classes. None without either."""
        if self.costs is None:
            return self.class_weight
        return regrets(self.costs) * (np.ones((1, 1)) if self.class_weight is None else self.class_weight)

    def growth_weight(self) -> Floats | None:
        """The weights that trees are grown with: the sample weights times the `emphasis`. None if all are 1."""
        emphasis = self.emphasis()
        if emphasis is None:
            return self.weight
        weight: Floats = emphasis[np.arange(len(emphasis)), self.target].prod(axis=1)
        return weight if self.weight is None else weight * self.weight

    def weights(self) -> Floats:
        return np.ones(len(self.target)) if self.weight is None else self.weight

    def has_frequencies(self) -> bool:
        """Whether each sample weight is a number of rows. Without weights, each is 1."""
        if self.is_frequency_weighted is not None:
            return self.is_frequency_weighted
        return self.weight is None or are_frequencies(self.weight)

    def is_reweighted(self) -> bool:
        """Whether the growth weights are anything but numbers of rows."""
        return self.emphasis() is not None or not self.has_frequencies()

    def repeats(self) -> Floats:
        """How many observed rows each row stands for."""
        return self.weights() if self.has_frequencies() else np.ones(len(self.target))

    def rows_per_weight(self) -> float:
        """Observed rows per unit of sample weight. For sizing a draw; a test needs `effective_rows`."""
        return 1.0 if self.has_frequencies() else float(1 / self.weights().mean())

    def effective_rows(self) -> float:
        """The effective sample size under the sample weights, without class weights and costs."""
        return self._effective_size(self.weights())

    def counts(self) -> Floats:
        """The growth weights, scaled to add up to their effective sample size. For penalties and priors."""
        weight = self.growth_weight()
        if weight is None or not weight.any():
            weight = self.weights()
        return weight * float(self._effective_size(weight) / weight.sum())

    def evidence(self) -> Floats:
        """Weights for testing whether a column and the target are related.

        Reweighting whole classes cannot relate the two, so class weights and costs play no part, and
        each class's sample weights are scaled to add up to that class's effective sample size.
        """
        weight = self.weights()
        if self.has_frequencies():
            return weight
        labels = np.zeros(len(weight), np.intp) if self.n_classes is None else self.target[:, 0]
        relative = weight / weight.max()
        relative = relative / np.bincount(labels, relative)[labels]
        return np.asarray(relative / np.bincount(labels, relative**2)[labels])

    def _effective_size(self, weight: Floats) -> float:
        repeats = self.repeats()
        if np.array_equal(weight, repeats):
            return float(weight.sum())
        size = effective_size(weight, repeats)
        if self.n_classes is None or len(self.n_classes) > 1:
            return size
        of_shares = _effective_size_of_shares(weight, repeats, self.target[:, 0])
        return size if of_shares > size * (1 - 1e-9) else of_shares  # equal weights must give exactly the rows

    def decision_rules(self) -> dict[str, Any]:
        """The arguments of `Tree` that turn class totals into predictions."""
        return {"class_weight": None if self.class_weight is None else self.class_weight.ravel(), "costs": self.costs}
