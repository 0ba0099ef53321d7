"""A tree's branches as small objects in the table's own terms, for whatever reads a tree."""

import itertools
from dataclasses import dataclass
from typing import TypeAlias

from boxwood.runtime.arrays import Array
from boxwood.tree.structure import NO_COLUMN, Kind, Tree, entries_of


@dataclass(frozen=True)
class Term:
    coefficient: float
    columns: tuple[int, ...]  # one, or two to multiply
    origins: tuple[float, ...]  # what is first taken from each


@dataclass(frozen=True)
class InRange:
    """above < subject <= up_to, where None sets no limit. The subject is a column or a sum of terms."""

    subject: int | tuple[Term, ...]
    above: float | None
    up_to: float | None


@dataclass(frozen=True)
class InSet:
    column: int
    codes: tuple[int, ...]


Condition: TypeAlias = InRange | InSet


@dataclass(frozen=True)
class Branch:
    child: int
    condition: Condition
    takes_missing: bool
    takes_others: bool  # the categories that no branch of the node lists


def terms_of(*arrays: Array) -> tuple[Term, ...]:
    """From the columns of `Terms` after `node`."""
    terms = []
    for column, factor, coefficient, origin, factor_origin in zip(*(array.tolist() for array in arrays), strict=True):
        if factor == NO_COLUMN:
            terms.append(Term(coefficient=coefficient, columns=(column,), origins=(origin,)))
        else:
            terms.append(Term(coefficient=coefficient, columns=(column, factor), origins=(origin, factor_origin)))
    return tuple(terms)


def branches(tree: Tree, node: int) -> list[Branch]:
    first_child = int(tree.first_child[node])
    missing_child = int(tree.missing_child[node])
    return [
        Branch(
            child=first_child + place,
            condition=condition,
            takes_missing=place == missing_child,
            takes_others=place == missing_child and not tree.blends_missing,
        )
        for place, condition in enumerate(_conditions(tree, node))
    ]


def _conditions(tree: Tree, node: int) -> list[Condition]:
    kind = tree.kind[node]
    column = int(tree.feature[node])
    if kind == Kind.LEAF:
        return []
    if kind == Kind.CATEGORY:
        levels = entries_of(tree.levels, node)
        codes: list[list[int]] = [[] for _ in range(tree.n_children[node])]
        for code, child in zip(levels.code.tolist(), levels.child.tolist(), strict=True):
            codes[child].append(code)
        return [InSet(column, tuple(some)) for some in codes]
    subject: int | tuple[Term, ...] = column
    if kind == Kind.FORMULA:
        subject = terms_of(*entries_of(tree.terms, node)[1:])
    cuts = entries_of(tree.cuts, node).upper.tolist() if kind == Kind.INTERVALS else [float(tree.threshold[node])]
    limits = [None, *cuts] + [None] * (int(tree.n_children[node]) - len(cuts))
    # A child past the last interval has only missing values.
    return [
        InRange(subject, float("inf") if child > len(cuts) else above, up_to)
        for child, (above, up_to) in enumerate(itertools.pairwise(limits))
    ]
