"""C4.5's answer for a row with missing values, as one SQL expression.

A node's value is the sum over its children of the child's value times the part of the row that goes there: 1 or 0 if
the tested value is known, and the child's share of the training weight if it is missing. Each node is written once.
"""

from collections import defaultdict

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import Deployable, blend_shares
from boxwood.exports.sql_conditions import Conditions
from boxwood.exports.sql_dialects import double, in_pairs
from boxwood.runtime.arrays import Floats
from boxwood.tree.predicates import Among, Subject, Test, Within, tests_at

MAX_DEPTH = 200
# SQLite's parser has room for few nested brackets. Above a subtree this high, products are multiplied out instead.
MAX_NESTED_HEIGHT = 24
SUM = "({} + {})"


class Blend:
    """Of a tree that has a split."""

    def __init__(self, model: Deployable, conditions: Conditions) -> None:
        [tree] = model.trees
        if tree.max_depth > MAX_DEPTH:
            raise BoxwoodError(
                f"SQL can blend missing values in a tree up to {MAX_DEPTH} levels deep, not {tree.max_depth}."
            )
        self.conditions = conditions
        self.shares = blend_shares(tree)
        # For each split, the test of each child, and the split's own if a known category has no child.
        self.tests: dict[int, dict[int, Test]] = {}
        self.subjects: dict[int, Subject] = {}
        self.heights = [0] * tree.node_count
        for node in np.flatnonzero(tree.n_children)[::-1].tolist():
            tests = {target: model.resolved(test) for target, test in tests_at(tree, node)}
            staying = tests.pop(node, None)
            self.heights[node] = 1 + max(self.heights[child] for child in tests)
            self.subjects[node] = next(iter(tests.values())).subject
            if isinstance(staying, Among) and staying.missing:
                known = frozenset(range(len(model.schema.column(staying.subject).levels)))
                if childless := known - staying.codes:
                    tests[node] = Among(staying.subject, childless, missing=False)
            self.tests[node] = tests

    def any_missing(self) -> str:
        """The condition under which a row may need blending."""
        subjects = dict.fromkeys(reversed(self.subjects.values()))
        return in_pairs([self.conditions.is_missing(subject) for subject in subjects], "({} OR {})")

    def value(self, values: Floats) -> str:
        """`values` has a number for each node."""
        return in_pairs(self._terms(0, values.tolist()) or ["0"], SUM)

    def _terms(self, node: int, values: list[float]) -> list[str]:
        """Expressions that add up to the split's value. Those that are always 0 are left out."""
        tests = self.tests[node]
        splits = [target for target in tests if target != node and target in self.tests]
        terms = []
        # The highest subtree comes first, where a parser has nothing else pending.
        for child in sorted(splits, key=self.heights.__getitem__, reverse=True):
            below = self._terms(child, values)
            if below and self.heights[child] <= MAX_NESTED_HEIGHT:
                below = [in_pairs(below, SUM)]
            part = self._case(node, {child: 1.0})
            terms += [f"{term} * {part}" for term in below]
        ends = {target: values[target] for target in tests if target not in splits and values[target]}
        if ends:
            terms.append(self._case(node, ends))
        return terms

    def _case(self, node: int, amounts: dict[int, float]) -> str:
        """The sum, over some targets of a split, of an amount times the part of the row that goes to the target."""
        blended = sum(self.shares[target] * amount for target, amount in amounts.items() if target != node)
        tests = self.tests[node]
        # Known values that pass no earlier WHEN get this. Of thresholds, the last is the costliest to write.
        last = next(reversed(tests))
        otherwise = amounts.get(last, 0.0) if isinstance(tests[last], Within) else 0.0
        tests_by_amount: defaultdict[float, list[Test]] = defaultdict(list)
        for target, test in tests.items():
            amount = amounts.get(target, 0.0)
            if amount != otherwise:
                tests_by_amount[amount].append(test)
        steps = [
            (self.conditions.holds(test), amount) for amount, some in tests_by_amount.items() for test in _merged(some)
        ]
        steps.append((self.conditions.is_known(self.subjects[node]), otherwise))
        whens = " ".join(f"WHEN {condition} THEN {double(amount)}" for condition, amount in steps)
        return f"\n  CASE {whens} ELSE {double(blended)} END"


def _merged(tests: list[Test]) -> list[Test]:
    """Lists of categories become one list."""
    lists = [test for test in tests if isinstance(test, Among) and not test.missing]
    if len(lists) < len(tests):
        return tests
    return [Among(lists[0].subject, frozenset().union(*(test.codes for test in lists)), missing=False)]
