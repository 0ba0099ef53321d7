"""`boxwood predict`"""

import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import boxwood
from boxwood.cli.applying import columns_for
from boxwood.cli.cluster import in_order, joined
from boxwood.cli.console import announcing_compilation, notice
from boxwood.cli.options import Cluster, Data, Model, check_destination, reads_a_file
from boxwood.data.dialect import ReadOptions
from boxwood.errors import BoxwoodError, counted, notify

if TYPE_CHECKING:
    import polars as pl

    from boxwood.data.files.table import TableFile


@reads_a_file
def predict(
    model: Model,
    data: Data,
    options: ReadOptions,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, as CSV or .parquet.")] = None,
    cluster: Cluster = None,
) -> None:
    """Write the table as CSV, with a column of predictions added."""
    from boxwood.data.files.opening import open_in_parts
    from boxwood.data.files.writing import write_csv, write_parquet
    from boxwood.runtime.files import replacing

    check_destination(out, model, data)
    suffix = "" if out is None else out.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".arff"):
        raise BoxwoodError(f"Predictions are not written as {suffix}. Name a .csv file, which spreadsheets open.")
    estimator = boxwood.load(model)
    with (
        joined(cluster) if cluster else nullcontext() as client,
        nullcontext(sys.stdout.buffer) if out is None else replacing(out) as stream,
        announcing_compilation(),
    ):
        parts = _Predictions(estimator, open_in_parts(data, options, estimator.schema_), client)
        (write_parquet if suffix in (".parquet", ".pq") else write_csv)(parts, stream)
    if out is not None:
        notice(f"Wrote {counted(parts.n_rows, 'prediction')} to {out}.")


class _Predictions:
    """Each part of a file with its predictions; and then one notice for the unseen categories of them all."""

    def __init__(self, estimator: Any, files: Iterable["TableFile"], client: Any) -> None:
        self.estimator = estimator
        self.files = files
        self.client = client
        self.n_rows = 0

    def __iter__(self) -> Iterator["pl.DataFrame"]:
        predict = self.estimator.predict
        parts = self._encoded()
        done = in_order(self.client, predict, parts) if self.client else ((file, predict(rows)) for file, rows in parts)
        for file, answers in done:
            self.n_rows += len(answers)
            yield _with_answers(file, answers.reshape(len(answers), -1))

    def _encoded(self) -> Iterator[tuple["TableFile", Any]]:
        from boxwood.data.encoding import UnseenCategories

        unseen: dict[Any, Counter[Any]] = defaultdict(Counter)
        for file in self.files:
            with (
                columns_for(self.estimator, file) as table,
                warnings.catch_warnings(record=True, action="always") as said,
            ):
                rows = self.estimator.encode(table)
            for message in (warning.message for warning in said):
                if not isinstance(message, UnseenCategories):
                    warnings.warn(message, stacklevel=1)
                for name, counts in getattr(message, "counts", {}).items():
                    unseen[name].update(counts)
            yield file, rows
        if unseen:
            notice(str(UnseenCategories(unseen)))


def _with_answers(file: "TableFile", answers: Any) -> "pl.DataFrame":
    import polars as pl

    result = file.cells
    for output, column in enumerate(answers.T):
        name = "prediction" if answers.shape[1] == 1 else f"prediction_{output + 1}"
        while name in result.columns:
            notify(f"{file.title} already has a column {name!r}, so the new one is {name + '_new'!r}.")
            name += "_new"
        result = result.with_columns(pl.Series(name, column.tolist() if column.dtype == object else column))
    return result
