"""`trace`: the working behind a tree, node by node, as a textbook shows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxwood.criteria.registry import criterion_named
from boxwood.data.sample import Sample
from boxwood.data.schema import Schema
from boxwood.errors import counted
from boxwood.estimators.base import TreeModel, fitted_tree
from boxwood.exports.wording import describe, p_value, printable
from boxwood.growers.multiway.grower import MultiwayGrower
from boxwood.growers.stumps import column_stump
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.blending import pieces_of
from boxwood.tree.conditions import InSet, branches
from boxwood.tree.structure import Tree

MOST_BRANCHES_SHOWN = 6


@dataclass(frozen=True)
class Candidate:
    """One column's best split at one node."""

    column: Any
    split: str
    scores: dict[str, float]  # the last one decides
    is_chosen: bool


@dataclass(frozen=True)
class Step:
    node: int
    path: tuple[str, ...]
    rows: float
    impurity: float
    candidates: tuple[Candidate, ...]  # best first; none at a pure leaf
    is_leaf: bool


@dataclass(frozen=True)
class Trace:
    """Prints as a worked example. `to_frame()` gives the same as a table."""

    impurity_name: str
    steps: tuple[Step, ...]

    def to_frame(self) -> Any:
        """A Polars frame with a row per node and column. A pure leaf has one row, without a column."""
        import polars as pl

        rows = []
        for step in self.steps:
            node = {"node": step.node, "path": " and ".join(step.path), "rows": step.rows, "impurity": step.impurity}
            rows += [
                {**node, "column": str(found.column), "split": found.split, **found.scores, "chosen": found.is_chosen}
                for found in step.candidates
            ] or [node]
        return pl.DataFrame(rows, infer_schema_length=None)

    def __str__(self) -> str:
        return "\n".join(self._paragraph(step) for step in self.steps)

    __repr__ = __str__

    def _paragraph(self, step: Step) -> str:
        rows = counted(int(step.rows), "row") if step.rows.is_integer() else f"{step.rows:,.1f} rows"
        where = " and ".join(step.path) or "all rows"
        title = f"Node {step.node}, {where}: {rows}, {self.impurity_name} {_figure(step.impurity)}"
        lines = [f"{title}, a leaf" if step.is_leaf else title]
        if step.candidates:
            names = list(step.candidates[0].scores)
            cells = [[" ", "column", *(name.replace("_", " ").replace("log p", "p") for name in names), "best split"]]
            for found in step.candidates:
                figures = [
                    p_value(score) if name == "log_p" else _figure(score) for name, score in found.scores.items()
                ]
                cells.append(["*" if found.is_chosen else " ", printable(found.column), *figures, found.split])
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            for mark, column, *figures, split in cells:
                numbers = "  ".join(figure.rjust(width) for figure, width in zip(figures, widths[2:], strict=False))
                lines.append(f"  {mark} {column.ljust(widths[1])}  {numbers}  {split}")
        return "\n".join(lines) + "\n"


def _figure(value: float) -> str:
    return f"{value:z.3f}" if 1e-3 <= abs(value) < 1e9 or abs(value) < 1e-15 else f"{value:.3g}"


def trace(model: TreeModel, X: Any, y: Any, sample_weight: Any = None, *, max_depth: int | None = None) -> Trace:
    """For each node, its impurity and every column's best split with its score. Give the training rows."""
    tree = fitted_tree(model)
    sample, n_rows = model.sample_for(X, y, sample_weight)
    learner: Any = model.learner(sample, n_rows, 1, reusable=True)
    learner = getattr(learner, "cart", learner)
    steps = []
    for node, path, rows, shares in _visits(tree, sample, max_depth):
        found = _candidates(learner, sample, rows, shares) if tree.impurity[node] > 0 and len(rows) > 1 else []
        candidates = tuple(
            Candidate(
                column=sample.schema.name(column),
                split=split,
                scores=scores,
                is_chosen=bool(column == tree.feature[node]),
            )
            for column, split, scores in sorted(found, key=lambda item: _sort_key(item[2]))
        )
        step = Step(
            node=node,
            path=path,
            rows=float(shares.sum()),
            impurity=float(tree.impurity[node]),
            candidates=candidates,
            is_leaf=not tree.n_children[node],
        )
        steps.append(step)
    return Trace(_impurity_name(learner, tree), tuple(steps))


def _sort_key(scores: dict[str, float]) -> float:
    name, score = list(scores.items())[-1]
    return float(np.float32(score if name == "log_p" else -score))


def _impurity_name(learner: Any, tree: Tree) -> str:
    if isinstance(learner, MultiwayGrower):
        return "entropy" if tree.is_classifier else "variance"
    return criterion_named(learner.parameters.criterion).impurity_name


def _visits(tree: Tree, sample: Sample, max_depth: int | None) -> Iterator[tuple[int, tuple[str, ...], Ints, Any]]:
    """Each node in reading order, with its path, the rows that reach it, and how much of each."""
    row, end, share = map(np.concatenate, zip(*pieces_of(tree, sample.table), strict=True))
    pending: list[tuple[int, tuple[str, ...], Any, Any]] = [(0, (), np.arange(len(row)), end)]
    while pending:
        node, path, here, ends = pending.pop()
        rows, which = np.unique(row[here], return_inverse=True)
        yield node, path, rows, np.bincount(which, share[here]).round(12)
        if max_depth is None or len(path) < max_depth:
            through = ends  # climbs from where each piece ends to the child of this node that it passed
            while (deeper := tree.depth[through] > len(path) + 1).any():
                through = np.where(deeper, tree.parent[through], through)
            for branch in reversed(branches(tree, node)):
                said = describe(branch, sample.schema, bool(tree.saw_missing[node]))
                pending.append(
                    (branch.child, (*path, said), here[through == branch.child], ends[through == branch.child])
                )


def _candidates(learner: Any, sample: Sample, rows: Ints, shares: Floats) -> list[tuple[int, str, dict[str, float]]]:
    if isinstance(learner, MultiwayGrower):
        splits = learner.column_splits(rows, shares)
        return [(split.column, _summary(split.stump, sample.schema), split.scores) for split in splits]
    schema = sample.schema
    found = []
    here = sample.select(np.isin(np.arange(len(sample.target)), rows))
    for column in range(schema.width):
        stump = column_stump(here, column, learner.parameters)
        if stump.n_children[0]:
            found.append((column, _summary(stump, schema.of_one(column)), {"gain": float(stump.gain[0])}))
    return found


def _summary(stump: Tree, schema: Schema) -> str:
    """The branches without the column's name."""
    found = branches(stump, 0)
    name = printable(schema.name(int(stump.feature[0])))
    said = [describe(branch, schema, bool(stump.saw_missing[0])) for branch in found[:MOST_BRANCHES_SHOWN]]
    prefix = f"{name} is " if isinstance(found[0].condition, InSet) else f"{name} "
    more = [f"{len(found) - len(said):,} more"] if len(found) > len(said) else []
    return " | ".join([text.removeprefix(prefix) for text in said] + more)
