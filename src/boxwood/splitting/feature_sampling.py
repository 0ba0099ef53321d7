"""Feature sampling: the columns that a node searches under `max_features`.

Each column's draw at a node is 64 random bits that follow from the node's seed. The columns with the lowest draws are
searched, so the node need store only a limit, and any thread can tell whether a column is among them.
"""

import numpy as np

from boxwood.runtime.arrays import Array, Ints, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.sorting.lists import NEW_VALUE, ColumnSpan, SortedLists
from boxwood.splitting.records import ALL_COLUMNS
from boxwood.splitting.screening import THINLY_FILLED


@kernel
def sample_columns(lists: SortedLists, nodes: Array, columns: Array, n_wanted: int, draws: Ints) -> None:
    """Set each node's `draw_limit` so that it lets in `n_wanted` of the columns that vary there.

    A column whose categories will most likely fail their test is not counted: it would leave the node unsplit.
    `draws` is a buffer with room for every column.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        if not node.is_splittable:
            continue
        n_draws = 0
        cursor, last_cursor = lists.cursor_range(node)
        while cursor < last_cursor:
            span, cursor = lists.column_at(node, cursor)
            if columns[span.column].free_categories != THINLY_FILLED and _varies(lists.entries, span, node):
                draws[n_draws] = random_bits(node.seed, span.column)
                n_draws += 1
        set_draw_limit(node, draws, n_draws, n_wanted)


@inlined
def set_draw_limit(node: Record, draws: Ints, n_draws: int, n_wanted: int) -> None:
    """Bisect for a limit that `n_wanted` of the draws do not exceed. With no more draws than that, set none."""
    if n_draws <= n_wanted:
        return
    low = np.uint64(0)
    high = ALL_COLUMNS
    while low < high:
        node.draw_limit = low + ((high - low) >> np.uint64(1))
        n_within = 0
        for index in range(n_draws):
            n_within += draws[index] <= node.draw_limit
        if n_within == n_wanted:
            return
        if n_within > n_wanted:
            high = node.draw_limit
        else:
            low = node.draw_limit + np.uint64(1)


@inlined
def _varies(entries: Ints, span: ColumnSpan, node: Record) -> bool:
    has_unlisted_zeros = span.end - span.begin < node.end - node.start
    if has_unlisted_zeros:
        return span.begin < span.end
    for index in range(span.begin + 1, span.end):  # noqa: SIM110 (kernels have no generators)
        if entries[index] & NEW_VALUE:
            return True
    return False
