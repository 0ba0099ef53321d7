"""The bookkeeping of new nodes, for a `BatchGrower`: linking them to their parent, recording them, bounding them."""

import math

from boxwood.runtime.arrays import Array, Floats, Record
from boxwood.runtime.compiling import inlined, kernel
from boxwood.runtime.random_bits import random_bits
from boxwood.splitting.compare import LAST_TIE_KEY, round_gain
from boxwood.splitting.constraints import clip_to_bounds, divide_bounds
from boxwood.splitting.records import ALL_COLUMNS, NO_ROW, NO_SPLIT, OBLIQUE_SPLIT


@inlined
def link_children(node: Record, record: Record, children: Array, first_id: int) -> None:
    """Record the node's split, and give its two children what they inherit. `first_id` is that of `children[0]`."""
    record.column = node.column
    record.is_categorical = node.is_categorical
    record.missing_child = node.missing_child
    record.first_child = first_id + node.first_child
    for side in range(2):
        child = children[node.first_child + side]
        child.id = record.first_child + side
        child.depth = node.depth + 1
        child.n_slots = node.n_slots
        child.lower = node.lower
        child.upper = node.upper
        child.seed = random_bits(node.seed, -2 - side)  # the salts from 0 up are the columns'


@inlined
def record_leaf(node: Record, record: Record, rules: Record) -> None:
    """Record a new node whose weight and loss are known, and decide whether it may be split."""
    n_rows = node.end - node.start
    record.start = node.start
    record.n_rows = n_rows
    record.weight = node.weight
    record.loss = node.loss
    record.column = NO_SPLIT
    record.is_categorical = False

    node.is_splittable = (
        node.loss > 0
        and node.depth < rules.max_depth
        and n_rows >= rules.min_rows_to_split
        and node.weight >= 2 * rules.min_leaf_weight
    )
    node.column = NO_SPLIT
    node.is_categorical = False
    node.draw_limit = ALL_COLUMNS
    # The first split to be accepted must reach the least gain.
    node.rounded_gain = round_gain(rules.min_gain, node.loss) if node.is_splittable else math.inf
    node.tie_key = LAST_TIE_KEY


@kernel
def narrow_bounds(nodes: Array, children: Array, columns: Array, records: Array, values: Floats) -> None:
    """Under monotone constraints: give the children their bounds, and clip their predictions to them."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.column == NO_SPLIT:
            continue
        left = children[node.first_child]
        right = children[node.first_child + 1]
        # A split that only parts missing values from the rest puts no values in order.
        if node.column != OBLIQUE_SPLIT and records[node.id].high_row != NO_ROW:
            divide_bounds(left, right, values[left.id, 0], values[right.id, 0], columns[node.column].direction)
        for child in (left, right):
            values[child.id, 0] = clip_to_bounds(child, values[child.id, 0])
