"""`export_python`: a tree or forest as source that needs only the standard library."""

import builtins
import keyword
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from boxwood.data.schema import TEMPORAL
from boxwood.exports.deployable import TIE_SCALE, Deployable, blend_shares, deployable, written_sum
from boxwood.tree.predicates import Among, Cascade, Subject, Test, cascade_of, tests_at
from boxwood.tree.structure import Tree

_READERS = {
    "_number": '''
def _number(value):
    """A missing value becomes NaN."""
    if str(value) in ("None", "<NA>", "NaT"):
        return float("nan")
    return float({"true": 1, "false": 0}.get(str(value).lower(), value))
''',
    "_moment": '''
def _moment(value):
    """Microseconds since 1970. A time without a zone is in UTC."""
    if str(value) in ("None", "<NA>", "NaT", "nan"):
        return float("nan")
    moment = datetime.datetime.fromisoformat(str(value))
    moment = moment if moment.tzinfo else moment.replace(tzinfo=datetime.timezone.utc)
    return (moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)) // datetime.timedelta(microseconds=1)
''',
    "_category": '''
def _category(value, known):
    """A missing or unknown one becomes None."""
    return value if value in known else None
''',
}


def export_python(model: Any) -> str:
    """Source that defines `predict(row)` over a dict by column name and, for a classifier, `predict_proba(row)`."""
    found = deployable(model, "Python")
    writer = _Writer(found)
    readers = {
        name: source
        for name, source in _READERS.items()
        if any(read.startswith(name) for read in writer.reads.values())
    }
    heading = '"""A Boxwood model. A row is a dict by column name, with None for a missing value."""\n'
    return "\n".join([heading + "\nimport datetime\n" * ("_moment" in readers), *readers.values(), *writer.lines(), ""])


def _literal(value: Any) -> str:
    return repr(value) if not isinstance(value, float) or math.isfinite(value) else f'float("{value}")'


def _variable(name: Any, column: int) -> str:
    text = str(name)
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", text) and not re.fullmatch(r"row|column_\d+", text)
    return text if is_plain and not keyword.iskeyword(text) and not hasattr(builtins, text) else f"column_{column}"


class _Writer:
    def __init__(self, model: Deployable) -> None:
        self.model, schema = model, model.schema
        self.names = {column: _variable(schema.name(column), column) for column in model.used_columns.tolist()}
        self.reads = {}
        for column in self.names:
            about, cell = schema.column(column), f"row[{_literal(schema.name(column))}]"
            reader = "_moment" if about.kind in TEMPORAL else "_number"
            self.reads[column] = (
                f"_category({cell}, {self._set(column, range(len(about.levels)))})"
                if about.levels
                else f"{reader}({cell})"
            )

    def lines(self) -> Iterator[str]:
        model, arguments = self.model, ", ".join(self.names.values())
        reading = [f"    {name} = {self.reads[column]}" for column, name in self.names.items()]
        if model.is_plain_tree:
            [tree] = model.trees
            answers = tree.decisions[:, 0] if model.labels else model.values(tree)[:, 0]
            shown = [model.labels[at] for at in answers] if model.labels else answers.tolist()
            yield from ["", "def predict(row):", *reading]
            yield from self._cascade(cascade_of(tree, answers), lambda node: _literal(shown[node]), "    ")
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
        yield f"    _labels = [{', '.join(map(_literal, model.labels))}]"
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
        shares, ends = blend_shares(tree), []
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
        return "{" + ", ".join(_literal(levels[code]) for code in sorted(codes)) + "}" if codes else "()"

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
        above, up_to = test.above, _literal(math.inf if test.up_to is None else test.up_to)
        inside = f"{operand} <= {up_to}"
        if above is not None:
            inside = f"{operand} > {above!r}" if test.up_to is None else f"{above!r} < {inside}"
        return f"{inside} or {self._is_missing(test.subject)}" if test.missing else inside
