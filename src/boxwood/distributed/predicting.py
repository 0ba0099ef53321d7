"""Answers for a Dask frame, as Dask columns that are computed when asked for."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from boxwood.distributed.graphs import shared
from boxwood.runtime.arrays import Array


def lazily(answer: Callable[[Any], Array], frame: Any, example: Array, columns: Any) -> Any:
    """A series if `example`, some answer of `answer`'s, is a vector; else a frame with these `columns`."""
    meta = _labelled(example[:0], frame._meta.index, columns)
    job = shared((answer, example[:0], columns))
    return frame.map_partitions(_answered, job, meta=meta, enforce_metadata=False)


def _answered(part: Any, job: tuple[Callable[[Any], Array], Array, Any]) -> Any:
    answer, nothing, columns = job
    return _labelled(answer(part) if len(part) else nothing, part.index, columns)


def _labelled(answers: Array, index: Any, columns: Any) -> Any:
    dtype = object if answers.dtype.kind in "OUS" else answers.dtype  # pandas would infer one for each partition
    if answers.ndim == 1:
        return pd.Series(answers, index, dtype, "prediction")
    return pd.DataFrame(answers, index, columns, dtype)
