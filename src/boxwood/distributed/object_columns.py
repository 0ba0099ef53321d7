"""Dask turns every column of Python objects into text. Those of booleans, numbers or dates are turned back."""

from typing import Any

import pandas as pd
import polars as pl

# Dask has no public way to ask what a column was before it became text.
from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._expr import ArrowStringConversion
from dask.dataframe.dask_expr.io import FromPandas

from boxwood.data.cells import cells_of
from boxwood.data.schema import LEVELLED, ColumnKind
from boxwood.data.text.parsed import Parser


def with_objects_restored(X: Any) -> Any:
    kinds = _kinds_before_conversion(X)
    if not kinds:
        return X
    meta = X._meta.astype(dict.fromkeys(kinds, object))
    return X.map_partitions(_restored, kinds, meta=meta, enforce_metadata=False)


def _kinds_before_conversion(X: Any) -> dict[Any, ColumnKind]:
    texts = {name for name, dtype in X.dtypes.items() if isinstance(dtype, pd.StringDtype)}
    kinds = {}
    for step in X.expr.walk() if texts else ():
        if isinstance(step, FromPandas) and step.ndim == 2:
            source = step.operand("frame")._data
        elif isinstance(step, ArrowStringConversion) and step.ndim == 2:
            source = new_collection(step.frame)
        else:
            continue
        for name in texts.intersection(source.columns[source.dtypes == object]):  # noqa: E721 (it compares each)
            values = _first_values(source[name])
            if len(values) and (kind := cells_of(values).kind) not in LEVELLED:
                kinds[name] = kind
    return kinds


def _first_values(column: Any) -> Any:
    """Of a Dask column, those in the first partition that has any."""
    if isinstance(column, pd.Series):
        return column.dropna()
    partitions = (part.compute().dropna() for part in column.to_delayed())
    return next((values for values in partitions if len(values)), ())


def _restored(part: Any, kinds: dict[Any, ColumnKind]) -> Any:
    part = part.copy(deep=False)
    for name, kind in kinds.items():
        text = pl.Series(part[name].to_numpy(object, na_value=None).tolist(), dtype=pl.String)
        parser = Parser(kind)
        values = parser(text, parser.conventions[0])
        if values.null_count() == text.null_count():
            part[name] = pd.Series(values.to_list(), part.index, object)
    return part
