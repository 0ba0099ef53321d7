"""A node's prediction and its true counts from training, in words."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.data.dialect import PERCENT_SIGN
from boxwood.data.schema import Column, ColumnKind, Schema
from boxwood.errors import BoxwoodError, counted
from boxwood.exports.wording import describe_cell, p_value, percent, printable
from boxwood.tree.structure import Tree, entries_of

MOST_CLASSES_SHOWN = 6


def _amount(count: float) -> str:
    return f"{count:,.1f}".removesuffix(".0")


class Figures(ABC):
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @abstractmethod
    def overview(self) -> str:
        """Of all training rows."""

    @abstractmethod
    def outcome(self, node: int) -> str: ...

    def evidence(self, node: int) -> str:
        return self.rows(node)

    def verdict(self, node: int) -> str:
        return f"→ {self.outcome(node)} ({self.evidence(node)})"

    def rows(self, node: int) -> str:
        """Where rows are divided among branches, parts of rows count."""
        count = _amount((self.tree.sample_weight if self.tree.blends_missing else self.tree.n_node_samples)[node])
        return f"{count} row{'s' * (count != '1')}"

    def test(self, node: int) -> str:
        """CHAID's, if the node has one."""
        for _, statistic, dof, residual_dof, log_p in zip(*entries_of(self.tree.tests, node), strict=True):
            name = f"F({dof:.0f}, {_amount(residual_dof)})" if residual_dof else f"χ²({dof:.0f})"
            return f"{name} = {statistic:{',.1f' if statistic < 1e9 else '.2g'}}, p = {p_value(log_p)}"
        return ""


def figures_of(model: Any, class_names: Sequence[str] | None = None) -> Figures:
    tree = model.tree_
    if not tree.is_classifier:
        return AmountFigures(tree, model.schema_)
    if class_names is not None:
        _check_count(class_names, tree.max_n_classes, "class_names")
    return ClassFigures(tree, model.classes_by_output() if class_names is None else [class_names] * tree.n_outputs)


def named_schema(model: Any, feature_names: Sequence[str] | None) -> Schema:
    schema: Schema = model.schema_
    if feature_names is None:
        return schema
    _check_count(feature_names, schema.width, "feature_names")
    return replace(schema, names=tuple(feature_names))


def _check_count(names: Sequence[Any], expected: int, what: str) -> None:
    if len(names) != expected:
        raise BoxwoodError(f"{what} must have {counted(expected, 'name')}, but has {len(names)}.")


class ClassFigures(Figures):
    def __init__(self, tree: Tree, classes: Sequence[Any]) -> None:
        super().__init__(tree)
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

    def outcome(self, node: int) -> str:
        return ", ".join(names[label] for names, label in zip(self.names, self.tree.all_decisions[node], strict=True))

    def evidence(self, node: int) -> str:
        chosen = self.tree.all_decisions[node]
        rates = ", ".join(percent(self.shares[node, output, label]) for output, label in enumerate(chosen))
        if self.is_weighted or len(chosen) > 1:
            return f"{rates}{' by weight' * self.is_weighted} of {self.rows(node)}"
        return f"{rates}: {_amount(self.tree.totals[node, 0, chosen[0]])} of {self.rows(node)}"


class AmountFigures(Figures):
    def __init__(self, tree: Tree, schema: Schema) -> None:
        super().__init__(tree)
        units = {schema.dialect.notation(name).unit for name in schema.targets or ()}
        is_percent = units == {PERCENT_SIGN} and not schema.percent_points
        self.column = Column(ColumnKind.PERCENT if is_percent else ColumnKind.NUMBER)
        self.values = self.tree.value[:, :, 0]
        # Enough digits to tell the leaves apart, also when they share a large offset.
        self.spreads = self.values.max(axis=0) / 2 - self.values.min(axis=0) / 2

    def outcome(self, node: int) -> str:
        texts = []
        for value, spread in zip(self.values[node].tolist(), self.spreads.tolist(), strict=True):
            if abs(value) < 1e-13 * min(spread, math.sqrt(max(self.tree.impurity[node], 0))):
                value = 0.0  # what rounding left of a mean of 0
            digits = 15
            if spread and value:
                magnitude = math.floor(math.log10(abs(value)))
                digits = min(15, max(4 + max(0, magnitude - math.floor(math.log10(spread))), magnitude + 1))
            texts.append(describe_cell(float(f"{value:.{digits}g}"), self.column))
        return ", ".join(texts)

    def overview(self) -> str:
        return f"{self.outcome(0)} overall, in {counted(self.tree.n_node_samples[0], 'row')}"
