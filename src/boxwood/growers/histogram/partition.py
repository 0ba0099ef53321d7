"""Dividing a node's rows between its children."""

from typing import Any

import numpy as np

from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined


@inlined
def partition_by_code(codes: Ints, row_stride: Any, rows: Array, divided: Array, node: Record) -> Any:
    """A row's code is at row × `row_stride`. Left rows fill `divided` from its start, and right ones from its end.

    Returns the number on the left. A row's side cannot be predicted, so the loop has no branch on it.
    """
    # Missing values have the code 0. If they go right, taking 1 from every byte wraps theirs round to the highest.
    shift = np.uint8(node.missing_child == 1)
    last_left = np.uint8(node.last_left_code - shift)
    next_left = np.uint64(0)
    next_right = np.uint64(len(rows) - 1)
    for index in range(len(rows)):
        source = rows[index]
        goes_right = np.uint64(np.uint8(codes[source.row * row_stride] - shift) > last_left)
        destination = divided[next_right if goes_right else next_left]
        # Field by field is quicker than copying the whole record.
        row, target, weight = source.row, source.target, source.weight
        destination.row, destination.target, destination.weight = row, target, weight
        next_left += np.uint64(1) - goes_right
        next_right -= goes_right
    return np.int64(next_left)
