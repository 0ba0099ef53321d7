"""What each parameter may be. A name means the same in every estimator, so it is checked in one place."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.pruning.methods import METHODS, RULES


class Allowed(NamedTuple):
    description: str
    test: Callable[[Any], object]


def whole(least: int) -> Allowed:
    return Allowed(f"a whole number from {least} up", lambda value: _is_whole(value) and value >= least)


def number(least: float, most: float = math.inf) -> Allowed:
    limits = f"from {least} up" if most == math.inf else f"from {least} to {most}"
    return Allowed(f"a number {limits}", lambda value: isinstance(value, Real) and least <= float(value) <= most)


def words(*choices: str) -> Allowed:
    return Allowed(", ".join(map(repr, choices)), lambda value: isinstance(value, str) and value in choices)


def _is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


NONE = Allowed("None", lambda value: value is None)
SHARE = Allowed("a fraction above 0.0 and up to 1.0", _is_share)
FLAG = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
LEVEL = Allowed("a number above 0 and up to 1", lambda value: isinstance(value, Real) and 0 < float(value) <= 1)
POSITIVE = Allowed("a number above 0", lambda value: isinstance(value, Real) and 0 < float(value) < math.inf)
SEQUENCE = Allowed("a list", lambda value: hasattr(value, "__len__") and not isinstance(value, str | dict))

PARAMETERS: dict[str, tuple[Allowed, ...]] = {
    "splitter": (words("best", "random"),),
    "splits": (words("axis", "linear", "quadratic"),),
    "max_terms": (NONE, whole(1)),
    "effort": (number(0, 1000),),
    "shrinkage": (number(0, 10**9),),
    "max_depth": (NONE, whole(1)),
    "min_samples_split": (whole(2), SHARE),
    "min_samples_leaf": (whole(1), Allowed("a fraction between 0 and 1", lambda value: _is_share(value) and value < 1)),
    "min_weight_fraction_leaf": (number(0, 0.5),),
    "max_features": (NONE, whole(1), SHARE, words("sqrt", "log2")),
    "random_state": (
        NONE,
        Allowed("a whole number from 0 to 2**32 - 1", lambda value: _is_whole(value) and 0 <= value < 2**32),
        Allowed("a numpy RandomState", lambda value: isinstance(value, np.random.RandomState)),
    ),
    "max_leaf_nodes": (NONE, whole(2)),
    "min_impurity_decrease": (number(0),),
    "class_weight": (
        NONE,
        words("balanced"),
        Allowed("a dict or a list of them", lambda v: isinstance(v, dict | list)),
    ),
    "ccp_alpha": (number(0),),
    "monotonic_cst": (NONE, SEQUENCE, Allowed("a dict by column name", lambda value: isinstance(value, dict))),
    "categorical_features": (NONE, words("from_dtype"), SEQUENCE),
    "pruning": (NONE, words(*METHODS)),
    "pruning_rule": (words(*RULES),),
    "cv": (
        whole(2),
        Allowed(
            "a splitter or a list of (train, test) indices", lambda v: SEQUENCE.test(v) or (hasattr(v, "get_n_splits"))
        ),
    ),
    "confidence": (Allowed("a number above 0 and up to 0.5", lambda value: _is_share(value) and value <= 0.5),),
    "min_cases": (POSITIVE,),
    "subtree_raising": (FLAG,),
    "alpha_merge": (LEVEL,),
    "alpha_split": (LEVEL,),
    "bonferroni": (FLAG,),
    "exhaustive": (FLAG,),
    "alpha": (POSITIVE,),
    "var_smoothing": (number(0, 10**9),),
    "priors": (NONE, SEQUENCE),
    "n_neighbors": (whole(1),),
    "weights": (words("uniform", "distance"),),
    "scale": (FLAG,),
    "n_estimators": (whole(1),),
    "bootstrap": (FLAG,),
    "warm_start": (FLAG,),
    "verbose": (FLAG, whole(0)),
    "oob_score": (FLAG, Allowed("a function of y and the predictions", callable)),
    "max_samples": (
        NONE,
        whole(1),
        Allowed("a fraction above 0.0", lambda v: isinstance(v, float | np.floating) and 0 < v < math.inf),
    ),
    "n_trees": (whole(1),),
    "costs": (NONE, SEQUENCE),
    "max_bins": (NONE, whole(2)),
    "n_jobs": (NONE, Allowed("a whole number other than 0", lambda value: _is_whole(value) and value != 0)),
}


def check_parameters(estimator: object, rules: dict[str, tuple[Allowed, ...]]) -> None:
    for name, value in vars(estimator).items():
        if name in rules:
            check_value(name, value, rules[name], type(estimator).__name__)


def check_value(name: str, value: Any, choices: tuple[Allowed, ...], owner: str) -> None:
    for allowed in choices:
        if allowed.test(value):
            return
    described = ", or ".join(allowed.description for allowed in choices)
    raise BoxwoodError(f"The {name!r} parameter of {owner} must be {described}. Got {value!r} instead.")


def count_of(amount: Any, n_rows: int) -> int:
    """A number of rows, given as itself or as a share of the table."""
    return int(amount) if _is_whole(amount) else math.ceil(amount * n_rows)


def columns_per_node(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if _is_whole(max_features):
        return int(max_features)
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return max(1, int(max_features * n_columns))
