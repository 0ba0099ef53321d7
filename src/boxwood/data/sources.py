"""A table of any library, as numbered columns."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxwood.data.cells import Cells, cells_of, library_of
from boxwood.data.dialect import PANDAS_ATTRIBUTE, UNKNOWN_DIALECT, FileDialect
from boxwood.data.schema import ColumnKind, Value, plain_value
from boxwood.errors import BoxwoodError, listed
from boxwood.runtime.arrays import Array, Flags

FEWEST_FOR_A_BLOCK = 4
_POLARS_NUMBERS = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt32", "UInt16", "UInt8"}


@dataclass(frozen=True)
class Source:
    data: Any
    library: str  # "numpy", "sparse", "pandas" or "polars"
    names: tuple[Value, ...] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape  # type: ignore[no-any-return]

    @property
    def dialect(self) -> FileDialect:
        """Of the file that the table was read from, if `read_table` made it."""
        if self.library == "pandas" and (written := self.data.attrs.get(PANDAS_ATTRIBUTE)):
            import msgspec

            return msgspec.json.decode(written, type=FileDialect)
        return getattr(self.data, "dialect", UNKNOWN_DIALECT) if self.library == "polars" else UNKNOWN_DIALECT

    def cells(self, index: int) -> Cells:
        if self.library == "pandas":
            label = self.data.columns[index]
            return cells_of(self.data[label] if type(label) is str else self.data.iloc[:, index])  # twice as fast
        if self.library == "polars":
            return cells_of(self.data.to_series(index))
        column = self.data[:, index]
        if column.dtype.kind in "US":  # NumPy turned the numbers of a mixed table into text
            try:
                return Cells(ColumnKind.NUMBER, column.astype(np.float64))
            except ValueError:
                pass
        return cells_of(column)

    def numbers(self) -> Any:
        """The whole table, if it is already one block of numbers."""
        if self.library == "pandas":
            dtypes = set(self.data.dtypes.tolist())
            dtype = dtypes.pop()
            return self.data.to_numpy() if not dtypes and isinstance(dtype, np.dtype) and dtype.kind in "fiu" else None
        return self.data if self.library == "numpy" and self.data.dtype.kind in "fiu" else None

    def number_block(self, places: list[int]) -> tuple[list[int], Array]:
        """Which of a frame's columns at these places hold plain numbers, and their cells, in one step."""
        dtypes, is_pandas = self.data.dtypes, self.library == "pandas"
        if is_pandas:
            dtypes = dtypes.tolist()
            plain = [at for at in places if isinstance(dtypes[at], np.dtype) and dtypes[at].kind in "fiu"]
        else:
            plain = [at for at in places if type(dtypes[at]).__name__ in _POLARS_NUMBERS]
        if len(plain) < FEWEST_FOR_A_BLOCK:
            return [], np.empty((self.shape[0], 0))
        if plain == list(range(len(dtypes))):
            return plain, self.data.to_numpy()
        return plain, (self.data.take(plain, axis=1) if is_pandas else self.data[:, plain]).to_numpy()


def is_sparse(thing: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(thing))


def is_dask_frame(thing: object) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(thing, frames.DataFrame)


def native(thing: Any) -> Any:
    """A pandas, Polars, SciPy or NumPy object with the same contents. Arrow data becomes Polars."""
    if type(thing) is np.ndarray or library_of(thing) or is_sparse(thing):
        return thing
    if isinstance(thing, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(thing), np.nan if thing.dtype.kind == "f" else None, thing.data)  # type: ignore[arg-type]
    if is_dask_frame(thing):
        raise BoxwoodError(
            "Only predicting, and fitting a DecisionTree or a RandomForest, take a Dask frame. If the table fits in "
            "memory, pass frame.compute(); otherwise a sample of it."
        )
    if type(thing).__name__ == "LazyFrame":
        return thing.collect()
    if hasattr(thing, "__arrow_c_stream__") or hasattr(thing, "__arrow_c_array__"):
        from boxwood.data.arrow import from_arrow

        return from_arrow(thing)
    try:
        array = np.asarray(thing)
    except ValueError as error:
        raise BoxwoodError("The rows differ in length. Give every row a value, or None, for each column.") from error
    # NumPy would turn the numbers of a mixed list into text.
    return np.array(thing, object) if array.dtype.kind in "US" and isinstance(thing, list | tuple) else array


def check_row_order(X: Any, **columns: Any) -> None:
    """Rows are paired by position. A pandas index can show that only one side was shuffled or sorted."""
    if library_of(X) != "pandas":
        return
    for name, column in columns.items():
        if library_of(column) != "pandas" or len(column) != len(X) or X.index.equals(column.index):
            continue
        if X.index.isin(column.index).all() and column.index.isin(X.index).all():
            raise BoxwoodError(
                f"X and {name} have the same index in different orders, so their rows would be paired wrongly. Pass "
                f"{name}.loc[X.index] to pair them by index, or {name}.to_numpy() to pair them by position."
            )


def rows_of(table: Any, chosen: Flags) -> Any:
    """Of a table or a column of any library."""
    data, rows = native(table), np.flatnonzero(chosen)
    return data.iloc[rows] if library_of(data) == "pandas" else (data.tocsr() if is_sparse(data) else data)[rows]


def source_of(X: Any) -> Source:
    data = native(X)
    shape = data.shape
    if len(shape) != 2:
        raise BoxwoodError(
            f"X must be a table of rows and columns, but it has {len(shape)} dimension(s). Reshape your data: "
            "X.reshape(-1, 1) if it is one column, X.reshape(1, -1) if it is one row."
        )
    if 0 in shape:
        what = "sample" if shape[0] == 0 else "feature"
        raise BoxwoodError(f"The table is empty: it has 0 {what}(s) (shape={shape}) while a minimum of 1 is required.")
    if type(data) is np.ndarray:
        return Source(data, "numpy")
    library = library_of(data)
    if not library:
        return Source(data, "sparse")
    names = tuple(data.columns) if library == "polars" else tuple(map(plain_value, data.columns.tolist()))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise BoxwoodError(f"More than one column is named {listed(repeated)}. Give each its own name.")
    return Source(data, library, names)
