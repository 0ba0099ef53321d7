"""Random numbers without a generator's state, so that they do not depend on the order of work."""

from typing import Any

import numpy as np

from boxwood.runtime.compiling import inlined


@inlined
def random_bits(seed: Any, salt: Any) -> Any:
    """64 random bits that depend only on the arguments (the SplitMix64 mixer). `seed` is a uint64."""
    bits = seed + np.uint64(salt + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_fraction(seed: Any, salt: Any) -> Any:
    """Uniform from 0 up to but not including 1. It takes 53 of the bits, which is what a float can hold."""
    return (random_bits(seed, salt) >> np.uint64(11)) / 2.0**53
