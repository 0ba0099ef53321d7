"""`fit --cluster`: from files to a Dask frame that the workers read for themselves."""

import itertools
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from sklearn.base import clone

from boxwood.cli.cluster import LOCAL, joined
from boxwood.cli.preparing import (
    Problem,
    Task,
    as_labels,
    chosen_columns,
    identifiers,
    say_dropped,
    task_of,
    with_values,
)
from boxwood.data.encoding import learn_table
from boxwood.data.files.opening import is_parquet, open_in_parts
from boxwood.data.files.parquet import ParquetTable, Slice
from boxwood.data.files.table import TableFile
from boxwood.data.habits import Habits, Spelling
from boxwood.data.schema import Column, ColumnKind
from boxwood.errors import BoxwoodError, BoxwoodWarning
from boxwood.estimators.validation import Validation, validate_on
from boxwood.growing.summed.blocks import tickets

ROWS_TO_JUDGE_COLUMNS = 50_000
MOST_LABELS = 1_000  # of one slice
# The rows that are held out for the score, and so come to this process.
HELD_OUT_SHARE, MOST_HELD_OUT, MOST_CELLS_HELD_OUT, HELD_OUT_SEED = 0.2, 100_000, 4_000_000, 2**33
IS_HELD_OUT = "__boxwood_held_out__"


@dataclass(frozen=True)
class _Reader:
    """Of the rows that have a target."""

    spelling: Spelling
    target: str
    label_type: Any = None
    held_out_share: float = 0.0

    def typed(self, part: Slice, names: list[str]) -> pl.DataFrame:
        cells = part.read([*dict.fromkeys([*names, self.target])])
        spelling = replace(self.spelling, text=[name for name in self.spelling.text if name in cells.columns])
        file = TableFile(str(part.path), cells, spelling, frozenset(cells.columns))
        return with_values(file.typed(cells.columns)[0], self.target)

    def labels(self, part: Slice) -> tuple[int, pl.Series]:
        values = self.typed(part, [])[self.target]
        return len(values), values.unique().sort().head(MOST_LABELS)

    def partition(self, place: tuple[Slice, int], columns: list[str]) -> Any:
        table = self.typed(place[0], [name for name in columns if name != IS_HELD_OUT])
        is_held_out = tickets(HELD_OUT_SEED, place[1], len(table)) < self.held_out_share
        target = table[self.target].cast(self.label_type)
        return table.with_columns(target, pl.Series(IS_HELD_OUT, is_held_out))[columns].to_pandas()


class _Partitions:
    """Dask passes `columns` when it needs only some."""

    def __init__(self, reader: _Reader, names: list[str]) -> None:
        self.reader, self.names = reader, names

    def __call__(self, place: tuple[Slice, int], columns: list[str] | None = None) -> Any:
        return self.reader.partition(place, self.names if columns is None else list(columns))


@contextmanager
def spread_problem(
    address: str, data: Path, target: str, task: Task | None, ignored: list[str], kept: list[str], spelling: Spelling
) -> Iterator[tuple[Problem, Any]]:
    """A problem whose X has only the first rows and whose y has some distinct values, and the whole Dask frame."""
    if address != LOCAL and not is_parquet(data):
        raise BoxwoodError(f"A cluster's workers read Parquet, and {data} is not. Convert it, or use --cluster local.")
    parts = open_in_parts(data, spelling, None)
    first = [next(parts)]
    while sum(len(part.cells) for part in first) < ROWS_TO_JUDGE_COLUMNS and (part := next(parts, None)):
        first.append(part)
    file = replace(first[0], cells=pl.concat(part.cells for part in first))
    target, names = chosen_columns(file, target, ignored)
    head, habits = file.typed([*names, target])
    left_out = identifiers(head, names, file.find(kept))
    head = head.drop(left_out)

    with joined(address) as client, tempfile.TemporaryDirectory() as folder:
        import dask
        import dask.dataframe as dd

        reader = _Reader(replace(spelling, text=file.find(spelling.text)), target)
        if not is_parquet(data):
            data, reader = _as_parquet(head, habits, parts, Path(folder)), _Reader(Spelling(), target)
        slices = ParquetTable(data).slices()
        counts, labels = zip(*client.gather(client.map(reader.labels, slices, pure=False)), strict=True)
        say_dropped(sum(part.n_rows for part in slices), n_rows := sum(counts), target, file.title)
        values = pl.concat(labels).unique()
        task = task or task_of(values, n_rows, is_part=max(map(len, labels)) == MOST_LABELS)
        values = as_labels(values, task)
        share = min(HELD_OUT_SHARE, min(MOST_HELD_OUT, MOST_CELLS_HELD_OUT / head.width) / n_rows)
        read = _Partitions(replace(reader, label_type=values.dtype, held_out_share=share), [*head.columns, IS_HELD_OUT])
        places = list(zip(slices, itertools.accumulate(counts[:-1], initial=0), strict=True))
        with dask.config.set({"dataframe.convert-string": False}):  # it would make text of booleans that have gaps
            meta = read((slices[0]._replace(n_rows=0), 0))
            frame = dd.from_map(read, places, meta=meta, enforce_metadata=False)
            yield Problem(head.drop(target), values, task, left_out, habits, n_rows), frame


def _as_parquet(head: pl.DataFrame, habits: Habits, rest: Iterator[TableFile], folder: Path) -> Path:
    """Later parts are read as the first was, just as a later file is for a model."""
    schema, table = replace(learn_table(head)[1], habits=habits), head
    for number in itertools.count():
        table.write_parquet(folder / f"{number:09}.parquet", compression="lz4")
        if (part := next(rest, None)) is None:
            break
        table = part.typed_for(schema)
        for index in (index for index, own in schema.others.items() if own.kind == ColumnKind.CATEGORY):
            levels = (*schema.others[index].levels, *table[:, index].drop_nulls().unique().sort())
            schema.others[index] = Column(ColumnKind.CATEGORY, tuple(dict.fromkeys(levels)))
    return folder


def fit_and_score(model: Any, frame: Any, problem: Problem, step: Callable[[], None]) -> Validation | None:
    """The score is that of a second fit, without a sample of the rows."""
    names, target = problem.X.columns, problem.y.name
    model.fit(frame[names], frame[target])
    step()
    held_out = frame[frame[IS_HELD_OUT]].compute()
    if not 1 < len(held_out) < problem.n_rows:
        return None
    with warnings.catch_warnings(action="ignore", category=BoxwoodWarning):
        trial = clone(model).fit(frame[names], frame[target], sample_weight=~frame[IS_HELD_OUT])
        return validate_on(trial, held_out[names], held_out[target])
