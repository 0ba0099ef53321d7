"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
# One element of a structured array. Kernels read and write its fields as attributes.
Record: TypeAlias = Any


def read_only(array: Array) -> Array:
    """A view that Numba types alike whether or not the owner may write, so kernels compile once."""
    view = array.view()
    view.flags.writeable = False
    return view
