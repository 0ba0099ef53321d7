"""Prediction methods that, given a Dask frame, return Dask's own lazy columns."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from boxwood.data.encoding import Encoded, match_names
from boxwood.data.sources import is_dask_frame

Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_on_dask(method: Method) -> Method:
    @functools.wraps(method)
    def either(self: Any, X: Any, *others: Any, **named: Any) -> Any:
        return _lazy_answers(self, method.__name__, X) if is_dask_frame(X) else method(self, X, *others, **named)

    return cast(Method, either)


def _lazy_answers(model: Any, name: str, frame: Any) -> Any:
    from boxwood.distributed.predicting import lazily

    model.check_fitted()
    match_names(tuple(frame.columns.tolist()), len(frame.columns), model.schema_)  # now, and not at compute time
    model = copy.copy(model)  # a later fit must not change these answers
    example = getattr(model, name)(Encoded(np.full((1, model.n_features_in_), np.nan)))
    if isinstance(example, list):
        return [
            lazily(functools.partial(_of_output, getattr(model, name), output), frame, example[output], classes)
            for output, classes in enumerate(model.classes_)
        ]
    return lazily(getattr(model, name), frame, example, model.classes_ if name.endswith("proba") else None)


def _of_output(method: Callable[[Any], Any], output: int, part: Any) -> Any:
    return method(part)[output]
