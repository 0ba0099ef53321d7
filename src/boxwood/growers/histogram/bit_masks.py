"""Compressed histograms, which have only the bins that have rows.

A small node would spend its time on empty bins. So it first marks its rows' codes in a bit mask, and a code's position
in the histogram is then the number of marked codes below it. Neither step has a branch that depends on the data.
"""

from typing import Any

import numpy as np

from boxwood.binning.table import MAX_BINS
from boxwood.growers.histogram.records import MASK_WORDS, HistogramWorkspace
from boxwood.runtime.arrays import Ints
from boxwood.runtime.bits import count_ones, trailing_zeros
from boxwood.runtime.compiling import inlined


@inlined
def first_mask_word(index: Any) -> Any:
    """Of the histogram with that index in the batch."""
    return np.uint64(MASK_WORDS) * np.uint64(index)


@inlined
def mark_code(masks: Ints, first_word: Any, code: Any) -> None:
    word = np.uint64(first_word) + (np.uint64(code) >> np.uint64(6))
    masks[word] |= np.uint64(1) << (np.uint64(code) & np.uint64(63))


@inlined
def allocate_marked_bins(workspace: HistogramWorkspace, index: Any, stride: Any) -> None:
    """Give a histogram one bin for each code in its mask. The next histogram starts after it."""
    first_word = first_mask_word(index)
    n_bins = np.uint64(0)
    for word in range(MASK_WORDS):
        workspace.bins_before[first_word + np.uint64(word)] = n_bins
        n_bins += count_ones(workspace.masks[first_word + np.uint64(word)])
    workspace.n_bins[index] = n_bins
    workspace.starts[index + np.uint64(1)] = workspace.starts[index] + n_bins * stride


@inlined
def position_of_code(masks: Ints, bins_before: Ints, first_word: Any, code: Any) -> Any:
    word = np.uint64(first_word) + (code >> np.uint64(6))
    lower_bits = (np.uint64(1) << (code & np.uint64(63))) - np.uint64(1)
    return np.uint8(bins_before[word] + count_ones(masks[word] & lower_bits))


@inlined
def list_bin_codes(workspace: HistogramWorkspace, index: Any, is_compressed: bool) -> None:
    """Fill `bin_codes` for one histogram, and end it with `MAX_BINS`."""
    n_bins = workspace.n_bins[index]
    workspace.bin_codes[n_bins] = MAX_BINS
    if not is_compressed:
        for position in range(n_bins):
            workspace.bin_codes[position] = position
        return
    first_word = first_mask_word(index)
    word = np.uint64(0)
    bits = workspace.masks[first_word]
    for position in range(n_bins):
        while not bits:
            word += np.uint64(1)
            bits = workspace.masks[first_word + word]
        workspace.bin_codes[position] = word * np.uint64(64) + trailing_zeros(bits)
        bits &= bits - np.uint64(1)  # clears the lowest bit that is set
