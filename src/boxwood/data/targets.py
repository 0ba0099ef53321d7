"""Checking and encoding what is to be predicted, and how much each row and class counts."""

import numbers
from typing import Any

import numpy as np

from boxwood.data.cells import Cells, labels_of, library_of
from boxwood.data.limits import MOST_CLASSES, check_limit
from boxwood.data.schema import LEVELLED, TEMPORAL, Value, plain_value
from boxwood.data.sources import is_sparse, native
from boxwood.errors import BoxwoodError, counted, listed
from boxwood.runtime.arrays import Array, Floats, Ints


def target_columns(y: Any, n_rows: int) -> list[Cells]:
    if y is None:
        raise BoxwoodError("Fitting requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise BoxwoodError("The target y cannot be sparse. Pass y.toarray().")
    data = native(y)
    if len(data.shape) not in (1, 2) or 0 in data.shape[1:]:
        raise BoxwoodError(f"y must have one column, or one per output, but its shape is {data.shape}.")
    if data.shape[0] != n_rows:
        raise BoxwoodError(f"X has {counted(n_rows, 'row')} but y has {data.shape[0]:,}. Give one target per row.")
    if len(data.shape) == 1:
        columns = [data]
    elif library_of(data) == "pandas":
        columns = [column for _, column in data.items()]
    else:
        columns = data.get_columns() if library_of(data) else data.T
    targets = [labels_of(column) for column in columns]
    for cells in targets:
        _refuse_rows(cells.missing(), "missing (NaN or None)")
    return targets


def target_names(y: Any) -> tuple[Value, ...] | None:
    names: Any = (y.columns if len(y.shape) == 2 else [y.name]) if library_of(y) else [None]
    return tuple(names) if all(type(name) is str and name for name in names) else None


def _refuse_rows(bad: Array, what: str) -> None:
    if bad.any():
        others = int(bad.sum()) - 1
        also = f" and {counted(others, 'other')}" if others else ""
        raise BoxwoodError(f"The target y is {what} in row {bad.argmax()}{also}, counting from 0. Drop such rows.")


def encode_labels(columns: list[Cells]) -> tuple[Ints, list[Array]]:
    """Class numbers as rows by outputs, and each output's classes in their own type."""
    labels, classes = np.empty((len(columns[0]), len(columns)), np.int32), []
    for output, column in enumerate(columns):
        if column.values.dtype == object:
            _refuse_mixed_types(column.values)
        cells = column.sorted()
        if cells.values.dtype.kind in "fO":
            fractions = [
                value for value in cells.values.tolist() if isinstance(value, float) and not value.is_integer()
            ]
            if fractions and column.codes is None:
                raise BoxwoodError(
                    f"Unknown label type: continuous. The target y holds numbers such as {fractions[0]}, which are "
                    "not classes. Use a regressor, or turn the labels into text."
                )
        check_limit(len(cells.values), MOST_CLASSES, "The target y has {} classes", "For amounts, use a regressor.")
        labels[:, output] = cells.row_codes
        classes.append(cells.values)
    return labels, classes


def match_labels(labels: Ints, classes: list[Array], known: list[Array]) -> Ints:
    """Renumber labels from their own classes to those that a model knows."""
    for output, (own, model_classes) in enumerate(zip(classes, known, strict=False)):
        number_of = {label: number for number, label in enumerate(model_classes.tolist())}
        if unknown := [label for label in own.tolist() if label not in number_of]:
            raise BoxwoodError(f"y has {listed(unknown)}, but the model's classes are {listed(number_of, 20)}.")
        labels[:, output] = np.array([number_of[label] for label in own.tolist()])[labels[:, output]]
    return labels


def _refuse_mixed_types(values: Array) -> None:
    families = {
        "bool" if issubclass(kind, bool | np.bool_) else "number" if issubclass(kind, numbers.Number) else
        "str" if issubclass(kind, str) else kind.__name__
        for kind in set(map(type, values))
    }  # fmt: skip
    if len(families) > 1:
        raise BoxwoodError(f"The labels in y mix types ({', '.join(sorted(families))}). Convert them all to one type.")


def encode_amounts(columns: list[Cells]) -> Floats:
    """A regression target, as rows by outputs."""
    amounts = []
    for cells in columns:
        try:
            if cells.kind in TEMPORAL or cells.values.dtype.kind == "m":
                raise ValueError("it holds dates or durations")
            floats = cells.values.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            cure = "Use a classifier." if cells.kind in LEVELLED else "Convert it to numbers."
            raise BoxwoodError(f"A regression target must be numbers ({error}). {cure}") from None
        amounts.append(floats if cells.codes is None else floats[cells.codes])
        _refuse_rows(~np.isfinite(amounts[-1]), "infinite or NaN")
    return amounts[0][:, None] if len(amounts) == 1 else np.column_stack(amounts)


def non_negative(given: Any, name: str) -> Floats:
    try:
        amounts = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise BoxwoodError(f"{name} must hold only numbers ({error}).") from None
    bad = ~((amounts >= 0) & (amounts < np.inf))
    if bad.any():
        where = ", ".join(map(str, np.argwhere(np.atleast_1d(bad))[0]))
        raise BoxwoodError(f"{name} must be finite and not negative, but {name}[{where}] is {amounts[bad][0]}.")
    return amounts


def checked_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weight = non_negative(native(sample_weight), "sample_weight")
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise BoxwoodError(
            f"sample_weight needs one number for each of {n_rows:,} rows, but its shape is {weight.shape}."
        )
    with np.errstate(over="ignore"):
        total = weight.sum()
    if not 0 < total < np.inf:
        raise BoxwoodError("The sum of sample_weight must be finite and above zero: at least one row must count.")
    return weight


def class_weights(given: Any, labels: Ints, classes: list[Array], weight: Floats | None) -> Floats | None:
    """Outputs by classes, from scikit-learn's forms of `class_weight`."""
    if given is None:
        return None
    per_output = given if isinstance(given, list) else [given] * (len(classes) if isinstance(given, str) else 1)
    if len(per_output) != len(classes):
        raise BoxwoodError(f"class_weight must be 'balanced', or a list of {len(classes)} dicts: one per output.")
    weights = np.ones((len(classes), max(map(len, classes))))
    for output, (choice, known) in enumerate(zip(per_output, classes, strict=True)):
        if choice == "balanced":
            totals = np.bincount(labels[:, output], weight, len(known))
            share = totals.sum() / np.count_nonzero(totals)
            np.divide(share, totals, out=weights[output, : len(known)], where=totals > 0)
            continue
        if not isinstance(choice, dict):
            raise BoxwoodError(f"class_weight must map each class to a weight, but it holds {choice!r}.")
        names = [plain_value(label) for label in known]
        by_name = {plain_value(label): amount for label, amount in choice.items()}
        # A fold may lack a class. But an unknown key beside an unweighted class is a misspelling.
        if (unknown := by_name.keys() - set(names)) and set(names) - by_name.keys():
            raise BoxwoodError(f"class_weight names {listed(unknown)}, but the classes are {listed(names, 20)}.")
        weights[output, : len(known)] = non_negative([by_name.get(name, 1.0) for name in names], "class_weight")
    return weights


def cost_matrix(given: Any, classes: list[Array]) -> Floats | None:
    if given is None:
        return None
    if len(classes) > 1:
        raise BoxwoodError("costs apply to a single output, but y has several.")
    costs, count = non_negative(given, "costs"), len(classes[0])
    if costs.shape != (count, count):
        raise BoxwoodError(
            f"costs must be {count} by {count}, with a row per true class and a column per predicted class in the "
            f"order {listed(map(plain_value, classes[0]), 20)}, but its shape is {costs.shape}."
        )
    return costs
