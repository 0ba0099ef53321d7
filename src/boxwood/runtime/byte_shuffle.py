"""The byte shuffle of Blosc and HDF5: every value's lowest byte, then every second byte, and so on."""

import numpy as np

from boxwood.runtime.arrays import Array, Ints, read_only
from boxwood.runtime.compiling import kernel

FEWEST_FOR_KERNEL = 2048  # a small model should not wait for the compiler
TILE = 2048


def shuffle_bytes(values: Array) -> bytes:
    """`values` is a little-endian vector."""
    return values.view(np.uint8).reshape(len(values), -1).T.tobytes()


def unshuffle_bytes(data: memoryview, dtype: str) -> Array:
    by_byte = np.frombuffer(data, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    if by_byte.shape[1] < FEWEST_FOR_KERNEL or len(by_byte) == 1:
        return by_byte.T.copy().view(dtype)
    words = np.zeros(by_byte.shape[1], f"u{len(by_byte)}")
    _join(read_only(by_byte), words)
    return words.view(np.dtype(dtype).newbyteorder("="))


@kernel
def _join(by_byte: Ints, words: Ints) -> None:
    for start in range(0, len(words), TILE):
        tile = words[start : start + TILE]
        for byte in range(len(by_byte)):
            line = by_byte[byte, start:]
            shift = np.uint64(8 * byte)
            for index in range(len(tile)):
                tile[index] |= np.uint64(line[index]) << shift
