"""Supervised binning: most edges are set by quantile, and the rest where the target changes sharply inside a bin.

Quantiles alone would hide a rare class in a narrow band or a far tail, so some bins are held in reserve for that.

With `has_fine_tails`, which forests ask for, bins narrow toward each end, as √(q(1 − q)) at the quantile q. Where a
node has drawn only useless columns, the best exact cut takes off a few extreme rows, which does no harm. Even bins
would force a worse one.
"""

from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.equal_weight import find_bin_starts
from boxwood.binning.table import MAX_BINS, MISSING_BIN
from boxwood.binning.targets import WeightedTargets
from boxwood.runtime.arrays import Flags, Floats, Ints
from boxwood.runtime.compiling import inlined, kernel
from boxwood.sorting.lists import MISSING, NEW_VALUE, position

BINS_PER_RESERVED_BIN = 8
REFINEMENT_ROUNDS = 2  # a band has two ends
# A cut inside a bin is sharp if it gains this many times the variance there. Noise alone stays well below it.
SHARP_GAIN = 20.0
# A light bin cannot reach that. There a cut must explain this share of the bin's loss, and still gain a few variances.
LIGHT_BIN_SHARE = 0.95
LIGHT_BIN_GAIN = 6


class BinningRule(NamedTuple):
    max_bins: Ints  # per column, not counting a bin for missing values
    first_code: Ints  # per column: 1 if it has a bin for missing values, and otherwise 0
    has_fine_tails: bool


class _QuantileBins(NamedTuple):
    starts_bin: Flags  # per column and sorted entry: whether it is the first of a bin other than the lowest
    n_reserved: Ints  # per column, the bins still to be placed
    candidates: Ints  # the bins that could hide a sharp change: the start and end of each in the flattened entries


class _BinningWorkspace(NamedTuple):
    """For one column at a time."""

    value_starts: Ints  # each distinct value's first entry, and then the end of the last value
    value_weights: Floats
    tail_weights: Floats  # `value_weights`, raised toward the two ends
    bin_starts: Ints  # each bin's first value, from the second bin on


def bin_sorted_columns(entries: Ints, targets: WeightedTargets, rule: BinningRule, codes: Ints) -> tuple[Ints, Ints]:
    """Fill `codes` from `entries`, which has a sorted list for each column.

    Returns each column's number of bins, and by column and code the rows on either side of the bin's upper edge.
    """
    n_columns, n_rows = entries.shape
    bins = _QuantileBins(
        starts_bin=np.zeros(entries.shape, np.bool_),
        n_reserved=np.zeros(n_columns, np.int64),
        candidates=np.empty((n_columns * min(MAX_BINS, n_rows), 2), np.int64),
    )
    workspace = _BinningWorkspace(
        value_starts=np.empty(n_rows + 1, np.uint32),
        value_weights=np.empty(n_rows),
        tail_weights=np.empty(n_rows),
        bin_starts=np.empty(MAX_BINS, np.int64),
    )
    n_candidates = _place_quantile_edges(entries, targets, rule, workspace, bins)
    _place_sharp_edges(entries, targets, bins._replace(candidates=bins.candidates[:n_candidates]))

    n_bins = np.empty(n_columns, np.int64)
    edge_rows = np.zeros((n_columns, MAX_BINS, 2), np.int32)
    _write_codes(entries, bins.starts_bin, rule.first_code, codes, n_bins, edge_rows)
    return n_bins, edge_rows


