"""C4.5's pessimistic estimate of a leaf's errors on new rows."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

from boxwood.runtime.compiling import inlined

ERROR_SLACK = 0.1 + 1e-6  # the smaller tree wins unless it is expected to make this many more errors


class Confidence(NamedTuple):
    level: float  # the chance that the true error rate is above the estimate
    z: float  # the standard normal deviate with that much above it


def confidence_at(level: float) -> Confidence:
    return Confidence(level=float(level), z=NormalDist().inv_cdf(1 - level))


@inlined
def expected_errors(cases: float, errors: float, confidence: Confidence) -> Any:
    """Cases × the upper confidence limit of the error rate.

    That is exact for no errors, Wilson's with a continuity correction from one error, and linear between.
    """
    if cases <= 0:
        return 0.0
    limit = _wilson_limit(cases, max(errors, 1.0), confidence.z)
    if errors >= 1:
        return limit
    with_no_errors = cases * (1 - confidence.level ** (1 / cases))
    return with_no_errors + errors * (limit - with_no_errors)


@inlined
def _wilson_limit(cases: float, errors: float, z: float) -> Any:
    corrected = errors + 0.5
    if corrected >= cases:
        return max(cases, errors)
    z_squared = z * z
    spread = math.sqrt(corrected * (1 - corrected / cases) + z_squared / 4)
    return (corrected + z_squared / 2 + z * spread) / (1 + z_squared / cases)
