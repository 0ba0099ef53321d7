"""`boxwood fit`"""

import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import boxwood
from boxwood.cli.choosing import CART_LEAVES, ModelName, Splits, check_column_choices, default_model, estimator_for
from boxwood.cli.console import announcing_compilation, notice, progress
from boxwood.cli.fit_options import cost_table, root_forcer
from boxwood.cli.options import AsJson, Cluster, Data, Ignore, Keep, Target, TaskChoice, check_destination, reads_a_file
from boxwood.cli.preparing import Problem, read_problem
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError
from boxwood.runtime.memory import check_room

MOST_LINES = 80
MOST_COLUMNS_TO_SHUFFLE = 100
# What fitting and scoring take beside the table.
BYTES_PER_CELL = 20
BYTES_PER_ROW = 100


@reads_a_file
def fit(
    data: Data,
    options: ReadOptions,
    target: Target,
    model: Annotated[ModelName | None, typer.Option(help="The learner. [default: compact; on a cluster, cart]")] = None,
    leaves: Annotated[
        str | None,
        typer.Option(metavar="N", help=f"The most leaves. [default: auto for compact, {CART_LEAVES} for cart]"),
    ] = None,
    splits: Annotated[Splits | None, typer.Option(help="Conditions on one column, or on sums. [default: axis]")] = None,
    task: TaskChoice = None,
    ignore: Ignore = None,
    keep: Keep = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="PARAM=VALUE", help="Any parameter of the estimator.")
    ] = None,
    costs: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL=COST", help="The cost of missing this class; others cost 1. Or a whole matrix."),
    ] = None,
    force_root: Annotated[
        str | None, typer.Option(metavar="COL[=CUT]", help="Split first on this column, at its best or the given cut.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page about the model here.")] = None,
    show_trace: Annotated[bool, typer.Option("--trace", help="Show every column's score at each node.")] = False,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model, and print it with its cross-validated score."""
    check_destination(out, data)
    check_destination(report, data)
    if out and report and out.resolve() == report.resolve():
        raise BoxwoodError("--out and --report name the same file. Give each its own.")
    if "" in (force_root, cluster):
        raise BoxwoodError(
            f"{'--cluster' if cluster == '' else '--force-root'} is empty. Give it a value, or leave it out."
        )
    check_column_choices(target, ignore or [], keep or [])
    if cluster and (show_trace or force_root):
        raise BoxwoodError(f"{'--trace' if show_trace else '--force-root'} needs all rows here, so not --cluster.")
    if cluster and model not in (None, ModelName.CART, ModelName.FOREST):
        raise BoxwoodError(f"--cluster takes --model cart or forest, not {model}.")
    with _opened(cluster, data, target, task, ignore or [], keep or [], options) as (problem, frame):
        X, y, task, left_out, n_rows = problem
        model = model or (ModelName.CART if cluster else default_model(task, settings or []))
        cost_matrix = cost_table(costs, y, task) if costs else None
        estimator = estimator_for(model, task, leaves, splits, cost_matrix, n_rows, settings or [])
        is_tree = hasattr(estimator, "get_n_leaves")
        if (show_trace or force_root) and not is_tree:
            raise BoxwoodError(
                f"{'--trace' if show_trace else '--force-root'} applies to a single tree, not to {model}."
            )
        with announcing_compilation():
            estimator, validation = _fitted(estimator, problem, frame, force_root)
            score = validation and validation.score
            parts = (
                _tree_parts(estimator, X, y, show_trace, as_json)
                if is_tree
                else _other_parts(estimator, None if cluster else X, y)
            )

    from boxwood.exports.scores import describe_score

    if out is not None:
        boxwood.save(estimator, out)
    if as_json:
        facts = {"task": task, "model": model, "target": y.name, "rows": n_rows, "columns": X.columns}
        size = {"leaves": estimator.get_n_leaves(), "depth": estimator.get_depth()} if is_tree else {}
        print(json.dumps({**facts, "left_out": left_out, **size, "score": score and asdict(score), **parts}, indent=2))
    else:
        print("\n".join([*parts.values(), describe_score(score)]))
    if out is not None:
        notice(f"Saved the model to {out}.")
    if report is not None:
        _write_report(estimator, validation, report, data, list(left_out))


def _opened(cluster: str | None, *given: Any) -> AbstractContextManager[tuple[Problem, Any]]:
    """The problem and, on a cluster, its Dask frame."""
    if not cluster:
        return nullcontext((read_problem(*given), None))
    from boxwood.cli.distributed_fit import distributed_problem

    return distributed_problem(cluster, *given)


def _fitted(estimator: Any, problem: Problem, frame: Any, force_root: str | None) -> tuple[Any, Any]:
    """With its validation."""
    from boxwood.estimators.validation import cross_validate, folds_to_score

    if frame is not None:
        from boxwood.cli.distributed_fit import fit_and_score

        with progress("Fitting and scoring", 2) as step:
            return estimator, fit_and_score(estimator, frame, problem, step)
    X = problem.X
    y = problem.y
    check_room(len(X) * (X.width * BYTES_PER_CELL + BYTES_PER_ROW), "Fitting")
    edit = root_forcer(force_root, X, y) if force_root else lambda fitted, _: fitted
    with progress("Fitting and scoring", folds_to_score(len(X)) + 1) as step:
        edited = edit(estimator.fit(X, y), None)
        step()
        try:
            return edited, cross_validate(estimator, X, y, lambda _: step(), edit)
        except BoxwoodError as error:
            if not force_root:
                raise
            # A fold's tree without the forced root would be another method's.
            notice(f"--force-root holds on all the rows, but not on those of every fold. {error}")
            return edited, None


def _write_report(model: Any, validation: Any, path: Path, data: Path, left_out: list[str]) -> None:
    from boxwood.plots.page.report import write_report

    remarks = [f"Left out, since they only identify a row: {', '.join(left_out)}."] if left_out else []
    write_report(model, validation, path, None, {"table": (data.stem.strip("-") or "data",)}, (), remarks)
    notice(f"Wrote the report to {path}.")


def _tree_parts(model: Any, X: Any, y: Any, show_trace: bool, in_full: bool) -> dict[str, str]:
    from boxwood.exports.scores import describe_sizes, describe_smaller

    tree = model.tree_
    depth = None if in_full else _depth_to_print(tree)
    parts = {"trace": str(boxwood.trace(model, X, y, max_depth=depth))} if show_trace else {}
    if tree.size_curve is not None and hasattr(model, "pruning"):
        parts["sizes"] = describe_sizes(tree)
    parts["tree"] = boxwood.export_text(model, max_depth=depth)
    if tree.size_curve is not None and "sizes" not in parts:
        parts["sizes"] = describe_smaller(tree)
    return parts


def _other_parts(model: Any, X: Any, y: Any) -> dict[str, str]:
    from boxwood.exports.summary import describe_importance, describe_model

    parts = {"summary": describe_model(model, None)}
    if getattr(model, "bootstrap", False) and X is not None and X.width <= MOST_COLUMNS_TO_SHUFFLE and len(X) > 1:
        rises = boxwood.oob_importance(model, X, y)
        parts["importance"] = describe_importance(model, rises, hasattr(model, "classes_"))
    return parts


def _depth_to_print(tree: Any) -> int | None:
    import numpy as np

    if tree.node_count <= MOST_LINES:
        return None
    depth = max(1, int(np.searchsorted(np.cumsum(np.bincount(tree.depth)), MOST_LINES)) - 1)
    notice(f"The tree has {tree.n_leaves:,} leaves; these are its top {depth} levels. `boxwood show` prints them all.")
    return depth
