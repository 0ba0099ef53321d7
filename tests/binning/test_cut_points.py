import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boxwood.binning.cut_points import short_decimals


def cut(low, high):
    return float(short_decimals(np.array([low], float), np.array([high], float))[0])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (5, 6, 5.5),
        (0.1, 0.2, 0.15),
        (0.001, 0.003, 0.002),
        (-1, 1, 0),
        (91.37, 108.2, 100),
        (1e-30, 5e-30, 3e-30),
        (1e300, 3e300, 2e300),
        (-1e308, 1e308, 0),
        (-np.inf, np.inf, 0),
        (20250303, 20250304, 20250303.5),
    ],
)
def test_short_and_near_the_middle(low, high, expected):
    assert cut(low, high) == expected


@settings(max_examples=1000)
@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.integers(0, 5))
def test_always_inside_the_gap(first, second, ulps):
    low, high = sorted((first, second))
    with np.errstate(over="ignore"):
        for step in range(ulps):
            high = np.nextafter(high if step else low, np.inf)
    assume(low < high)
    assert low <= cut(low, high) < high
    assert np.isfinite(cut(low, high)) or high == -np.finfo(float).max
