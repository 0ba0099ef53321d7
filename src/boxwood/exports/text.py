"""`export_text`: a tree as an indented outline."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.errors import BoxwoodError, counted
from boxwood.estimators.base import TreeModel, fitted_tree
from boxwood.exports.wording import describe, number, p_value, printable
from boxwood.tree.conditions import Branch, InSet, branches
from boxwood.tree.structure import STAY, Tree, entries_of

MOST_CLASSES_SHOWN = 6


def export_text(
    model: TreeModel,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = None,
    node_ids: bool = False,
) -> str:
    """The tree in plain words, with each leaf's prediction and its true counts from training.

    `feature_names` and `class_names` replace the model's own. Below `max_depth`, branches are summed up.
    `node_ids` shows the numbers that `collapse` and `force_split` take; the root's is 0.
    """
    tree, schema = fitted_tree(model), model.schema_
    if feature_names is not None:
        _check_count(feature_names, schema.width, "feature_names")
        schema = replace(schema, names=tuple(feature_names))
    figures = _ClassFigures(model, class_names) if tree.is_classifier else _AmountFigures(model)
    subject = ", ".join(map(printable, schema.targets or ())) or "All rows"
    lines = [
        f"{subject}: {figures.overview()}{_test(tree, 0)}" if tree.n_children[0] else f"{subject} {figures.verdict(0)}"
    ]
    unsaid: set[str] = set()

    def below(node: int, indent: str) -> list[tuple[Branch, str, str, bool]]:
        found = branches(tree, node)
        rows = [tree.n_node_samples[branch.child] for branch in found]
        taker = int(tree.missing_child[node])
        # Where training had no missing values, saying so at every node would bury the tree.
        is_evident = taker != STAY and rows[taker] == max(rows) and rows.count(rows[taker]) == 1
        say_missing = not is_evident or bool(tree.saw_missing[node])
        if tree.blends_missing:
            say_missing = False
            unsaid.add("A missing or unseen value goes down every branch, in proportion to their rows.")
            if isinstance(found[0].condition, InSet):
                unsaid.add("A known category that no branch names gets the prediction of the node that asks.")
        elif taker == STAY:
            unsaid.add(
                "A missing value or new category that no branch names gets the prediction of the node that asks."
            )
        elif not say_missing:
            unsaid.add("Where no branch says otherwise, a missing value follows the branch with more rows.")
        if taker != STAY and not tree.blends_missing and isinstance(found[0].condition, InSet):
            unsaid.add("A category that no branch names goes the way of a missing value.")
        return [
            (branch, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  "), say_missing)
            for branch in reversed(found)
            for is_last in [branch is found[-1]]
        ]

    pending = below(0, "") if tree.n_children[0] else []
    while pending:
        branch, lead, indent, say_missing = pending.pop()
        node, condition = branch.child, f"[{branch.child}] " * node_ids + describe(branch, schema, say_missing)
        if not tree.n_children[node]:
            lines.append(f"{lead}{condition} {figures.verdict(node)}")
        elif max_depth is not None and tree.depth[node] >= max_depth:
            lines.append(f"{lead}{condition} … {figures.verdict(node)}, split further")
        else:
            lines.append(f"{lead}{condition} ({_rows(tree, node)}){_test(tree, node)}")
            pending += below(node, indent)
    return "\n".join(lines + [""] * bool(unsaid) + sorted(unsaid, reverse=True)) + "\n"


def verdicts_of(model: Any) -> Callable[[int], str]:
    """A node's prediction and the training rows behind it, in words."""
    return (_ClassFigures(model, None) if model.tree_.is_classifier else _AmountFigures(model)).verdict


