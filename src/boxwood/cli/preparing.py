"""From a file and the options about its columns to a table and a target, with a notice for each decision."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boxwood.cli.console import notice
from boxwood.data.habits import Habits, Spelling
from boxwood.errors import BoxwoodError, counted

if TYPE_CHECKING:
    import polars as pl


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Problem(NamedTuple):
    X: "pl.DataFrame"
    y: "pl.Series"
    task: Task
    left_out: dict[str, str]  # the ID-like columns, with the reasons
    habits: Habits


def read_problem(
    data: Path, target: str, task: Task | None, ignored: list[str], kept: list[str], spelling: Spelling
) -> Problem:
    from boxwood.data.files.opening import open_table

    file = open_table(data, spelling)
    [target], ignored, kept = file.find([target]), file.find(ignored), file.find(kept)
    names = [name for name in file.cells.columns if name not in ignored and name != target]
    table, habits = file.typed([*names, target])
    table = rows_with_a_target(table, target, file.title)
    left_out = _identifiers(table, [name for name in names if name not in kept], len(names))
    if not names:
        raise BoxwoodError(f"{file.title} has no column besides {target!r} to predict it from.")
    X, y = table[[name for name in names if name not in left_out]], table[target]
    task = task or _infer_task(y)
    if task == Task.CLASSIFICATION and y.dtype.is_float():
        y = y.cast(int) if ((y % 1 == 0) & (y.abs() < 2**53)).all() else y.cast(str)
    return Problem(X, y, task, left_out, habits)


def fewest_in_leaf(n_rows: int) -> int:
    """A leaf of a row or two is an anecdote."""
    return min(5, 1 + n_rows // 50)


def rows_with_a_target(table: "pl.DataFrame", target: str, source: str) -> "pl.DataFrame":
    column = table[target]
    known = (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    if not known.any():
        raise BoxwoodError(f"In {source}, column {target!r} has no values. Choose another --target.")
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
