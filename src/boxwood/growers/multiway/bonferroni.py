"""CHAID's Bonferroni multiplier: the number of ways in which a column's categories could have been grouped."""

import math
from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Floats
from boxwood.runtime.compiling import inlined


class NodeCategories(NamedTuple):
    """One column's categories at one node."""

    size: int  # the missing values count as one, the last
    is_ordered: bool
    has_missing: bool


@inlined
def log_multiplier(categories: NodeCategories, n_groups: int, exhaustive: bool, scratch: Floats) -> Any:
    """The logarithm of Kass's multiplier, or of the exhaustive form's if that is larger.

    Where the exhaustive form's own is the smaller, it lets noise through.
    """
    size = categories.size
    if categories.is_ordered:
        log_ways = _log_choose(size - 1, n_groups - 1)
        if categories.has_missing and size > 2:  # the missing values stand alone, or join any group
            log_ways += math.log((n_groups - 1 + n_groups * (size - n_groups)) / (size - 1))
    else:
        log_ways = _log_stirling(size, n_groups, scratch)
    if exhaustive and size > 2:
        n_comparisons = size * (size - 1) / 2
        if not categories.is_ordered:
            n_comparisons *= size + 1
        return max(log_ways, math.log(n_comparisons))
    return log_ways


@inlined
def _log_choose(n_items: int, n_chosen: int) -> float:
    return math.lgamma(n_items + 1.0) - math.lgamma(n_chosen + 1.0) - math.lgamma(n_items - n_chosen + 1.0)


@inlined
def _log_stirling(n_items: int, n_groups: int, log_ways: Floats) -> Any:
    """Stirling's number of the second kind, by S(n, k) = k·S(n − 1, k) + S(n − 1, k − 1).

    `log_ways[k]` holds one n at a time, for only those k from which `n_groups` can still be reached.
    """
    log_ways[1] = 0.0
    for items in range(2, n_items + 1):
        most_parts = min(items, n_groups)
        fewest_parts = max(2, n_groups - (n_items - items))
        for parts in range(most_parts, fewest_parts - 1, -1):
            if parts == items:
                log_ways[parts] = 0.0
            else:
                log_ways[parts] = np.logaddexp(math.log(parts) + log_ways[parts], log_ways[parts - 1])
    return log_ways[n_groups]
