"""`boxwood fit`"""

import ast
import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import boxwood
from boxwood.cli.console import announcing_compilation, notice, progress
from boxwood.cli.options import Data, DayFirst, Decimal, Missing, check_destination
from boxwood.errors import BoxwoodError, counted, suggestion

if TYPE_CHECKING:
    import polars as pl

DEFAULT_LEAVES = 8
MOST_LINES = 200


class Learner(StrEnum):
    CART = "cart"
    ID3 = "id3"
    C45 = "c45"
    CHAID = "chaid"
    RANDOM_SEARCH = "random-search"


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def _columns(help_text: str) -> Any:
    return typer.Option(metavar="COL", help=f"{help_text} May be repeated.")


def fit(
    data: Data,
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    model: Annotated[Learner, typer.Option(help="The learner.")] = Learner.CART,
    leaves: Annotated[
        int | None, typer.Option(min=2, metavar="N", help=f"The most leaves, for cart. [default: {DEFAULT_LEAVES}]")
    ] = None,
    task: Annotated[Task | None, typer.Option(help="By default, inferred from the target.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave this column out.")] = None,
    keep: Annotated[list[str] | None, _columns("Use this column even if it looks like an ID.")] = None,
    text: Annotated[list[str] | None, _columns("Read this column as categories.")] = None,
    missing: Missing = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="PARAM=VALUE", help="Any parameter of the estimator.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    show_trace: Annotated[bool, typer.Option("--trace", help="Show every column's score at each node.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Fit a tree, and print it with its cross-validated score."""
    from boxwood.data.reading import open_table
    from boxwood.data.spellings import Spelling

    check_destination(out, data)
    file, ignored = open_table(data), ignore or []
    file.require([target, *ignored, *(keep or [])])
    names = [name for name in file.cells.columns if name not in ignored and name != target]
    table = file.typed([*names, target], Spelling(text or (), missing or (), decimal, day_first))
    table = _rows_with_a_target(table, target, data)
    left_out = _identifiers(table, [name for name in names if name not in (keep or [])], len(names))
    X, y = table[[name for name in names if name not in left_out]], table[target]
    if not X.width:
        raise BoxwoodError(f"{data} has no column besides {target!r} to predict it from.")
    task = task or _infer_task(y)
    if task == Task.CLASSIFICATION and y.dtype.is_float():
        y = y.cast(int) if ((y % 1 == 0) & (y.abs() < 2**53)).all() else y.cast(str)
    estimator = _estimator(model, task, leaves, len(table), settings or [])

    from boxwood.estimators.validation import FOLDS, cross_validate
    from boxwood.exports.scores import describe_score, describe_sizes

    with announcing_compilation():
        with progress("Fitting and scoring", FOLDS + 1) as step:
            estimator.fit(X, y)
            step()
            score = cross_validate(estimator, X, y, step)
        depth = None if as_json else _depth_to_print(estimator.tree_)
        parts = {"trace": str(boxwood.trace(estimator, X, y, max_depth=depth))} if show_trace else {}
        if estimator.tree_.size_curve is not None:
            parts["sizes"] = describe_sizes(estimator.tree_)
        parts["tree"] = boxwood.export_text(estimator, max_depth=depth)
    if out is not None:
        boxwood.save(estimator, out)
    if as_json:
        facts = {"task": task, "model": model, "target": target, "rows": len(table), "columns": X.columns}
        size = {"leaves": estimator.get_n_leaves(), "depth": estimator.get_depth()}
        print(json.dumps({**facts, "left_out": left_out, **size, "score": score and asdict(score), **parts}, indent=2))
    else:
        print("\n".join([*parts.values(), describe_score(score)]))
    if out is not None:
        notice(f"Saved the model to {out}.")


def _rows_with_a_target(table: "pl.DataFrame", target: str, data: Path) -> "pl.DataFrame":
    column = table[target]
    known = (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    if not known.any():
        raise BoxwoodError(f"In {data}, column {target!r} has no values. Choose another --target.")
    if not known.all():
        notice(f"Dropped {counted(int((~known).sum()), 'row')} in which {target} is missing.")
    return table.filter(known)


def _identifiers(table: "pl.DataFrame", candidates: list[str], n_columns: int) -> dict[str, str]:
    from boxwood.data.screening import identifier_reason

    found = {name: reason for name in candidates if (reason := identifier_reason(table[name]))}
    if len(found) == n_columns:  # there is no signal for them to stand beside
        return {}
    if found:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in found.items())
        notice(f"Left out as ID-like: {reasons}. To use one, add --keep COL.")
    return found


def _infer_task(y: "pl.Series") -> Task:
    from boxwood.data.screening import infer_task

    task, reason = infer_task(y)
    notice(f"Task: {task}, since {reason}." + " To change that, add --task." * y.dtype.is_numeric())
    return Task(task)


def _estimator(model: Learner, task: Task, leaves: int | None, n_rows: int, settings: list[str]) -> Any:
    from boxwood.estimators.catalogue import FAMILIES

    if task == Task.REGRESSION and len(FAMILIES[model]) == 1:
        raise BoxwoodError(f"--model {model} only classifies. Add --task classification, or use cart or chaid.")
    if leaves and model != Learner.CART:
        raise BoxwoodError(
            f"--leaves applies to cart. For {model}, use --set max_depth=N or --set pruning=cost_complexity."
        )
    estimator = FAMILIES[model][task == Task.REGRESSION]()
    known = estimator.get_params()
    chosen: dict[str, Any] = {"random_state": 0} if "random_state" in known else {}  # the same command, the same answer
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise BoxwoodError(f"--set takes PARAM=VALUE, such as max_depth=3, not {setting!r}.")
        if name not in known:
            raise BoxwoodError(f"--model {model} has no parameter {name!r} for {task}. {suggestion(name, known)}")
        chosen[name] = _literal(value)
    if model == Learner.CART:
        # Pruning chooses the size itself. A leaf of a row or two is an anecdote.
        chosen.setdefault("max_leaf_nodes", leaves or (None if chosen.get("pruning") else DEFAULT_LEAVES))
        chosen.setdefault("min_samples_leaf", min(5, 1 + n_rows // 50))
    return estimator.set_params(**chosen)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"none": "None", "true": "True", "false": "False"}.get(text.lower(), text))
    except (ValueError, SyntaxError, TypeError):
        return text


def _depth_to_print(tree: Any) -> int | None:
    import numpy as np

    if tree.node_count <= MOST_LINES:
        return None
    depth = max(1, int(np.searchsorted(np.cumsum(np.bincount(tree.depth)), MOST_LINES)) - 1)
    notice(f"The tree has {tree.n_leaves:,} leaves; these are its top {depth} levels. `boxwood show` prints them all.")
    return depth
