"""The unit in which kernels see weights and targets."""

import math

MIN_WEIGHT = 1e-150  # of a scaled weight, so that a product of two is not 0


def power_of_two_near(largest: float) -> float:
    """Dividing by it is exact, and keeps squares far from overflow and underflow."""
    return math.ldexp(1.0, math.frexp(largest)[1] - 1) if largest else 1.0
