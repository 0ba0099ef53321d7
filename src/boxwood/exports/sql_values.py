"""Reading a column of numbers or booleans in SQL, whether the database holds it typed or as text.

Text is read as `predict` reads it, or stops the query. A typed number is never read by a convention for text.
"""

import re

from boxwood.data.categories import value_key
from boxwood.data.dialect import PERCENT_SIGN
from boxwood.data.schema import Schema
from boxwood.data.text.words import MISSING_WORDS
from boxwood.exports.sql_cells import DIGIT, Cell, Step

CAST_WORDS_TO_ZERO = ("sqlite", "mysql")
NO_BREAK_SPACES = "\u00a0\u202f"
# In a number whose thousands are parted by spaces, and which ends with a semicolon. They show another decimal mark.
MISPLACED_GROUPS = (
    "* [^0-9]*",
    "* ?[^0-9]*",
    "* ??[^0-9]*",
    f"* {DIGIT * 4}*",
    f"*{DIGIT * 4} *",
    "*.* *",
    "0 *",
    "-0 *",
)


def truth_steps(cell: Cell) -> list[Step]:
    return [(cell.is_in(cell.lowered, ["true"]), "1"), (cell.is_in(cell.lowered, ["false"]), "0")]


def missing_steps(cell: Cell, schema: Schema, index: int) -> list[Step]:
    # Words outside ASCII are written only if training had them, since not every database's encoding has them.
    usual = [word for word in MISSING_WORDS if word.isascii() and "\\" not in word]
    steps = [(f"{cell.raw} IS NULL OR {cell.is_in(cell.lowered, usual)}", "NULL")]
    stated = stated_missing_words(schema, index)
    if others := sorted(word for word in stated if word.lower() not in usual):
        steps.append((cell.is_in(cell.trimmed, others), "NULL"))
    return steps


def stated_missing_words(schema: Schema, index: int) -> set[str]:
    """Those that training saw in this column, and those that the user gave."""
    return {*schema.notation(index).missing, *schema.dialect.missing}


def read_boolean(cell: Cell, schema: Schema, index: int) -> str:
    if cell.dialect.name == "mysql" and _is_enough_to_cast(cell, schema, index):  # short, as each test repeats it
        return f"CASE {cell.lowered} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {_plain_number(cell)} END"
    typed = (cell.is_typed, f"CAST({cell.raw} AS {cell.dialect.integer})")
    return cell.case([typed, *missing_steps(cell, schema, index), *truth_steps(cell)], cell.as_double(cell.trimmed))


def read_number(cell: Cell, schema: Schema, index: int) -> str:
    dialect = cell.dialect
    notation = schema.notation(index)
    is_plain = not (notation.unit or notation.is_grouped or notation.convention == ",")
    if is_plain and _is_enough_to_cast(cell, schema, index):
        return _plain_number(cell)
    steps = [(cell.is_typed, dialect.to_double(cell.raw)), *missing_steps(cell, schema, index)]
    text = cell.trimmed if is_plain else _without_signs(cell, schema, index)
    if notation.unit:
        steps.append((cell.is_in(text, ["-"]), "0"))  # a spreadsheet's accounting zero, "$ -"
    group_marks = "" if is_plain else {".": ",", ",": "."}.get(notation.convention, "")
    if notation.is_grouped:
        group_marks += f"'\u2019{NO_BREAK_SPACES}"
    if not group_marks:
        return cell.case(steps, cell.as_double(text))
    text = cell.replaced(text, dict.fromkeys(group_marks, " "))
    if notation.convention == ",":
        text = cell.replaced(text, {",": "."})
    steps.append((cell.matches(cell.joined(text, "';'"), *MISPLACED_GROUPS), cell.error(dialect.double)))
    return cell.case(steps, cell.as_double(cell.replaced(text, {" ": ""})))


def _is_enough_to_cast(cell: Cell, schema: Schema, index: int) -> bool:
    """Whether `_plain_number` knows each of the model's words for a missing value."""
    words = stated_missing_words(schema, index)
    if cell.dialect.name in CAST_WORDS_TO_ZERO:
        return all(value_key(word) is not None or not re.search(DIGIT, word) for word in words)
    return not words


def _plain_number(cell: Cell) -> str:
    """Short, since most columns are such. Where a cast cannot fail, text without a digit is missing."""
    dialect = cell.dialect
    raw = cell.raw
    number = dialect.to_double(raw)
    if dialect.name not in CAST_WORDS_TO_ZERO or dialect.is_number is None:
        return number
    steps = [
        (f"{cell.is_typed} OR {dialect.is_number.format(raw)}", number),
        (cell.matches(raw, f"*{DIGIT}*"), cell.error(dialect.double)),
    ]
    return cell.case(steps, "NULL")


def _without_signs(cell: Cell, schema: Schema, index: int) -> str:
    """The text without its currency or percent sign, and with a plain minus sign."""
    notation = schema.notation(index)
    replacements = {"(": "-", ")": "", "\u2212": "-"} if notation.is_grouped else {}
    if notation.unit == PERCENT_SIGN and not schema.percent_points:
        # 12.3e-2 is the very float that `predict` reads, which 12.3 / 100 may not be.
        replacements |= {f"{space}{PERCENT_SIGN}": "e-2" for space in (" ", "\u00a0", "")}
    elif notation.unit:
        replacements |= {notation.unit: "", "\u00a0": " "}
    return cell.dialect.trim.format(cell.replaced(cell.text, replacements))
