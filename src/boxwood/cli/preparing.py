"""From a file and the options about its columns to a table and a target, with a notice for each decision."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boxwood.cli.console import notice
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError, counted

if TYPE_CHECKING:
    import polars as pl

    from boxwood.data.files.table import TableFile


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Problem(NamedTuple):
    X: "pl.DataFrame"
    y: "pl.Series"
    task: Task
    left_out: dict[str, str]  # the ID-like columns, with the reasons
    n_rows: int


def read_problem(
    data: Path, target: str, task: Task | None, ignored: list[str], kept: list[str], options: ReadOptions
) -> Problem:
    from boxwood.data.files.opening import open_table

    file = open_table(data, options)
    target, names = chosen_columns(file, target, ignored)
    table = rows_with_a_target(with_labels_as_written(file, target).typed([*names, target]), target, file.title)
    left_out = identifiers(table, names, file.find(kept))
    X = table[[name for name in names if name not in left_out]]
    y = table[target]
    task = task or task_of(y, len(y), is_part=False)
    return Problem(X=X, y=as_labels(y, task), task=task, left_out=left_out, n_rows=len(y))


def chosen_columns(file: "TableFile", target: str, ignored: list[str]) -> tuple[str, list[str]]:
    """The target and the others, as the file spells them."""
    [target] = file.find([target])
    ignored = file.find(ignored)
    if not (names := [name for name in file.cells.columns if name not in ignored and name != target]):
        raise BoxwoodError(f"{file.title} has no column besides {target!r} to predict it from.")
    return target, names


def with_labels_as_written(file: "TableFile", target: str) -> "TableFile":
    """Times of day, durations and months are classes when they are the target, and keep their spelling."""
    import polars as pl

    if file.cells.schema[target] != pl.String:
        return file
    [reading] = file.readings([target])
    if reading.values.dtype not in (pl.Time, pl.Duration) and not reading.notation.is_months:
        return file
    return replace(
        file,
        cells=file.cells.with_columns(file.cells[target].set(reading.values.is_null(), None)),
        options=replace(file.options, text=[*file.options.text, target]),
    )


def as_labels(y: "pl.Series", task: Task) -> "pl.Series":
    if task == Task.CLASSIFICATION and y.dtype.is_float():
        return y.cast(int) if ((y % 1 == 0) & (y.abs() < 2**53)).all() else y.cast(str)
    return y


def fewest_in_leaf(n_rows: int) -> int:
    """A leaf of a row or two is an anecdote."""
    return min(5, 1 + n_rows // 50)


def rows_with_a_target(table: "pl.DataFrame", target: str, source: str) -> "pl.DataFrame":
    known = with_values(table, target)
    say_dropped(len(table), len(known), target, source)
    return known


def with_values(table: "pl.DataFrame", name: str) -> "pl.DataFrame":
    column = table[name]
    column = column.fill_nan(None) if column.dtype.is_float() else column
    return table.filter(column.is_not_null()) if column.has_nulls() else table


def say_dropped(n_given: int, n_kept: int, target: str, source: str) -> None:
    if not n_kept:
        raise BoxwoodError(f"In {source}, column {target!r} has no values. Choose another --target.")
    if n_kept < n_given:
        notice(f"Dropped {counted(n_given - n_kept, 'row')} in which {target} is missing.")


def identifiers(table: "pl.DataFrame", names: list[str], kept: list[str]) -> dict[str, str]:
    from boxwood.data.screening import identifier_reason

    found = {name: reason for name in names if name not in kept and (reason := identifier_reason(table[name]))}
    if len(found) == len(names):  # there is no signal for them to stand beside
        return {}
    if found:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in found.items())
        notice(f"Left out as ID-like: {reasons}. To use one, add --keep COL.")
    return found


def task_of(y: "pl.Series", n_rows: int, is_part: bool) -> Task:
    from boxwood.data.screening import infer_task

    task, reason = infer_task(y, n_rows, is_part)
    hint = " To change that, add --task." if y.dtype.is_numeric() else ""
    notice(f"Task: {task}, since {reason}.{hint}")
    return Task(task)
