"""SQL for one raw column whose type the query cannot know: its text, tests on that, and errors that cite it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from boxwood.exports.sql_dialects import Dialect

DIGIT = "[0-9]"
Step = tuple[str, str]  # of a CASE: the condition and the result


class Cell:
    """Every expression here is valid for a column of any type, since a database checks the branches it never takes."""

    def __init__(self, dialect: Dialect, column: str) -> None:
        self.dialect = dialect
        self.raw = column
        self.is_text = dialect.is_text.format(column)
        self.is_typed = f"NOT ({self.is_text})"
        self.text = dialect.text.format(column)
        self.trimmed = dialect.trim.format(self.text)
        self.lowered = f"LOWER({self.trimmed})"

    def is_in(self, text: str, words: Iterable[str]) -> str:
        """Compared exactly, whatever the collation."""
        listed = ", ".join(map(self.dialect.exact_literal, words))
        return f"{self.dialect.exact_text.format(text)} IN ({listed})"

    def matches(self, text: str, *patterns: str) -> str:
        """Whether any pattern fits the whole text. Patterns have *, ? and [...], which every database can express."""
        dialect = self.dialect
        if dialect.regex_match:
            either = "|".join(_translated(pattern, {"*": ".*", "?": ".", ".": "[.]"}) for pattern in patterns)
            return dialect.regex_match.format(text, dialect.literal(f"^({either})$"))
        if dialect.name == "tsql":
            tests = [f"{text} LIKE {dialect.literal(_translated(own, {'*': '%', '?': '_'}))}" for own in patterns]
        else:
            tests = [f"{text} GLOB {dialect.literal(own)}" for own in patterns]
        return f"({' OR '.join(tests)})"

    def replaced(self, text: str, replacements: Mapping[str, str]) -> str:
        for old, new in replacements.items():
            text = f"REPLACE({text}, {self.dialect.literal(old)}, {self.dialect.literal(new)})"
        return text

    def joined(self, *texts: str) -> str:
        return reduce(self.dialect.concat.format, texts)

    def part(self, text: str, start: str | int, length: str | int) -> str:
        """`start` counts from 1."""
        return f"{self.dialect.substring}({text}, {start}, {length})"

    def error(self, sql_type: str) -> str:
        """Stops the query. It depends on the row, so that no planner computes it beforehand."""
        is_shown = self.dialect.name != "mysql"
        message = self.joined("'Boxwood cannot read: '", self.text) if is_shown else self.raw
        return f"CAST({self.dialect.error.format(message)} AS {sql_type})"

    def as_double(self, text: str) -> str:
        """An error unless all of the text is a number."""
        dialect = self.dialect
        number = dialect.to_double(text)
        if dialect.is_number is None:
            return number
        return f"CASE WHEN {dialect.is_number.format(text)} THEN {number} ELSE {self.error(dialect.double)} END"

    def case(self, steps: Sequence[Step], otherwise: str) -> str:
        if not steps:
            return otherwise
        clauses = [*(f"WHEN {condition} THEN {result}" for condition, result in steps), f"ELSE {otherwise}"]
        if self.dialect.name == "mysql":  # where it stands inside each test
            return f"CASE {' '.join(clauses)} END"
        return "\n      ".join(["CASE", *clauses]) + "\n    END"


def _translated(pattern: str, wildcards: Mapping[str, str]) -> str:
    return re.sub(r"\[[^]]*\]|.", lambda found: wildcards.get(found[0], found[0]), pattern)
