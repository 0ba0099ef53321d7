"""Building an ONNX graph: its inputs, and for any node of a tree, what it compares and which branch it takes."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from boxwood.data.columns import missing_codes_of
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError
from boxwood.exports.spellings import usual_spellings
from boxwood.runtime.arrays import Array
from boxwood.tree.predicates import Among, Subject, Test, tests_at
from boxwood.tree.structure import Tree

ML = "ai.onnx.ml"
# LabelEncoder looks text up as it is, and ONNX has no operator that trims it, or lowers it without a locale.
PADDINGS = ("{}", " {}", "{} ", " {} ")


class Graph:
    """Tensors are known by name. Each of those here has one row per row, and one column."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.is_matrix = schema.names is None and not schema.others
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.known: dict[Any, str] = {}
        self.names = ["X"] if self.is_matrix else [str(schema.name(column)) for column in range(schema.width)]
        if len(set(self.names)) < len(self.names) or {"", "prediction", "probabilities"} & set(self.names):
            raise BoxwoodError(
                "ONNX needs column names that differ, and none that is empty, 'prediction' or 'probabilities'."
            )
        self.prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in self.names))  # no input starts so

    def inputs(self) -> list[Any]:
        if self.is_matrix:
            return [helper.make_tensor_value_info("X", TensorProto.DOUBLE, [None, self.schema.width])]
        kinds = (
            TensorProto.STRING if self._is_text(column) else TensorProto.DOUBLE for column in range(self.schema.width)
        )
        return [
            helper.make_tensor_value_info(name, kind, [None, 1]) for name, kind in zip(self.names, kinds, strict=True)
        ]

    def _is_text(self, column: int) -> bool:
        return any(isinstance(level, str) for level in self.schema.column(column).levels)

    def constant(self, value: Any, dtype: Any = np.float64) -> str:
        self.constants.append(numpy_helper.from_array(np.array(value, dtype), f"{self.prefix}c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def apply(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{self.prefix}t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def any_column(self) -> str:
        return self.operand(0)

    def codes(self, column: int) -> str:
        """One past the last for a missing or unknown category."""
        if ("codes", column) not in self.known:
            levels = self.schema.column(column).levels
            keys, codes = self._keys(column)
            tables = {"keys": keys, "values": np.array(codes, np.int64), "default": np.array([len(levels)])}
            attributes = {f"{name}_tensor": numpy_helper.from_array(table) for name, table in tables.items()}
            self.known["codes", column] = self.apply("LabelEncoder", self.names[column], domain=ML, **attributes)
        return self.known["codes", column]

    def _keys(self, column: int) -> tuple[Array, list[int]]:
        """The inputs that stand for a category, and the code of each."""
        levels = self.schema.column(column).levels
        is_text = self._is_text(column)
        own_keys = np.array(list(map(str, levels)), object) if is_text else np.array(levels, np.float64)
        if len(set(own_keys.tolist())) < len(levels):
            raise BoxwoodError(f"ONNX cannot tell all categories of {self.schema.name(column)!r} apart.")
        code_of = {key: code for code, key in enumerate(own_keys.tolist())}
        if is_text:
            spellings = usual_spellings(self.schema.matcher(column), PADDINGS)
            code_of = {text: code for code, texts in enumerate(spellings) for text in texts} | code_of
        return np.array(list(code_of), own_keys.dtype), list(code_of.values())

    def operand(self, subject: Subject) -> str:
        """As a double, as `predict` has it."""
        if subject not in self.known:
            self.known[subject] = self._column(subject) if isinstance(subject, int) else self._sum(subject)
        return self.known[subject]

    def _column(self, column: int) -> str:
        if levels := self.schema.column(column).levels:
            return self.apply("Gather", self.constant([*range(len(levels)), math.nan]), self.codes(column))
        if self.is_matrix:
            values = self.apply("Gather", "X", self.constant([column], np.int64), axis=1)
        else:
            values = self.names[column]
        for code in missing_codes_of(self.schema, column):
            is_code = self.apply("Equal", values, self.constant(code))
            values = self.apply("Where", is_code, self.constant(math.nan), values)
        return values

    def _sum(self, terms: Any) -> str:
        total = ""
        for term in terms:
            product = self.constant(term.coefficient)
            for column, origin in zip(term.columns, term.origins, strict=True):
                factor = (
                    self.apply("Sub", self.operand(column), self.constant(origin)) if origin else self.operand(column)
                )
                product = self.apply("Mul", product, factor)
            total = self.apply("Add", total, product) if total else product
        return total

    def branch(self, tree: Tree, node: int) -> tuple[str, list[int]]:
        """A tensor of places in the list, which has the nodes that rows go to. Past its end means to be blended."""
        targets, tests = zip(*tests_at(tree, node), strict=True)
        if tests not in self.known:
            self.known[tests] = self._place(tests, tree.blends_missing)
        return self.known[tests], list(targets)

    def _place(self, tests: tuple[Test, ...], blends: bool) -> str:
        subject = tests[0].subject
        missing = len(tests) if blends else next(at for at, test in enumerate(tests) if test.missing)
        if isinstance(tests[0], Among):
            others = next(at for at, test in enumerate(tests) if test.missing)
            places = [others] * len(self.schema.column(tests[0].subject).levels) + [missing]
            for at, test in enumerate(tests):
                for code in test.codes if isinstance(test, Among) and not test.missing else ():
                    places[code] = at
            return self.apply("Gather", self.constant(places), self.codes(tests[0].subject))
        cuts = [test.up_to for test in tests if not isinstance(test, Among) and test.up_to is not None] or [math.inf]
        above = self.apply(
            "Cast", self.apply("Greater", self.operand(subject), self.constant([cuts])), to=TensorProto.DOUBLE
        )
        count = self.apply("ReduceSum", above, self.constant([1], np.int64))
        return self.apply("Where", self.apply("IsNaN", self.operand(subject)), self.constant(missing), count)
