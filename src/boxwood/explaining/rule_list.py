"""`rules`: a tree as if-then rules."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias, overload

import numpy as np

from boxwood.data.encoding import Encoded
from boxwood.data.schema import Schema, Value, plain_value
from boxwood.errors import BoxwoodError, counted, suggestion
from boxwood.estimators.base import fitted_tree
from boxwood.explaining.simplifying import simplified
from boxwood.exports.wording import describe_test, number, percent, printable
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.predicates import Test, paths_to_leaves
from boxwood.tree.structure import STAY, Tree

_MARKDOWN = re.compile(r"[\\`*_\[\]|~$&]|<(?![= ])")
_Figures: TypeAlias = tuple[Value, float, float | None, float | None]  # as in `Rule`, from `prediction` on
SORT_KEYS = ("support", "confidence", "lift", "rows", "prediction")


@dataclass(frozen=True)
class Rule:
    """Its figures are from true counts: sample weights count, and class weights and costs do not."""

    node: int  # the leaf; -1 for the last rule of a simplified list
    conditions: tuple[str, ...]
    rows: int
    prediction: Value
    support: float  # its share of all rows
    confidence: float | None  # the share of its rows that have the predicted class
    lift: float | None  # that, or the predicted amount, over the same for all rows
    tests: tuple[Test, ...]

    def __str__(self) -> str:
        always = "OTHERWISE" if self.node < 0 else "ALWAYS"
        condition = f"IF {' AND '.join(self.conditions)} THEN" if self.conditions else always
        figures = [counted(self.rows, "row"), f"support {percent(self.support)}"]
        figures += [] if self.confidence is None else [f"confidence {percent(self.confidence)}"]
        figures += [] if self.lift is None else [f"lift {self.lift:.2f}"]
        return f"{condition} {self.outcome}  ({', '.join(figures)})"

    @property
    def outcome(self) -> str:
        is_amount = self.confidence is None and isinstance(self.prediction, float)
        return number(float(f"{self.prediction:.10g}")) if is_amount else printable(self.prediction)


@dataclass(frozen=True, repr=False)
class Rules(Sequence[Rule]):
    """A row matches at most one rule of a tree. In a simplified list, the first match decides."""

    items: tuple[Rule, ...]
    model: Any
    notes: tuple[str, ...]
    accuracy: float | None = None  # of a simplified list, on the rows that simplified it

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> "Rules": ...
    def __getitem__(self, index: int | slice) -> "Rule | Rules":
        return replace(self, items=self.items[index]) if isinstance(index, slice) else self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.items)

    def __str__(self) -> str:
        return self._with_notes([f"{place}. {rule}" for place, rule in enumerate(self, 1)])

    def _with_notes(self, lines: list[str]) -> str:
        if self.notes:
            lines = [*lines, "", *self.notes]
        return "\n".join(lines) + "\n"

    __repr__ = to_text = __str__

    def _rearranged(self, items: Any) -> "Rules":
        if self.accuracy is not None:
            raise BoxwoodError("In a simplified list each rule depends on those before it, so they stay as they are.")
        return replace(self, items=tuple(items))

    def sort(self, by: str = "support", descending: bool = True) -> "Rules":
        if by not in SORT_KEYS:
            raise BoxwoodError(f"Rules cannot be sorted by {by!r}. {suggestion(by, SORT_KEYS)}")
        keys = [0 if key is None else key for key in (getattr(rule, by) for rule in self)]
        return self._rearranged(self[at] for at in sorted(range(len(self)), key=keys.__getitem__, reverse=descending))

    def for_class(self, label: Any) -> "Rules":
        self.model.class_number(label)
        return self._rearranged(rule for rule in self if rule.prediction == plain_value(label))

    def apply(self, X: Any) -> Ints:
        """Each row's rule, as a place in this list; -1 if it has none."""
        table = self.model.dense_table(X)
        places = np.full(len(table), -1)
        rows = np.arange(len(table))
        for place, rule in enumerate(self):
            left = rows
            for test in rule.tests:
                left = left[test.holds(table, left)]
            places[left] = place
            rows = rows[places[rows] < 0] if len(left) else rows
        return places

    def predict(self, X: Any) -> Array:
        """A row without a rule gets the model's own prediction."""
        table = Encoded(self.model.dense_table(X))
        places = self.apply(table)
        answers = self.model.predict(table)
        outcomes = np.array([rule.prediction for rule in self], answers.dtype)
        answers[places >= 0] = outcomes[places[places >= 0]]
        return answers  # type: ignore[no-any-return]

    def _records(self) -> list[dict[str, Any]]:
        return [{name: value for name, value in vars(rule).items() if name != "tests"} for rule in self]

    def to_json(self) -> str:
        return json.dumps({"rules": self._records(), "notes": self.notes}, indent=2, ensure_ascii=False)

    def to_frame(self) -> Any:
        import polars as pl

        records = [record | {"conditions": " AND ".join(record["conditions"])} for record in self._records()]
        return pl.DataFrame(records, infer_schema_length=None)

    def to_markdown(self) -> str:
        rows = [["If", "Then", "Rows", "Support", "Confidence", "Lift"], ["---"] * 2 + ["--:"] * 4]
        for rule in self:
            words = " AND ".join(rule.conditions) or "any row left", rule.outcome
            confidence = "" if rule.confidence is None else percent(rule.confidence)
            figures = (
                f"{rule.rows:,}",
                percent(rule.support),
                confidence,
                "" if rule.lift is None else f"{rule.lift:.2f}",
            )
            rows.append([*(_MARKDOWN.sub(r"\\\g<0>", text) for text in words), *figures])
        return self._with_notes([f"| {' | '.join(row)} |" for row in rows])


