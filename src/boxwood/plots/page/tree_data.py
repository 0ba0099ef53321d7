"""A tree as plain data, from which the page draws it and walks a case down it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from boxwood.data.columns import decode_value, missing_codes_of
from boxwood.data.schema import NUMERIC, TEMPORAL, ColumnKind, Schema
from boxwood.exports.deployable import TIE_SCALE, Deployable, blend_shares, deployable
from boxwood.exports.figures import figures_of
from boxwood.exports.wording import describe_cell, printable
from boxwood.plots.palette import Colouring
from boxwood.plots.visible_tree import VisibleTree
from boxwood.runtime.arrays import Array
from boxwood.tree.predicates import Among, Test, tests_at

MOST_LISTED = 12
HINTS = {
    ColumnKind.DATE: "a date, such as 2026-01-31",
    ColumnKind.DATETIME: "a time in UTC, such as 2026-01-31 17:05",
    ColumnKind.MONTH: "a month, such as 2026-01",
    ColumnKind.TIME: "a time of day, such as 17:05",
    ColumnKind.DURATION: "a duration, such as 1:30:00",
    ColumnKind.PERCENT: "a percentage, such as 12%",
}
MOST_LEAVES = 20_000  # of a larger tree, the page has the top and no form


def tree_data(model: Any, examples: Iterable[Array]) -> dict[str, Any]:
    """`examples` are encoded rows that the form offers."""
    found = deployable(model, "report")
    figures = figures_of(model)
    tree = model.tree_
    schema = model.schema_
    is_whole = tree.n_leaves <= MOST_LEAVES
    visible = VisibleTree(tree, schema, most_ends=None if is_whole else MOST_LEAVES // 10, most_listed=MOST_LISTED)
    colouring = Colouring(figures, [end.node for end in visible.ends])
    shares = blend_shares(tree)
    nodes = {}
    for shown in visible.shown:
        node = shown.node
        nodes[node] = own = {
            "answer": shown.answer,
            "outcome": figures.outcome(node),
            "evidence": figures.evidence(node),
            "share": round(float(tree.sample_weight[node] / tree.sample_weight[0]), 3),
            "leaves": int(visible.leaves_below[node]),
            "colour": colouring.colour(node),
            "parts": [[round(share, 3), colour] for share, colour in colouring.parts(node) if share],
        }
        if shown.children:
            children = [child.node for child in shown.children if len(child.nodes) == 1]
            own |= {"question": shown.question, "rows": figures.rows(node), "children": children}
        if shown.children and is_whole:
            own["tests"] = [{"child": child, **_test(found, test)} for child, test in tests_at(tree, node)]
        if tree.blends_missing:
            own |= {"part": shares[node], "value": [share or 0 for share in tree.value[node, 0].tolist()]}
    used = tree.used_columns.tolist() if is_whole else []
    asked_first = dict.fromkeys([*(column for column in tree.feature.tolist() if column >= 0), *used])
    return {
        "nodes": nodes,
        "key": colouring.key(),
        "notes": visible.notes,
        "columns": [_column(schema, at) for at in asked_first if is_whole],
        "examples": [{at: _typed(row[at], schema, at) for at in used} for row in examples],
        "blend": {"labels": [*map(printable, found.labels)], "merits": found.merits.T.tolist(), "scale": TIE_SCALE}
        if tree.blends_missing
        else None,
    }


def _test(model: Deployable, test: Test) -> dict[str, Any]:
    test = model.resolved(test)
    if isinstance(test, Among):
        return {"subject": test.subject, "codes": sorted(test.codes), "missing": test.missing}
    subject = test.subject
    terms = (
        subject if isinstance(subject, int) else [[term.coefficient, term.columns, term.origins] for term in subject]
    )
    limits = {"above": test.above, "upTo": test.up_to}
    # JSON has no infinity, but JavaScript reads its name as one.
    written = {
        name: limit if math.isfinite(limit) else f"{'-' * (limit < 0)}Infinity"
        for name, limit in limits.items()
        if limit is not None
    }
    return {"subject": terms, **written, "missing": test.missing}


def _column(schema: Schema, at: int) -> dict[str, Any]:
    column = schema.column(at)
    levels = ["false", "true"] if column.kind == "boolean" else [printable(level) for level in column.levels]
    has_comma = schema.notation(at).convention == ","
    return {
        "at": at,
        "name": printable(schema.name(at)),
        "kind": column.kind,
        "levels": levels,
        "hint": HINTS.get(column.kind, f"a number, such as 1234{',' if has_comma else '.'}5"),
        "decimalComma": has_comma,
        "percentPoints": schema.percent_points,
        "missingWords": schema.dialect.missing,
        "missingCodes": [repr(code).replace("inf", "Infinity") for code in missing_codes_of(schema, at)],
    }


def _typed(cell: float, schema: Schema, at: int) -> str:
    """As the form's field takes it."""
    column = schema.column(at)
    if np.isnan(cell):
        return ""
    if column.levels or column.kind == "boolean":
        return str(int(cell))
    if column.kind in TEMPORAL and column.kind != ColumnKind.MONTH:
        return str(decode_value(cell, column))
    text = describe_cell(cell, column).replace("inf", "Infinity")
    return text.replace(".", ",") if column.kind in NUMERIC and schema.notation(at).convention == "," else text
