"""`report`: one HTML file that needs no network."""

import base64
import hashlib
import os
from collections.abc import Mapping
from importlib import resources
from typing import Any

import jinja2
import numpy as np

import boxwood
from boxwood.data.sources import native
from boxwood.errors import BoxwoodError, notify
from boxwood.estimators.model import Model
from boxwood.estimators.validation import Validation, cross_validate, is_its_methods_tree, validate_on
from boxwood.explaining.rule_list import rules
from boxwood.exports.sql import export_sql
from boxwood.exports.summary import leading_columns
from boxwood.exports.wording import percent, target_of
from boxwood.plots.page import findings
from boxwood.plots.page.tree_data import MOST_LEAVES, tree_data
from boxwood.runtime.files import replacing

MOST_RULES, MOST_COLUMNS, LONGEST_SQL = 300, 15, 200_000
DEFAULT_TABLE, DEFAULT_DIALECT = "data", "postgres"
_NOT_SCORED = (
    "There is no score. This tree was edited, or learnt from other rows or weights, so cross-validation here would "
    "score a different model. To score this one, give rows that it has not seen, and held_out=True."
)


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    held_out: bool = False,
    title: str | None = None,
    table: str = DEFAULT_TABLE,
    dialect: str = DEFAULT_DIALECT,
    example_rows: int = 0,
) -> None:
    """Write a page about a fitted model, for a reader who is no analyst.

    The score is from cross-validating the model's method on X and y or, if they are `held_out`, from the model itself.
    A tree that its method does not give on X and y, such as an edited one, is scored only on held-out rows.
    `table` and `dialect` are for the SQL. The page holds no row of X, but for the first `example_rows`.
    """
    if not isinstance(model, Model):
        raise BoxwoodError(f"Expected a Boxwood model, but got a {type(model).__name__}. See from_sklearn.")
    X = native(X)
    y = native(y)
    if model.predict(X).ndim > 1:
        raise BoxwoodError("A report is of one output.")
    if not hasattr(model, "tree_") and (table, dialect, example_rows) != (DEFAULT_TABLE, DEFAULT_DIALECT, 0):
        raise BoxwoodError("Only a single tree's report has SQL and a form. Leave out table, dialect and example_rows.")
    validation: Validation | None = None
    caveats = []
    if held_out:
        validation = validate_on(model, X, y)
    elif hasattr(model, "tree_") and not is_its_methods_tree(model, X, y):
        caveats.append(_NOT_SCORED)
    else:
        validation = cross_validate(model, X, y)
    examples = model.dense_table(X)[:example_rows] if example_rows else ()
    write_report(model, validation, path, title, {"table": table, "dialect": dialect}, examples, caveats)


def write_report(
    model: Any,
    validation: Validation | None,
    path: str | os.PathLike[str],
    title: str | None,
    sql_options: Mapping[str, Any],
    examples: Any,
    caveats: list[str],
) -> None:
    subject = target_of(model.schema_) or "the target"
    score = validation and validation.score
    leading = leading_columns(model.schema_, getattr(model, "feature_importances_", np.empty(0)), MOST_COLUMNS)
    facts = {
        "title": title or f"What predicts {subject}",
        "summary": findings.summary(model, subject, score, leading, is_scorable=_NOT_SCORED not in caveats),
        "caveats": caveats,
        "leading": leading,
        **(_of_tree(model, sql_options, examples) if hasattr(model, "tree_") else {}),
    }
    if validation is not None:
        facts["scores"] = findings.score_cards(validation.score)
        facts["method"] = findings.how_scored(validation.score, len(validation.truth))
        facts["confusion"] = validation.classes and findings.confusion(validation)
    content = _rendered(facts).encode(errors="xmlcharrefreplace")
    with replacing(path) as file:
        file.write(content)


def _of_tree(model: Any, sql_options: Mapping[str, Any], examples: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"tree": tree_data(model, examples), "n_leaves": model.get_n_leaves()}
    if model.get_n_leaves() > MOST_LEAVES:
        return facts
    found = rules(model).sort("support")
    try:
        sql = export_sql(model, **sql_options)
        remark = f"In the {sql_options.get('dialect', 'postgres')} dialect."
    except BoxwoodError as error:
        notify(f"The report has no SQL. {error}")
        sql = ""
        remark = str(error)
    return facts | {
        "rules": found[:MOST_RULES],
        "standouts": findings.standouts(found),
        "sql": sql if len(sql) <= LONGEST_SQL else "",
        "about_sql": remark if len(sql) <= LONGEST_SQL else "The query is too long for this page.",
    }


def _rendered(facts: dict[str, Any]) -> str:
    """The page's policy lets only its own script run, and lets nothing be fetched."""

    def source(name: str) -> str:
        return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")

    script = "\n".join(map(source, ("walk.js", "page.js")))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": percent, "count": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    template = environment.from_string(source("page.html"))
    return template.render(facts, style=source("page.css"), script=script, digest=digest, version=boxwood.__version__)
