"""`save` and `load`: a fitted model as data only. See docs/model-format.md."""

import os
from typing import Annotated, Any

import msgspec
import numpy as np

from boxwood.data.dialect import UNKNOWN_DIALECT, FileDialect
from boxwood.data.limits import MOST_COLUMNS
from boxwood.data.schema import LEVELLED, Column, ColumnKind, Schema, plain_value
from boxwood.errors import BoxwoodError, ModelFileError
from boxwood.estimators.catalogue import ESTIMATORS
from boxwood.estimators.model import Classifier, Model
from boxwood.exports.container import read_container, write_container
from boxwood.exports.migration import StoredHabits, migrated
from boxwood.exports.packing import PackedArray, pack_array, pack_value, unpack_array, unpack_value
from boxwood.runtime.threads import map_tasks, thread_count
from boxwood.tree.checks import MalformedTreeError, check_tree
from boxwood.tree.structure import NODE_ARRAYS, SIDE_TABLES, Tree

# The arrays of a `Tree` that may be absent, with their dimensions.
OPTIONAL_ARRAYS = {"estimates": 2, "class_weight": 1, "costs": 2, "size_curve": 2}


class StoredColumn(msgspec.Struct, forbid_unknown_fields=True):
    index: int
    kind: ColumnKind
    levels: list[Any]
    is_zone_aware: bool = False


class StoredSchema(msgspec.Struct, forbid_unknown_fields=True):
    width: Annotated[int, msgspec.Meta(ge=1, le=MOST_COLUMNS)]
    names: list[Any] | None
    others: list[StoredColumn]
    targets: list[Any] | None
    dialect: FileDialect = UNKNOWN_DIALECT
    extents: PackedArray | None = None
    percent_points: bool = True  # formats 1 and 2 have no such key
    habits: StoredHabits | None = None  # only in format 2


