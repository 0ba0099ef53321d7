"""One thread's buffers, and listing the codes that occur among a node's rows."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.criteria.entropy import TabulatedEntropy
from boxwood.runtime.arrays import Floats, Ints
from boxwood.runtime.compiling import inlined

ABSENT = -1  # in `group_of_code`
PAYLOAD_BITS = 32
DIGIT_BITS = 8
FEWEST_FOR_RADIX_SORT = 40


class MultiwayWorkspace(NamedTuple):
    group_of_code: Ints  # all ABSENT, except between `list_codes` and `forget_codes`
    keys: Ints  # see `make_key`
    spare_ints: Ints  # as long as `keys`; nothing in it outlasts the function that wrote it
    spare_floats: Floats  # two such lines
    digit_counts: Ints  # for the radix sort
    contingency: Floats  # see `contingency.py`
    entropy_table: Floats  # see `entropy_of`


def make_workspace(
    n_rows: int, n_codes: int, table_shape: tuple[int, int], entropy: TabulatedEntropy
) -> MultiwayWorkspace:
    return MultiwayWorkspace(
        group_of_code=np.full(n_codes, ABSENT, np.int32),
        keys=np.empty(n_rows + 1, np.int64),
        spare_ints=np.empty(n_rows + 1, np.int64),
        spare_floats=np.empty((2, n_rows + 1)),
        digit_counts=np.empty(1 << DIGIT_BITS, np.int64),
        contingency=np.empty(table_shape),
        entropy_table=entropy.table,
    )


@inlined
def entropy_of(workspace: MultiwayWorkspace) -> TabulatedEntropy:
    """It is not a field, since kernels are called at every node, and a nested record would slow each call."""
    return TabulatedEntropy(table=workspace.entropy_table)


@inlined
def make_key(code: Any, payload: Any) -> Any:
    """A code with a number that travels with it, in one integer, so that sorting moves only one array."""
    return np.int64(code) << PAYLOAD_BITS | np.int64(payload)


@inlined
def code_of(key: Any) -> Any:
    return key >> PAYLOAD_BITS


@inlined
def payload_of(key: Any) -> Any:
    return np.uint32(key)


@inlined
def list_codes(codes: Ints, missing_code: int, rows: Ints, workspace: MultiwayWorkspace) -> int:
    """Put the codes that occur in `keys`, in rising order, and their places there in `group_of_code`.

    Returns their number. Call `forget_codes` afterwards.
    """
    group_of_code = workspace.group_of_code
    n_codes = 0
    for index in range(len(rows)):
        code = np.uint32(codes[rows[index]])
        if group_of_code[code] == ABSENT:
            group_of_code[code] = 0
            workspace.keys[n_codes] = make_key(code, 0)
            n_codes += 1
    sort_keys(workspace, n_codes, missing_code)
    for group in range(n_codes):
        group_of_code[code_of(workspace.keys[group])] = group
    return n_codes


@inlined
def forget_codes(workspace: MultiwayWorkspace, n_codes: int) -> None:
    for group in range(n_codes):
        workspace.group_of_code[code_of(workspace.keys[group])] = ABSENT


@inlined
def sort_keys(workspace: MultiwayWorkspace, n_keys: int, highest_code: int) -> None:
    """By code. Keys of one code must come in rising order, and keep it."""
    keys = workspace.keys[:n_keys]
    if n_keys < FEWEST_FOR_RADIX_SORT:
        _insertion_sort(keys)
    else:
        _radix_sort(keys, highest_code, workspace.spare_ints, workspace.digit_counts)


@inlined
def _insertion_sort(keys: Ints) -> None:
    for index in range(1, len(keys)):
        key = keys[index]
        place = index
        while place > 0 and keys[np.uint64(place - 1)] > key:
            keys[np.uint64(place)] = keys[np.uint64(place - 1)]
            place -= 1
        keys[place] = key


@inlined
def _radix_sort(keys: Ints, highest_code: int, unsorted: Ints, counts: Ints) -> None:
    """A counting sort for each digit of the codes, from the lowest."""
    mask = len(counts) - 1
    shift = 0
    while highest_code >> shift:
        n_digits = min(highest_code >> shift, mask) + 1
        key_shift = PAYLOAD_BITS + shift
        for digit in range(n_digits):
            counts[digit] = 0
        for index in range(len(keys)):
            unsorted[index] = keys[index]
            counts[np.uint64(keys[index] >> key_shift & mask)] += 1
        # From here on, `counts` has the next free place for each digit.
        start = 0
        for digit in range(n_digits):
            size = counts[digit]
            counts[digit] = start
            start += size
        for index in range(len(keys)):
            own_digit = np.uint64(unsorted[index] >> key_shift & mask)
            keys[np.uint64(counts[own_digit])] = unsorted[index]
            counts[own_digit] += 1
        shift += DIGIT_BITS
