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
from boxwood.data.dialect import FileDialect, ReadOptions
from boxwood.data.files.opening import is_parquet, open_in_parts
from boxwood.data.files.parquet import ParquetTable, Slice
from boxwood.data.files.spooling import spool
from boxwood.data.files.table import TableFile
from boxwood.data.sources import source_of
from boxwood.data.table import with_dialect
from boxwood.distributed.histograms.blocks import row_uniforms
from boxwood.errors import BoxwoodError, BoxwoodWarning
from boxwood.estimators.validation import Validation, validate_on

ROWS_TO_JUDGE_COLUMNS = 50_000
MOST_LABELS = 1_000  # of one slice
# The rows that are held out for the score, and so come to this process.
HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 100_000
MOST_CELLS_HELD_OUT = 4_000_000
HELD_OUT_SEED = 2**33  # above any `random_state`
IS_HELD_OUT = "__boxwood_held_out__"


@dataclass(frozen=True)
class _Reader:
    """Of the rows that have a target."""

    options: ReadOptions
    dialect: FileDialect
    target: str
    label_type: Any = None
    held_out_share: float = 0.0

    def typed(self, part: Slice, names: list[str]) -> pl.DataFrame:
        cells = part.read([*dict.fromkeys([*names, self.target])])
        options = replace(self.options, text=[name for name in self.options.text if name in cells.columns])
        file = TableFile(str(part.path), cells, options, declared=frozenset(cells.columns))
        return with_values(file.typed(cells.columns), self.target)

    def labels(self, part: Slice) -> tuple[int, pl.Series]:
        values = self.typed(part, [])[self.target]
        return len(values), values.unique().sort().head(MOST_LABELS)

    def partition(self, place: tuple[Slice, int], columns: list[str]) -> Any:
        table = self.typed(place[0], [name for name in columns if name != IS_HELD_OUT])
        is_held_out = row_uniforms(HELD_OUT_SEED, place[1], len(table)) < self.held_out_share
        target = table[self.target].cast(self.label_type)
        table = table.with_columns(target, pl.Series(IS_HELD_OUT, is_held_out))[columns]
        return with_dialect(table, self.dialect).to_pandas()


class _Partitions:
    """Dask passes `columns` when it needs only some."""

    def __init__(self, reader: _Reader, names: list[str]) -> None:
        self.reader = reader
        self.names = names

    def __call__(self, place: tuple[Slice, int], columns: list[str] | None = None) -> Any:
        return self.reader.partition(place, self.names if columns is None else list(columns))


@contextmanager
def distributed_problem(
    address: str, data: Path, target: str, task: Task | None, ignored: list[str], kept: list[str], options: ReadOptions
) -> Iterator[tuple[Problem, Any]]:
    """A problem whose X has only the first rows and whose y has some distinct values, and the whole Dask frame."""
    if address != LOCAL and not is_parquet(data):
        raise BoxwoodError(f"A cluster's workers read Parquet, and {data} is not. Convert it, or use --cluster local.")
    parts = open_in_parts(data, options, None)
    file = next(parts)
    target, names = chosen_columns(file, target, ignored)
    with tempfile.TemporaryDirectory() as folder, joined(address) as client:
        import dask
        import dask.dataframe as dd

        if is_parquet(data) and not options.number:
            dialect = file.typed([*names, target]).dialect
            reader = _Reader(replace(options, text=file.find(options.text)), dialect, target)
        elif address == LOCAL:
            data, dialect = spool(itertools.chain([file], parts), [*names, target], Path(folder))
            reader = _Reader(ReadOptions(), dialect, target)
        else:
            raise BoxwoodError("A cluster's workers take Parquet's types as they are, so leave out --number.")
        slices = ParquetTable(data).slices()
        head = _first_rows(reader, slices, names)
        left_out = identifiers(head, names, file.find(kept))
        head = head.drop(left_out)
        counts, labels = zip(*client.gather(client.map(reader.labels, slices, pure=False)), strict=True)
        n_rows = sum(counts)
        say_dropped(sum(part.n_rows for part in slices), n_rows, target, file.title)
        values = pl.concat(labels).unique()
        task = task or task_of(values, n_rows, is_part=max(map(len, labels)) == MOST_LABELS)
        values = as_labels(values, task)
        share = min(HELD_OUT_SHARE, min(MOST_HELD_OUT, MOST_CELLS_HELD_OUT / head.width) / n_rows)
        read = _Partitions(replace(reader, label_type=values.dtype, held_out_share=share), [*head.columns, IS_HELD_OUT])
        places = list(zip(slices, itertools.accumulate(counts[:-1], initial=0), strict=True))
        with dask.config.set({"dataframe.convert-string": False}):  # it would make text of booleans that have gaps
            meta = read((slices[0]._replace(n_rows=0), 0))
            frame = dd.from_map(read, places, meta=meta, enforce_metadata=False)
            yield Problem(X=head.drop(target), y=values, task=task, left_out=left_out, n_rows=n_rows), frame


def _first_rows(reader: _Reader, slices: list[Slice], names: list[str]) -> pl.DataFrame:
    starts = itertools.accumulate((part.n_rows for part in slices), initial=0)
    first = [part for part, start in zip(slices, starts, strict=False) if start < ROWS_TO_JUDGE_COLUMNS]
    return with_dialect(pl.concat(reader.typed(part, names) for part in first), reader.dialect)


def fit_and_score(model: Any, frame: Any, problem: Problem, step: Callable[[], None]) -> Validation | None:
    """The score is that of a second fit, without a sample of the rows."""
    names = problem.X.columns
    target = problem.y.name
    model.fit(frame[names], frame[target])
    dialect = source_of(problem.X).dialect.of_columns([*names, target])  # no partition has the target's notation
    model.schema_ = replace(model.schema_, dialect=dialect)
    step()
    held_out = frame[frame[IS_HELD_OUT]].compute()
    if not 1 < len(held_out) < problem.n_rows:
        return None
    with warnings.catch_warnings(action="ignore", category=BoxwoodWarning):
        trial = clone(model).fit(frame[names], frame[target], sample_weight=~frame[IS_HELD_OUT])
        return validate_on(trial, held_out[names], held_out[target])