class StoredModel(msgspec.Struct, forbid_unknown_fields=True):
    estimator: str
    parameters: dict[str, Any]
    schema: StoredSchema
    classes: list[Any]
    trees: list[dict[str, PackedArray]]
    arrays: dict[str, PackedArray] = {}


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. If that fails or is interrupted, a file already at `path` is left whole."""
    name = type(model).__name__
    if ESTIMATORS.get(name) is not type(model):
        raise BoxwoodError(f"Only Boxwood's own estimators can be saved, and {name} is not one. Pickle it instead.")
    model.check_fitted()
    model.check_parameters()
    trees, arrays = model.stored()
    stored = StoredModel(
        estimator=name,
        parameters={key: pack_value(value) for key, value in model.get_params().items()},
        schema=_store_schema(model.schema_),
        classes=pack_value(model.classes_by_output()),
        trees=map_tasks(lambda _, tree: _store_tree(tree), trees, thread_count(model.n_jobs)),
        arrays={name: pack_array(array) for name, array in arrays.items()},
    )
    write_container(msgspec.msgpack.encode(stored), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. The file is checked in full, and nothing in it is run."""
    payload = read_container(path)
    try:
        return _restore(msgspec.msgpack.decode(payload, type=StoredModel))
    except (
        msgspec.DecodeError,
        MalformedTreeError,
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ModelFileError(f"{path} is not a valid model: {error}") from None


def _store_schema(schema: Schema) -> StoredSchema:
    def values(items: tuple[Any, ...] | None) -> Any:
        return None if items is None else pack_value(list(items))

    return StoredSchema(
        width=schema.width,
        names=values(schema.names),
        others=[StoredColumn(at, own.kind, values(own.levels), own.is_zone_aware) for at, own in schema.others.items()],
        targets=values(schema.targets),
        dialect=schema.dialect,
        extents=None if schema.extents is None else pack_array(schema.extents),
        percent_points=schema.percent_points,
    )


def _store_tree(tree: Tree) -> dict[str, PackedArray]:
    arrays = {name: pack_array(getattr(tree, name), dtype) for name, dtype in NODE_ARRAYS.items()}
    arrays["n_classes"] = pack_array(tree.n_classes, np.int64)
    arrays["blends_missing"] = pack_array(np.array(tree.blends_missing))
    arrays |= {name: pack_array(array) for name in OPTIONAL_ARRAYS if (array := getattr(tree, name)) is not None}
    for name, empty in SIDE_TABLES.items():
        if len(getattr(tree, name).node):
            for field, column, model in zip(empty._fields, getattr(tree, name), empty, strict=True):
                arrays[f"{name}.{field}"] = pack_array(column, model.dtype)
    return arrays


def _restore(stored: StoredModel) -> Model:
    if stored.estimator not in ESTIMATORS:
        raise ValueError(f"it holds a {stored.estimator}, which this version does not have. Upgrade Boxwood.")
    model = ESTIMATORS[stored.estimator](**{key: unpack_value(value) for key, value in stored.parameters.items()})
    model.check_parameters()
    schema = _restore_schema(stored.schema)
    classes = unpack_value(stored.classes)
    trees = map_tasks(lambda _, arrays: _restore_tree(arrays, schema), stored.trees, thread_count(None))
    shapes = [getattr(known, "shape", ()) for known in classes]
    if isinstance(model, Classifier) != bool(classes) or any(len(shape) != 1 or shape == (0,) for shape in shapes):
        raise ValueError("its classes do not match its estimator")
    if any(shapes != ([(count,) for count in tree.n_classes] if tree.is_classifier else []) for tree in trees):
        raise ValueError("its classes do not match its tree")
    return model.restore(trees, {name: unpack_array(array) for name, array in stored.arrays.items()}, schema, classes)


def _restore_schema(stored: StoredSchema) -> Schema:
    def values(items: list[Any] | None) -> Any:
        return None if items is None else tuple(map(plain_value, unpack_value(items)))

    others = {
        column.index: Column(column.kind, values(column.levels), column.is_zone_aware) for column in stored.others
    }
    if not all(0 <= index < stored.width for index in others):
        raise ValueError("a column is out of range")
    if stored.names is not None and len(set(values(stored.names))) != stored.width:
        raise ValueError("its columns and their names do not match")
    extents = None if stored.extents is None else unpack_array(stored.extents, np.float64, 2)
    if extents is not None and extents.shape != (2, stored.width):
        raise ValueError("its columns and their extents do not match")
    if stored.dialect.encoding is not None:
        "".encode(stored.dialect.encoding)  # raises a LookupError for one that does not exist
    schema = Schema(
        width=stored.width,
        names=values(stored.names),
        others=others,
        targets=values(stored.targets),
        dialect=stored.dialect,
        extents=extents,
        percent_points=stored.percent_points,
    )
    return schema if stored.habits is None else migrated(schema, stored.habits)


def _restore_tree(arrays: dict[str, PackedArray], schema: Schema) -> Tree:
    parts: dict[str, Any] = {name: unpack_array(arrays[name], dtype, 1) for name, dtype in NODE_ARRAYS.items()}
    parts |= {
        name: unpack_array(arrays[name], np.float64, ndim) for name, ndim in OPTIONAL_ARRAYS.items() if name in arrays
    }
    if "terms.node" in arrays:  # format 1 had no origins
        zeros = pack_array(np.zeros(len(unpack_array(arrays["terms.node"], np.int32, 1))))
        arrays = {"terms.origin": zeros, "terms.factor_origin": zeros, **arrays}
    for name, empty in SIDE_TABLES.items():
        if f"{name}.node" in arrays:
            columns = zip(empty._fields, empty, strict=True)
            parts[name] = empty._make(
                unpack_array(arrays[f"{name}.{field}"], model.dtype, 1) for field, model in columns
            )
    parts["blends_missing"] = bool(unpack_array(arrays["blends_missing"], np.bool_, 0))
    tree = Tree(schema.width, unpack_array(arrays["n_classes"], np.int64, 1), **parts)
    check_tree(tree)
    if not len(tree.levels.node):
        return tree
    columns_asked, which = np.unique(tree.feature[tree.levels.node], return_inverse=True)
    known = np.array([len(column.levels) * (column.kind in LEVELLED) for column in map(schema.column, columns_asked)])
    if ((tree.levels.code < 0) | (tree.levels.code >= known[which])).any():
        raise ValueError("a category is out of range")
    return tree