@kernel
def _place_quantile_edges(
    entries: Ints, targets: WeightedTargets, rule: BinningRule, workspace: _BinningWorkspace, bins: _QuantileBins
) -> int:
    """Fill `bins`, and return the number of its candidates."""
    n_columns, n_rows = entries.shape
    value_starts = workspace.value_starts
    least_candidate_weight = LIGHT_BIN_GAIN if rule.has_fine_tails else SHARP_GAIN
    n_candidates = 0
    for column in range(n_columns):
        max_bins = rule.max_bins[column]
        n_values = _find_value_starts(entries[column], value_starts)
        if n_values <= max_bins:
            for value in range(1, n_values):
                bins.starts_bin[column, value_starts[value]] = True
            continue

        weights = workspace.value_weights[:n_values]
        total = _weigh_values(entries[column], value_starts, targets, weights)
        if rule.has_fine_tails:
            total = _raise_tails(weights, total, workspace.tail_weights)
            weights = workspace.tail_weights[:n_values]
        n_quantile_bins = max_bins - max_bins // BINS_PER_RESERVED_BIN
        n_bins = 1 + find_bin_starts(weights, total, n_quantile_bins, workspace.bin_starts)
        workspace.bin_starts[n_bins - 1] = n_values
        bins.n_reserved[column] = max_bins - n_bins

        first_value = 0
        for end_value in workspace.bin_starts[:n_bins]:
            bins.starts_bin[column, value_starts[first_value]] = first_value > 0
            bin_weight = 0.0
            for value in range(first_value, end_value):
                bin_weight += workspace.value_weights[value]
            if bin_weight > least_candidate_weight and end_value - first_value > 1:
                bins.candidates[n_candidates, 0] = column * n_rows + value_starts[first_value]
                bins.candidates[n_candidates, 1] = column * n_rows + value_starts[end_value]
                n_candidates += 1
            first_value = end_value
    return n_candidates


@inlined
def _find_value_starts(entries: Ints, value_starts: Ints) -> Any:
    """Returns the number of distinct values. Missing values, which are sorted last, are left out."""
    end = len(entries)
    while end > 0 and entries[end - 1] & MISSING:
        end -= 1
    n_values = np.uint64(0)
    for index in range(end):
        # Every entry is written, and only a new value is kept: a branch here would often be mispredicted.
        value_starts[n_values] = index
        n_values += np.uint64(entries[index] & NEW_VALUE)
    value_starts[n_values] = end
    return np.int64(n_values)


@inlined
def _weigh_values(entries: Ints, value_starts: Ints, targets: WeightedTargets, value_weights: Floats) -> float:
    """Returns their total."""
    total = 0.0
    for value in range(len(value_weights)):
        start, end = value_starts[value], value_starts[value + 1]
        if targets.has_equal_weights:
            weight = targets.weight[0] * (end - start)
        else:
            weight = 0.0
            for index in range(start, end):
                weight += targets.weight[position(entries[index])]
        value_weights[value] = weight
        total += weight
    return total


@inlined
def _raise_tails(value_weights: Floats, total: float, tail_weights: Floats) -> float:
    """Divide each weight by √(q(1 − q)), where q is its value's quantile. Returns the new total."""
    weight_below = 0.0
    new_total = 0.0
    for value in range(len(value_weights)):
        quantile = (weight_below + value_weights[value] / 2) / total
        tail_weight = value_weights[value] / np.sqrt(quantile * (1 - quantile) + 1e-15)
        tail_weights[value] = tail_weight
        weight_below += value_weights[value]
        new_total += tail_weight
    return new_total