def _amount(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")


def _rows(tree: Tree, node: int) -> str:
    """Where rows are divided among branches, parts of rows count."""
    count = _amount(tree.sample_weight[node] if tree.blends_missing else tree.n_node_samples[node])
    return f"{count} row{'s' * (count != '1')}"


def _test(tree: Tree, node: int) -> str:
    if not len(tree.tests.node):
        return ""
    _, [statistic], [dof], [residual_dof], [log_p] = entries_of(tree.tests, node)
    name = f"F({dof:.0f}, {_amount(residual_dof)})" if residual_dof else f"χ²({dof:.0f})"
    return (
        f" [{name} = {statistic:,.1f}, p = {p_value(log_p)}]"
        if statistic < 1e9
        else f" [{name} = {statistic:.2g}, p = {p_value(log_p)}]"
    )


def _check_count(names: Sequence[Any], expected: int, what: str) -> None:
    if len(names) != expected:
        raise BoxwoodError(f"{what} must have {counted(expected, 'name')}, but has {len(names)}.")


def percent(share: float) -> str:
    """Never 0% or 100% unless it is so."""
    text = f"{100 * share:.1f}".removesuffix(".0")
    return {"0": "<0.1%" if share > 0 else "0%", "100": ">99.9%" if share < 1 else "100%"}.get(text, f"{text}%")


class _ClassFigures:
    def __init__(self, model: Any, class_names: Sequence[str] | None) -> None:
        self.tree = tree = model.tree_
        classes = model.classes_by_output()
        if class_names is not None:
            _check_count(class_names, tree.max_n_classes, "class_names")
            classes = [class_names] * tree.n_outputs
        self.names = [[printable(label) for label in known] for known in classes]
        if tree.blends_missing:
            self.is_weighted = not np.isclose(tree.sample_weight[0], tree.n_node_samples[0])
        else:
            self.is_weighted = not np.array_equal(tree.sample_weight, tree.n_node_samples)
        self.shares = tree.totals / tree.totals.sum(axis=2, keepdims=True)

    def overview(self) -> str:
        parts = []
        for names, shares in zip(self.names, self.shares[0], strict=True):
            shown = sorted(np.argsort(-shares[: len(names)], kind="stable")[:MOST_CLASSES_SHOWN])
            more = [f"{len(names) - len(shown):,} more"] * (len(names) > len(shown))
            parts.append(", ".join([f"{names[label]} ({percent(shares[label])})" for label in shown] + more))
        return f"{'; '.join(parts)}{' by weight' * self.is_weighted} in {counted(self.tree.n_node_samples[0], 'row')}"

    def verdict(self, node: int) -> str:
        chosen, rows = self.tree.all_decisions[node], _rows(self.tree, node)
        labels = ", ".join(names[label] for names, label in zip(self.names, chosen, strict=True))
        rates = ", ".join(percent(self.shares[node, output, label]) for output, label in enumerate(chosen))
        if self.is_weighted or len(chosen) > 1:
            return f"→ {labels} ({rates}{' by weight' * self.is_weighted} of {rows})"
        return f"→ {labels} ({rates}: {_amount(self.tree.totals[node, 0, chosen[0]])} of {rows})"


class _AmountFigures:
    def __init__(self, model: Any) -> None:
        self.tree = model.tree_
        self.values = self.tree.value[:, :, 0]
        # Enough digits to tell the leaves apart, also when they share a large offset.
        self.spreads = self.values.max(axis=0) / 2 - self.values.min(axis=0) / 2

    def amounts(self, node: int) -> str:
        texts = []
        for value, spread in zip(self.values[node].tolist(), self.spreads.tolist(), strict=True):
            digits = 15
            if spread and value:
                magnitude = math.floor(math.log10(abs(value)))
                digits = min(15, max(4 + max(0, magnitude - math.floor(math.log10(spread))), magnitude + 1))
            texts.append(number(float(f"{value:.{digits}g}")))
        return ", ".join(texts)

    def overview(self) -> str:
        return f"{self.amounts(0)} overall, in {counted(self.tree.n_node_samples[0], 'row')}"

    def verdict(self, node: int) -> str:
        return f"→ {self.amounts(node)} ({counted(self.tree.n_node_samples[node], 'row')})"
