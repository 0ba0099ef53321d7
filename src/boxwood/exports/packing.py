"""Arrays and parameter values as plain data, and back. Nothing here can carry code to run."""

import inspect
from typing import Annotated, Any

import msgspec
import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.runtime.arrays import Array
from boxwood.runtime.byte_shuffle import shuffle_bytes, unshuffle_bytes

_PLAIN_DTYPE = r"^[<|]([biufUS]\d{1,6}|[mM]8\[\w+\])$"
FEWEST_TO_SHUFFLE = 64
# The only classes that a file can name. Their constructors, in `sklearn.model_selection`, just keep their arguments.
SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)
_NARROW_RANGES = {
    np.dtype(name): (np.iinfo(name).min, np.iinfo(name).max) for name in ("<u1", "<i1", "<u2", "<i2", "<i4")
}


class PackedArray(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An array's little-endian bytes, in row-major order.

    With `held_as`, the values were first cast to that type, which holds them exactly, and `data` has every
    value's first byte, then every second byte, and so on. Shuffled bytes compress far better.
    """

    dtype: Annotated[str, msgspec.Meta(pattern=_PLAIN_DTYPE)]
    shape: list[Annotated[int, msgspec.Meta(ge=0)]]
    data: memoryview
    held_as: Annotated[str, msgspec.Meta(pattern=r"^[<|][iuf][1248]$")] | None = None


def pack_array(array: Array, dtype: Any = None) -> PackedArray:
    little = np.dtype(dtype or array.dtype).newbyteorder("<")
    array = array.astype(little, copy=False)
    if array.size < FEWEST_TO_SHUFFLE or little.kind not in "iuf":
        return PackedArray(little.str, list(array.shape), memoryview(array.tobytes()))
    values = _narrowed(array.ravel())
    return PackedArray(little.str, list(array.shape), memoryview(shuffle_bytes(values)), values.dtype.str)


def _narrowed(values: Array) -> Array:
    low = values.min().item()
    high = values.max().item()
    for narrow, (least, most) in _NARROW_RANGES.items():
        if narrow.itemsize < values.itemsize and least <= low and high <= most:
            narrowed = values.astype(narrow)
            return narrowed if values.dtype.kind != "f" or (narrowed == values).all() else values
    return values


def unpack_array(packed: PackedArray, dtype: Any = None, ndim: int | None = None) -> Array:
    stored = np.dtype(packed.dtype)
    if (dtype is not None and stored != np.dtype(dtype).newbyteorder("<")) or ndim not in (None, len(packed.shape)):
        raise ValueError("an array has the wrong type")
    if packed.held_as is None:
        return np.frombuffer(packed.data, stored).reshape(packed.shape).astype(stored.newbyteorder("="))
    if stored.kind not in "iuf":
        raise ValueError("an array has the wrong type")
    with np.errstate(all="ignore"):
        return (
            unshuffle_bytes(packed.data, packed.held_as)
            .reshape(packed.shape)
            .astype(stored.newbyteorder("="), copy=False)
        )


def pack_value(value: Any) -> Any:
    """Whatever MessagePack has no type for becomes a map with one key, which names the type."""
    if value is None or type(value) in (bool, float, str, bytes):
        return value
    if type(value) is int:
        return value if -(2**63) <= value < 2**63 else {"integer": str(value)}
    if isinstance(value, np.number | np.bool_ | np.str_):
        return pack_value(value.item())
    if type(value) is list:
        return [pack_value(item) for item in value]
    if isinstance(value, tuple | set | range):
        return {"tuple": pack_value(list(value))}
    if isinstance(value, dict):
        return {"dict": [[pack_value(key), pack_value(item)] for key, item in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random_state": pack_value(value.get_state())}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype != object:
            return {"array": msgspec.structs.asdict(pack_array(array))}
        return {"objects": [list(array.shape), pack_value(array.ravel().tolist())]}
    if hasattr(value, "get_n_splits"):
        return {"splitter": [type(value).__name__, pack_value(_splitter_arguments(value))]}
    raise BoxwoodError(f"A model file cannot hold {value!r}. Use text, numbers or booleans as labels and parameters.")


def _splitter_class(name: str) -> Any:
    from sklearn import model_selection

    return getattr(model_selection, name) if name in SPLITTERS else None


def _splitter_arguments(splitter: Any) -> dict[str, Any]:
    kind = type(splitter)
    if _splitter_class(kind.__name__) is not kind:
        raise BoxwoodError(
            f"A model file holds no code, so of splitters only scikit-learn's own, and not a {kind.__name__}. "
            "Give cv as a list of (train, test) indices."
        )
    kept = vars(splitter) | getattr(splitter, "cvargs", {})  # where a repeated splitter keeps `n_splits`
    return {name: kept[name] for name in inspect.signature(kind).parameters}


def unpack_value(packed: Any) -> Any:
    match packed:
        case None | bool() | int() | float() | str() | bytes():
            return packed
        case list():
            return [unpack_value(item) for item in packed]
        case {"integer": str(digits)}:
            return int(digits)
        case {"tuple": list(items)}:
            return tuple(unpack_value(items))
        case {"dict": list(pairs)}:
            return dict(unpack_value(pairs))
        case {"random_state": state}:
            generator = np.random.RandomState()
            generator.set_state(unpack_value(state))
            return generator
        case {"array": array}:
            return unpack_array(msgspec.convert(array, PackedArray))
        case {"objects": [list(shape), list(items)]}:
            return np.fromiter(unpack_value(items), object, len(items)).reshape(shape)
        case {"splitter": [str(name), arguments]} if name in SPLITTERS:
            return _splitter_class(name)(**unpack_value(arguments))
    raise ValueError("a value is of an unknown type")
