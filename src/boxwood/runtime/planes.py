"""Numbers as planes: every value's lowest byte, then every second byte, and so on."""

import numpy as np

from boxwood.runtime.arrays import Array, Ints, read_only
from boxwood.runtime.compiling import kernel

FEWEST_FOR_KERNEL = 2048  # a small model should not wait for the compiler
TILE = 2048


def to_planes(values: Array) -> bytes:
    """`values` is a little-endian vector."""
    return values.view(np.uint8).reshape(len(values), -1).T.tobytes()


def from_planes(data: memoryview, dtype: str) -> Array:
    planes = np.frombuffer(data, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    if planes.shape[1] < FEWEST_FOR_KERNEL or len(planes) == 1:
        return planes.T.copy().view(dtype)
    words = np.zeros(planes.shape[1], f"u{len(planes)}")
    _join(read_only(planes), words)
    return words.view(np.dtype(dtype).newbyteorder("="))


@kernel
def _join(planes: Ints, words: Ints) -> None:
    for start in range(0, len(words), TILE):
        tile = words[start : start + TILE]
        for byte in range(len(planes)):
            plane, shift = planes[byte, start:], np.uint64(8 * byte)
            for index in range(len(tile)):
                tile[index] |= np.uint64(plane[index]) << shift
