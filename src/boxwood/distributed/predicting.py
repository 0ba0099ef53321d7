"""Answers for a Dask frame, as Dask columns that are computed when asked for."""

from collections.abc import Callable
from typing import Any

import dask
import numpy as np
import pandas as pd

from boxwood.distributed.graphs import graph_constant, lazy_call
from boxwood.distributed.pairing import TARGET, WEIGHT, paired
from boxwood.runtime.arrays import Array


def lazily(answer: Callable[[Any], Array], frame: Any, example: Array, columns: Any) -> Any:
    """A series if `example`, some answer of `answer`'s, is a vector; else a frame with these `columns`."""
    meta = _labelled(example[:0], frame._meta.index, columns)
    job = graph_constant((answer, example[:0], columns))
    return frame.map_partitions(_answered, job, meta=meta, enforce_metadata=False)


def targets_and_answers(predict: Callable[[Any], Array], X: Any, y: Any, weight: Any) -> tuple[Any, Any, Any]:
    """Each row's target, answer and weight, in memory. Computed one by one, they could come in different orders."""
    rows = paired(X, y, weight)
    job = graph_constant(predict)
    filled = [part for part, length in zip(rows.partitions, rows.lengths, strict=True) if length]
    found = pd.concat(dask.compute(*(lazy_call(_beside_target, part, job) for part in filled)))
    return np.asarray(found[TARGET]), np.asarray(found["prediction"]), found.get(WEIGHT)


def _beside_target(part: Any, predict: Callable[[Any], Array]) -> Any:
    added = [name for name in (TARGET, WEIGHT) if name in part.columns]
    return part[added].assign(prediction=predict(part.drop(columns=added)))


def _answered(part: Any, job: tuple[Callable[[Any], Array], Array, Any]) -> Any:
    answer, nothing, columns = job
    return _labelled(answer(part) if len(part) else nothing, part.index, columns)


def _labelled(answers: Array, index: Any, columns: Any) -> Any:
    dtype = object if answers.dtype.kind in "OUS" else answers.dtype  # pandas would infer one for each partition
    if answers.ndim == 1:
        return pd.Series(answers, index, dtype, "prediction")
    return pd.DataFrame(answers, index, columns, dtype)
