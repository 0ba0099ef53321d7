"""n ln n, of which every entropy is a sum."""

import math
from typing import Any

import numpy as np

from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined


def n_ln_n_table(most: float) -> Floats:
    """For the whole numbers from 0 to `most`."""
    counts = np.arange(most + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


@inlined
def weighted_log(weight: float) -> Any:
    return weight * math.log(weight) if weight > 0 else 0.0


@inlined
def n_ln_n(amount: float, known: Floats) -> Any:
    """`known` has it for the first whole numbers."""
    if 0 < amount < len(known) and np.uint32(amount) == amount:
        return known[np.uint32(amount)]
    return weighted_log(amount)
