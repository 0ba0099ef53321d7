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

CART_LEAVES = 8
MOST_LINES = 80


class Learner(StrEnum):
    COMPACT = "compact"
    CART = "cart"
    ID3 = "id3"
    C45 = "c45"
    CHAID = "chaid"
    RANDOM_SEARCH = "random-search"


class Splits(StrEnum):
    AXIS = "axis"
    LINEAR = "linear"
    QUADRATIC = "quadratic"


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def _columns(help_text: str) -> Any:
    return typer.Option(metavar="COL", help=f"{help_text} May be repeated.")


def fit(
    data: Data,
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    model: Annotated[Learner | None, typer.Option(help="The learner. [default: compact]")] = None,
    leaves: Annotated[
        str | None,
        typer.Option(metavar="N", help=f"The most leaves. [default: auto for compact, {CART_LEAVES} for cart]"),
    ] = None,
    splits: Annotated[Splits | None, typer.Option(help="Conditions on one column, or on sums. [default: axis]")] = None,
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
    model = model or _default_learner(task, settings or [])
    estimator = _estimator(model, task, leaves, splits, len(table), settings or [])

    from boxwood.estimators.validation import cross_validate, folds_to_score
    from boxwood.exports.scores import describe_score, describe_sizes, describe_smaller

    with announcing_compilation():
        with progress("Fitting and scoring", folds_to_score(len(table)) + 1) as step:
            estimator.fit(X, y)
            step()
            score = cross_validate(estimator, X, y, step)
        depth = None if as_json else _depth_to_print(estimator.tree_)
        parts = {"trace": str(boxwood.trace(estimator, X, y, max_depth=depth))} if show_trace else {}
        has_curve = estimator.tree_.size_curve is not None
        if has_curve and model != Learner.COMPACT:
            parts["sizes"] = describe_sizes(estimator.tree_)
        parts["tree"] = boxwood.export_text(estimator, max_depth=depth)
        if has_curve and model == Learner.COMPACT:
            parts["sizes"] = describe_smaller(estimator.tree_)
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


def _default_learner(task: Task, settings: list[str]) -> Learner:
    from boxwood.estimators.catalogue import FAMILIES

    compact, cart = (FAMILIES[model][task == Task.REGRESSION]().get_params() for model in ("compact", "cart"))
    for name in (setting.partition("=")[0] for setting in settings):
        if name in cart and name not in compact:
            notice(f"Model: cart, since compact has no parameter {name!r}.")
            return Learner.CART
    return Learner.COMPACT


def _estimator(
    model: Learner, task: Task, leaves: str | None, splits: Splits | None, n_rows: int, settings: list[str]
) -> Any:
    from boxwood.estimators.catalogue import FAMILIES

    if task == Task.REGRESSION and len(FAMILIES[model]) == 1:
        raise BoxwoodError(f"--model {model} only classifies. Add --task classification, or use cart or chaid.")
    estimator = FAMILIES[model][task == Task.REGRESSION]()
    known = estimator.get_params()
    chosen: dict[str, Any] = {"random_state": 0} if "random_state" in known else {}  # the same command, the same answer
    if leaves is not None:
        chosen["max_leaf_nodes"] = _leaf_limit(leaves, model, known)
    if splits is not None and "splits" not in known:
        raise BoxwoodError(f"--splits does not apply to {model}. Use --model compact or cart.")
    chosen |= {"splits": splits.value} if splits else {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise BoxwoodError(f"--set takes PARAM=VALUE, such as max_depth=3, not {setting!r}.")
        if name not in known:
            raise BoxwoodError(f"--model {model} has no parameter {name!r} for {task}. {suggestion(name, known)}")
        chosen[name] = _literal(value)
    if model == Learner.CART:
        chosen.setdefault("max_leaf_nodes", None if chosen.get("pruning") else CART_LEAVES)
    if model in (Learner.COMPACT, Learner.CART):  # a leaf of a row or two is an anecdote
        chosen.setdefault("min_samples_leaf", min(5, 1 + n_rows // 50))
    return estimator.set_params(**chosen)


def _leaf_limit(leaves: str, model: Learner, known: dict[str, Any]) -> int | str:
    if "max_leaf_nodes" not in known:
        raise BoxwoodError(
            f"--leaves does not apply to {model}. Use --set max_depth=N or --set pruning=cost_complexity."
        )
    if leaves == "auto" and model == Learner.COMPACT:
        return leaves
    if not leaves.isdecimal() or int(leaves) < 2:
        raise BoxwoodError(f"--leaves takes a whole number from 2 up or, for compact, auto. Got {leaves!r}.")
    return int(leaves)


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