def _place_sharp_edges(entries: Ints, targets: WeightedTargets, bins: _QuantileBins) -> None:
    """Spend the reserved bins on the sharp cuts inside the candidates, and then look inside the halves of those."""
    n_columns, n_rows = entries.shape
    candidates = bins.candidates
    n_reserved = bins.n_reserved
    for rounds_left in range(REFINEMENT_ROUNDS, 0, -1):
        cuts = np.zeros(len(candidates), np.int64)
        sharpness = np.zeros(len(candidates))
        _find_sharp_cuts(entries.ravel(), candidates, targets, np.empty((2, targets.n_slots)), cuts, sharpness)
        chosen = np.flatnonzero(sharpness)
        if not len(chosen):
            break
        # By column, and the sharpest first. Single precision keeps rounding from deciding between equals.
        chosen = chosen[np.lexsort((-sharpness[chosen].astype(np.float32), cuts[chosen] // n_rows))]
        columns = cuts[chosen] // n_rows
        rank_in_column = np.arange(len(chosen)) - np.searchsorted(columns, columns)
        is_affordable = rank_in_column < n_reserved[columns] // rounds_left
        chosen = chosen[is_affordable]
        n_reserved = n_reserved - np.bincount(columns[is_affordable], minlength=n_columns)
        bins.starts_bin.flat[cuts[chosen]] = True
        halves = (candidates[chosen, 0], cuts[chosen], cuts[chosen], candidates[chosen, 1])
        candidates = np.column_stack(halves).reshape(-1, 2)


@kernel
def _find_sharp_cuts(
    entries: Ints, candidates: Ints, targets: WeightedTargets, sums: Floats, cuts: Ints, sharpness: Floats
) -> None:
    """For each candidate bin that has a sharp cut: the first entry above the best one, and its gain in variances.

    With L and T for the vectors of sums below a cut and in the whole bin, W for the bin's weight and s for the share of
    it below the cut, the fall in squared error is |L − s·T|² / (W·s·(1 − s)), and
        |L − s·T|² = |L|² − s·(2·L·T − s·|T|²).
    A row changes one element of L, so |L|² and L·T are kept up to date. Gains below are W times the fall.
    """
    bin_sums, left_sums = sums[0], sums[1]
    for candidate in range(len(cuts)):
        start, end = np.uint64(candidates[candidate, 0]), np.uint64(candidates[candidate, 1])
        for slot in range(targets.n_slots):
            bin_sums[slot] = 0.0
            left_sums[slot] = 0.0
        bin_weight = 0.0
        squares = 0.0
        for index in range(start, end):
            row_slot, amount, weight = _row_target(targets, position(entries[index]))
            bin_sums[row_slot] += amount
            bin_weight += weight
            squares += amount * amount / weight
        bin_norm = 0.0  # |T|²
        for slot in range(targets.n_slots):
            bin_norm += bin_sums[slot] * bin_sums[slot]
        loss = squares - bin_norm / bin_weight
        if not loss > 1e-9 * squares:  # the bin is pure, but for rounding
            continue

        best_gain = min(SHARP_GAIN, max(LIGHT_BIN_SHARE * bin_weight, LIGHT_BIN_GAIN)) * loss
        per_weight = 1 / bin_weight
        share = 0.0
        left_norm = 0.0  # |L|²
        product = 0.0  # L·T
        for index in range(start, end - np.uint64(1)):
            row_slot, amount, weight = _row_target(targets, position(entries[index]))
            left_norm += amount * (2 * left_sums[row_slot] + amount)
            left_sums[row_slot] += amount
            product += amount * bin_sums[row_slot]
            share += weight * per_weight
            distance = left_norm - share * (2 * product - share * bin_norm)
            balance = share * (1 - share)
            following = index + np.uint64(1)
            if distance > best_gain * balance and entries[following] & NEW_VALUE and balance > 1e-9:
                best_gain = distance / balance * (1 + 1e-9)  # of two that differ only by rounding, the first stays
                cuts[candidate] = following
                sharpness[candidate] = best_gain / loss


@inlined
def _row_target(targets: WeightedTargets, row: Any) -> tuple[Any, float, float]:
    """Slot, amount and weight. Rows come in no order, so whatever is the same for all is read from row 0."""
    weight = targets.weight[0] if targets.has_equal_weights else targets.weight[row]
    if targets.n_slots > 1:
        return targets.slot[row], weight, weight
    return targets.slot[0], targets.amount[row], weight


@kernel
def _write_codes(
    entries: Ints, starts_bin: Flags, first_code: Ints, codes: Ints, n_bins: Ints, edge_rows: Ints
) -> None:
    for column in range(len(entries)):
        column_codes = codes[column]
        column_edges = edge_rows[column]
        code = np.uint64(first_code[column])
        previous_row = np.uint32(0)
        for index in range(entries.shape[1]):
            entry = entries[column, index]
            row = position(entry)
            # Written for every entry, to spare a branch. The last pair written under a code straddles its upper edge.
            column_edges[code, 0] = previous_row
            column_edges[code, 1] = row
            code += np.uint64(starts_bin[column, index])
            column_codes[row] = MISSING_BIN if entry & MISSING else np.int64(code)
            previous_row = row
        n_bins[column] = code + np.uint64(1)
