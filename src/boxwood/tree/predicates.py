"""Plain tests on a row, which rules and every export share. Each says what a missing value does.

A category that the model does not know counts as missing.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.tree.conditions import InSet, Term, branches
from boxwood.tree.structure import STAY, Tree

Subject: TypeAlias = int | tuple[Term, ...]


ALL_ROWS = slice(None)


def values_of(subject: Subject, table: Array, rows: Ints | slice = ALL_ROWS) -> Floats:
    """With the very arithmetic that routes rows. `table` is encoded, and has all columns."""
    if isinstance(subject, int):
        return np.asarray(table[rows, subject], np.float64)
    total: Floats = np.zeros(())
    with np.errstate(over="ignore", invalid="ignore"):
        for term in subject:
            product: Any = term.coefficient
            for column, origin in zip(term.columns, term.origins, strict=True):
                product = product * (values_of(column, table, rows) - origin)
            total = total + product
    return total


@dataclass(frozen=True)
class Within:
    """above < subject <= up_to, where None sets no limit; or, with `missing`, no value."""

    subject: Subject
    above: float | None
    up_to: float | None
    missing: bool

    @property
    def is_only_missing(self) -> bool:
        return self.above is not None and self.above >= (math.inf if self.up_to is None else self.up_to)

    def admits(self, values: Any) -> Flags:
        inside = values <= (math.inf if self.up_to is None else self.up_to)
        return np.where(
            np.isnan(values), self.missing, inside if self.above is None else inside & (values > self.above)
        )

    def holds(self, table: Array, rows: Ints | slice = ALL_ROWS) -> Flags:
        return self.admits(values_of(self.subject, table, rows))

    def joined(self, other: "Within") -> "Within":
        above = max((limit for limit in (self.above, other.above) if limit is not None), default=None)
        up_to = min((limit for limit in (self.up_to, other.up_to) if limit is not None), default=None)
        return Within(self.subject, above, up_to, self.missing and other.missing)


@dataclass(frozen=True)
class Among:
    """The column is one of these categories; or, with `missing`, anything else, a missing value included."""

    subject: int
    codes: frozenset[int]
    missing: bool

    def holds(self, table: Array, rows: Ints | slice = ALL_ROWS) -> Flags:
        return np.asarray(np.isin(table[rows, self.subject], list(self.codes)) != self.missing)

    def joined(self, other: "Among") -> "Among":
        if self.missing == other.missing:
            return replace(self, codes=self.codes | other.codes if self.missing else self.codes & other.codes)
        listed, barred = (other, self) if self.missing else (self, other)
        return replace(listed, codes=listed.codes - barred.codes)


Test: TypeAlias = Within | Among


def columns_in(subject: Subject) -> list[int]:
    return [subject] if isinstance(subject, int) else sorted({column for term in subject for column in term.columns})


def as_categories(test: Within, n_levels: int) -> Among:
    """For a column whose categories are in an order."""
    assert isinstance(test.subject, int)
    inside = test.admits(np.arange(n_levels))
    return Among(test.subject, frozenset(np.flatnonzero(inside != test.missing).tolist()), test.missing)


def tests_at(tree: Tree, node: int) -> list[tuple[int, Test]]:
    """Each child with its test, and then the node itself if rows can stay there. A row passes exactly one.

    A tree that blends missing values leaves those to the caller: they pass no child's test.
    """
    found = branches(tree, node)
    can_stay = tree.missing_child[node] == STAY
    if not isinstance(found[0].condition, InSet):
        tests: list[tuple[int, Test]] = []
        for branch in found:
            limits = branch.condition
            assert not isinstance(limits, InSet)
            up_to = None if limits.up_to == math.inf else limits.up_to
            tests.append((branch.child, Within(limits.subject, limits.above, up_to, branch.takes_others)))
        if can_stay:
            tests.append((node, Within(tests[0][1].subject, above=math.inf, up_to=None, missing=True)))
        return tests
    column = found[0].condition.column
    sets = [frozenset(branch.condition.codes) for branch in found if isinstance(branch.condition, InSet)]
    listed = frozenset().union(*sets)
    tests = [
        (branch.child, Among(column, listed - codes if branch.takes_others else codes, branch.takes_others))
        for branch, codes in zip(found, sets, strict=True)
    ]
    if can_stay or tree.blends_missing:
        tests.append((node, Among(column, codes=listed, missing=True)))
    return tests


def paths_to_leaves(tree: Tree) -> dict[int, tuple[Test, ...]]:
    """In reading order, with the tests on one column or formula joined."""
    paths: dict[int, tuple[Test, ...]] = {}
    pending: list[tuple[int, dict[tuple[type, Subject], Test]]] = [(0, {})]
    while pending:
        node, tests = pending.pop()
        if not tree.n_children[node]:
            paths[node] = tuple(tests.values())
            continue
        for child, test in reversed(tests_at(tree, node)[: tree.n_children[node]]):
            key = type(test), test.subject
            pending.append((child, {**tests, key: tests[key].joined(test) if key in tests else test}))  # type: ignore[arg-type]
    return paths


class Cascade(NamedTuple):
    """The first step whose test passes decides; if none does, the row ends at `node`."""

    steps: list[tuple[Test, "Cascade"]]
    node: int

    @property
    def nesting(self) -> int:
        return max((inner.nesting + 1 for _, inner in self.steps), default=0)


def cascade_of(tree: Tree, answers: Array) -> Cascade:
    """For a tree that does not blend. A subtree whose `answers` (one per node) are all the same is one end.

    The branch with the most leaves carries on in its parent's list, so nesting is at most log₂(leaves) deep.
    """
    sizes, ends = _sizes_and_ends(tree, answers.tolist())

    def build(node: int) -> Cascade:
        steps = []
        while sizes[node] > 1:
            tests = dict(tests_at(tree, node))
            heaviest = max(reversed([child for child in tests if child != node]), key=sizes.__getitem__)
            del tests[heaviest]
            steps += [(test, Cascade([], node) if child == node else build(child)) for child, test in tests.items()]
            node = heaviest
        return Cascade(steps, ends[node])

    return build(0)


def _sizes_and_ends(tree: Tree, answers: list[Any]) -> tuple[list[int], list[int]]:
    """Per node, how many ends it needs; and, if that is one, a node that has its answer."""
    sizes = [1] * tree.node_count
    ends = list(range(tree.node_count))
    first_child = tree.first_child.tolist()
    n_children = tree.n_children.tolist()
    can_stay = (tree.missing_child == STAY).tolist()
    for node in np.flatnonzero(tree.n_children)[::-1].tolist():
        parts = list(range(first_child[node], first_child[node] + n_children[node]))
        if can_stay[node]:
            parts.append(node)
        if all(sizes[part] == 1 and answers[ends[part]] == answers[ends[parts[0]]] for part in parts):
            ends[node] = ends[parts[0]]
        else:
            sizes[node] = sum(sizes[part] for part in parts)
    return sizes, ends
