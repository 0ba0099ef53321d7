"""`export_python`: a tree or forest as source that needs only the standard library."""

import builtins
import keyword
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from boxwood.exports.deployable import TIE_SCALE, Deployable, blend_shares, deployable, written_sum
from boxwood.exports.python_readers import Readers, literal
from boxwood.tree.predicates import Among, Cascade, Subject, Test, cascade_of, tests_at
from boxwood.tree.structure import Tree


def export_python(model: Any) -> str:
    """Source that defines `predict(row)` over a dict by column name and, for a classifier, `predict_proba(row)`."""
    found = deployable(model, "Python")
    writer = _PythonWriter(found)
    heading = '"""A Boxwood model. A row is a dict by column name, with None for a missing value."""\n'
    return "\n".join([heading, *writer.readers.source(), *writer.lines(), ""])


def _variable(name: Any, column: int) -> str:
    text = str(name)
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text) and not re.fullmatch(r"row|column_\d+", text)
    return text if is_plain and not keyword.iskeyword(text) and not hasattr(builtins, text) else f"column_{column}"


class _PythonWriter:
    def __init__(self, model: Deployable) -> None:
        self.model = model
        schema = model.schema
        self.names = {column: _variable(schema.name(column), column) for column in model.used_columns.tolist()}
        self.readers = Readers(schema)
        self.reads = {at: self.readers.call(at, f"row[{literal(schema.name(at))}]") for at in self.names}

    def lines(self) -> Iterator[str]:
        model = self.model
        arguments = ", ".join(self.names.values())
        reading = [f"    {name} = {self.reads[column]}" for column, name in self.names.items()]
        if model.is_plain_tree:
            [tree] = model.trees
            answers = tree.decisions[:, 0] if model.labels else model.values(tree)[:, 0]
            shown = [model.labels[at] for at in answers] if model.labels else answers.tolist()
            yield from ["", "def predict(row):", *reading]
            yield from self._cascade(cascade_of(tree, answers), lambda node: literal(shown[node]), "    ")
            if not model.labels:
                return
            yield ""
        for number, tree in enumerate(model.trees):
            yield from ["", f"def _tree_{number}({arguments}):", *self._tree(tree), ""]
        calls = ", ".join(f"_tree_{number}" for number in range(len(model.trees)))
        yield from ["", f"def {'predict_proba' if model.labels else 'predict'}(row):", *reading]
        yield f"    _answers = [_tree({arguments}) for _tree in [{calls}]]"
        if not model.labels:
            yield "    return sum(_answer[0] / len(_answers) for _answer in _answers)"
            return
        yield f"    _labels = [{', '.join(map(literal, model.labels))}]"
        yield "    return {_label: sum(_shares) / len(_answers) for _label, _shares in zip(_labels, zip(*_answers))}"
        if not model.is_plain_tree:
            yield from ["", "", "def predict(row):", "    shares = predict_proba(row)"]
            yield f"    merits = {model.merits.T.tolist()}  # of each decision, by true class"
            yield "    scores = [sum(merit * share for merit, share in zip(own, shares.values())) for own in merits]"
            yield f"    scores = [round(score * {TIE_SCALE:g}) for score in scores]  # the first of equals wins"
            yield "    return list(shares)[scores.index(max(scores))]"

    def _tree(self, tree: Tree) -> Iterator[str]:
        values = self.model.values(tree)
        if not tree.blends_missing:
            yield from self._cascade(cascade_of(tree, values), lambda node: repr(values[node].tolist()), "    ")
            return
        shares = blend_shares(tree)
        ends = []
        yield "    _part_0 = 1.0  # a row with a missing value goes down every branch in part"
        for node in range(tree.node_count):
            if not tree.n_children[node]:
                ends.append(f"(_part_{node}, {values[node].tolist()})")
            for child, test in tests_at(tree, node) if tree.n_children[node] else ():
                name, share = (f"_stay_{node}", 0.0) if child == node else (f"_part_{child}", shares[child])
                factor = f"{share!r} if {self._is_missing(test.subject)} else {self._test(test)}"
                yield f"    {name} = _part_{node} * ({factor})"
                ends += [f"({name}, {values[node].tolist()})"] * (child == node)
        yield from ["    _ends = [", *(f"        {end}," for end in ends), "    ]"]
        yield f"    return [sum(_part * _value[_at] for _part, _value in _ends) for _at in range({values.shape[1]})]"

    def _cascade(self, cascade: Cascade, answer: Callable[[int], str], indent: str) -> Iterator[str]:
        for test, below in cascade.steps:
            yield f"{indent}if {self._test(test)}:"
            yield from self._cascade(below, answer, indent + "    ")
        yield f"{indent}return {answer(cascade.node)}"

    def _set(self, column: int, codes: Any) -> str:
        levels = self.model.schema.column(column).levels
        return "{" + ", ".join(literal(levels[code]) for code in sorted(codes)) + "}" if codes else "()"

    def _operand(self, subject: Subject) -> str:
        return self.names[subject] if isinstance(subject, int) else written_sum(subject, self._operand, repr)

    def _is_missing(self, subject: Subject) -> str:
        operand = self._operand(subject)
        is_category = isinstance(subject, int) and self.model.schema.column(subject).levels
        return f"{operand} is None" if is_category else f"{operand} != {operand}"

    def _test(self, test: Test) -> str:
        test = self.model.resolved(test)
        operand = self._operand(test.subject)
        if isinstance(test, Among):
            return f"{operand} {'not in' if test.missing else 'in'} {self._set(test.subject, test.codes)}"
        if test.is_only_missing:
            return self._is_missing(test.subject) if test.missing else "False"
        above = test.above
        up_to = literal(math.inf if test.up_to is None else test.up_to)
        inside = f"{operand} <= {up_to}"
        if above is not None:
            inside = f"{operand} > {above!r}" if test.up_to is None else f"{above!r} < {inside}"
        return f"{inside} or {self._is_missing(test.subject)}" if test.missing else inside
