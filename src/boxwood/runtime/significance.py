"""Logarithms of p-values. SciPy's underflow to −∞ on large tables, and cannot be called from a cached kernel."""

import math
from typing import Any

from boxwood.runtime.compiling import inlined

PRECISION = 1e-15
MOST_TERMS = 100_000
TINY = 1e-300


@inlined
def log_chi_square_tail(statistic: float, dof: float) -> float:
    """ln Q(dof/2, statistic/2), the regularised upper incomplete gamma function."""
    if not (statistic > 0 and dof > 0):
        return 0.0
    shape = dof / 2
    x = statistic / 2
    log_front = shape * math.log(x) - x - math.lgamma(shape)
    if x < shape + 1:  # the lower tail, by its power series
        term = total = 1 / shape
        for index in range(1, MOST_TERMS):
            term *= x / (shape + index)
            total += term
            if term < total * PRECISION:
                break
        return math.log1p(-total * math.exp(log_front))
    value = x + 1 - shape
    up = x + 1 - shape
    down = 0.0
    for index in range(1, MOST_TERMS):
        change, up, down = _lentz_step(index * (shape - index), x + 2 * index + 1 - shape, up, down)
        value *= change
        if abs(change - 1) < PRECISION:
            break
    return log_front - math.log(value)


@inlined
def log_f_tail(statistic: float, dof: float, residual_dof: float) -> float:
    """ln I_x(residual_dof/2, dof/2), the regularised incomplete beta function, at x = 1 / (1 + F·dof/residual_dof)."""
    if not (statistic > 0 and dof > 0 and residual_dof > 0):
        return 0.0
    odds = statistic * dof / residual_dof
    a = residual_dof / 2
    b = dof / 2
    x = 1 / (1 + odds)
    log_front = b * math.log(odds) - (a + b) * math.log1p(odds) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    is_far_tail = x < (a + 1) / (a + b + 2)
    if not is_far_tail:  # the fraction converges quickly only on that side
        a, b, x = b, a, odds / (1 + odds)
    value = 1.0
    up = 1.0
    down = 0.0
    for index in range(1, MOST_TERMS):
        half = index // 2
        top = -(a + half) * (a + b + half) if index & 1 else half * (b - half)
        change, up, down = _lentz_step(top * x / ((a + index - 1) * (a + index)), 1.0, up, down)
        value *= change
        if abs(change - 1) < PRECISION and index & 1:
            break
    log_tail = log_front - math.log(a * value)
    return log_tail if is_far_tail else math.log1p(-math.exp(log_tail))


@inlined
def _lentz_step(numerator: float, denominator: float, up: float, down: float) -> tuple[Any, Any, Any]:
    """One more level of a continued fraction: the factor by which its value changes, and the new state."""
    up = denominator + numerator / up
    down = denominator + numerator * down
    up = up if abs(up) > TINY else TINY
    down = 1 / (down if abs(down) > TINY else TINY)
    return up * down, up, down