def rules(model: Any, X: Any = None, y: Any = None, *, simplify: bool = False) -> Rules:
    """A rule per leaf. `simplify` makes a shorter, ordered list for a classifier, and needs rows to judge it by."""
    tree = fitted_tree(model)
    labels = model.plain_labels()
    if tree.n_outputs > 1:
        raise BoxwoodError(f"A rule has one outcome, and this model has {tree.n_outputs} outputs.")
    if simplify and (not labels or X is None or y is None):
        raise BoxwoodError("To simplify rules, give a classifier, and X and y to judge them by.")
    worded = cache(lambda test: describe_test(test, model.schema_))
    if simplify:
        return _simplified_rules(model, X, y, worded)

    def figures(node: int) -> _Figures:
        if labels:
            return _class_figures(labels, tree.decisions[node, 0], tree.totals[node, 0], tree.totals[0, 0])
        amount, overall = tree.value[[node, 0], 0, 0].tolist()
        support = float(tree.sample_weight[node] / tree.sample_weight[0])
        return amount, support, None, amount / overall if overall > 0 else None

    items = tuple(
        Rule(node, tuple(map(worded, tests)), int(tree.n_node_samples[node]), *figures(node), tests)
        for node, tests in paths_to_leaves(tree).items()
    )
    return Rules(items, model, tuple(_notes(tree, model.schema_)))


def _class_figures(labels: list[Value], label: int, totals: Floats, overall: Floats) -> _Figures:
    confidence = float(totals[label] / (totals.sum() or 1))
    lift = float(confidence * overall.sum() / overall[label]) if overall[label] else None
    return labels[label], float(totals.sum() / overall.sum()), confidence, lift


def _notes(tree: Tree, schema: Schema) -> Iterator[str]:
    if tree.blends_missing:
        yield "A row that lacks a value follows every branch there, and gets a blend of their rules."
        yield "For such a row, the model's `apply` follows the heaviest branch."
    if (tree.missing_child == STAY).any() or (tree.blends_missing and len(tree.levels.node)):
        yield "A value that no rule names gets the prediction of the node that asks about it."
    if any(schema.column(column).levels for column in tree.used_columns.tolist()):
        yield "A category that training never saw counts as missing."


def _simplified_rules(model: Any, X: Any, y: Any, worded: Callable[[Test], str]) -> Rules:
    table = Encoded(model.dense_table(X))
    truth = model.sample_for(table, y, None)[0].target[:, 0]
    labels = model.plain_labels()
    kept = simplified(paths_to_leaves(model.tree_), model.tree_, table.table, truth)
    overall = np.bincount(truth, minlength=len(labels)).astype(np.float64)
    items = tuple(
        Rule(node, tuple(map(worded, tests)), int(totals.sum()), *_class_figures(labels, label, totals, overall), tests)
        for node, tests, label, totals in kept
    )
    accuracy = float(sum(totals[label] for _, _, label, totals in kept) / len(truth))
    of_tree = float(np.mean(model.predict(table) == model.classes_[truth]))
    notes = (
        "The first rule that matches decides.",
        f"On the {counted(len(truth), 'row')} that shaped it, which flatter it, this list is right for "
        f"{percent(accuracy)}. The tree is right for {percent(of_tree)}.",
    )
    return Rules(items, model, notes, accuracy)
