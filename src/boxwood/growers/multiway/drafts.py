"""A multiway tree while it grows, and dividing a node's rows among its branches."""

from typing import NamedTuple

import numpy as np

from boxwood.growers.multiway.coding import Coded
from boxwood.growers.multiway.tables import Room, forget_codes, list_codes
from boxwood.runtime.arrays import Array, Floats, Ints, Record
from boxwood.runtime.compiling import inlined, kernel

LEAF = -1  # as `column`
NO_CUT = -1  # as `cut`: a branch per code, or per group of codes
OUT_OF_ROOM = -2

DRAFT = np.dtype(
    [
        ("start", np.int64),  # its rows, in `Draft.rows`
        ("end", np.int64),
        ("free", np.int64),  # where those of its children may go
        ("key", np.int64),  # the code or group that leads here; beside a cut, 0 or 1
        ("template", np.int64),  # the node whose question it is to ask, while a subtree is raised
        ("column", np.int64),
        ("cut", np.int64),
        ("first_child", np.int64),
        ("n_children", np.int64),
        ("weight", np.float64),
        ("errors", np.float64),  # as a leaf; 0 only if all its targets are equal
        ("cases", np.float64),  # its effective number of rows
        ("wrong_cases", np.float64),  # those of them that it gets wrong as a leaf
        ("error_weight", np.float64),  # what one more wrong case would weigh
        ("subtree_errors", np.float64),
        ("subtree_estimate", np.float64),
    ]
)

# What a learner's kernel finds out about one column at one node.
SCORE = np.dtype(
    [
        ("is_valid", np.bool_),
        ("cut", np.int64),
        ("gain", np.float64),  # or CHAID's statistic
        ("merit", np.float64),  # the gain ratio, or CHAID's −ln p
        ("dof", np.float64),
        ("residual_dof", np.float64),
    ],
    align=True,
)


class Draft(NamedTuple):
    """`rows` and `weights` are a stack: a finished subtree's part is free again."""

    nodes: Array
    rows: Ints
    weights: Floats


@kernel
def divide(
    coded: Coded, draft: Draft, node: int, first_child: int, group_of: Ints, shares_missing: bool, room: Room
) -> int:
    return divide_node(coded, draft, draft.nodes[node], first_child, group_of, shares_missing, room)


@inlined
def divide_node(
    coded: Coded, draft: Draft, node: Record, first_child: int, group_of: Ints, shares_missing: bool, room: Room
) -> int:
    """Make the children that the node's column and cut call for. Returns their number, or `OUT_OF_ROOM`.

    `group_of`, unless empty, gives the child for each code that occurs. With `shares_missing`, a row
    with no value goes to every child, with a part of its weight in proportion to the child's.
    """
    codes, missing_code = coded.codes[node.column], coded.n_codes[node.column]
    rows, weights = draft.rows[node.start : node.end], draft.weights[node.start : node.end]
    if first_child + min(len(rows), missing_code + 1) + 2 > len(draft.nodes):
        return OUT_OF_ROOM
    children = draft.nodes[first_child:]
    count, n_codes = 2, 0
    if node.cut == NO_CUT:
        n_codes = list_codes(codes, missing_code, rows, room)
        count = 0
        for slot in range(n_codes - (shares_missing and room.slot_of[missing_code] >= 0)):
            code = room.keys[0, slot] >> 32
            room.slot_of[code] = child = group_of[slot] if len(group_of) else slot
            children[child].key = code
            count = child + 1 if child >= count else count
    for child in range(count):
        children[child].end, children[child].weight = 0, 0.0
        children[child].column, children[child].n_children = LEAF, 0
        if node.cut != NO_CUT:
            children[child].key = child

    child_of, n_shared, known_weight = room.keys[1], 0, 0.0
    for index in range(len(rows)):
        code = codes[rows[index]]
        if shares_missing and code == missing_code:
            child_of[index] = -1
            n_shared += 1
        else:
            child_of[index] = child = room.slot_of[np.uint32(code)] if node.cut == NO_CUT else code > node.cut
            children[np.uint32(child)].end += 1
            children[np.uint32(child)].weight += weights[index]
            known_weight += weights[index]
    forget_codes(room, n_codes)
    free = node.free
    for child in range(count):
        size = children[child].end + n_shared
        children[child].start = children[child].end = free
        free += size
    if free > len(draft.rows):
        return OUT_OF_ROOM

    for index in range(len(rows)):
        is_shared = child_of[index] < 0
        for child in range(0 if is_shared else child_of[index], count if is_shared else child_of[index] + 1):
            taker = children[np.uint64(child)]
            draft.rows[np.uint64(taker.end)] = rows[index]
            draft.weights[np.uint64(taker.end)] = weights[index] * (taker.weight / known_weight if is_shared else 1.0)
            taker.end += 1
    for child in range(count):
        children[child].free = free
        total_up(coded, draft, children[child], room.table[0])
    node.first_child, node.n_children = first_child, count
    return count


@kernel
def open_root(coded: Coded, draft: Draft, room: Room) -> None:
    total_up(coded, draft, draft.nodes[0], room.table[0])


@inlined
def total_up(coded: Coded, draft: Draft, node: Record, tally: Floats) -> None:
    for label in range(coded.n_classes):
        tally[label] = 0.0
    weight = 0.0
    differs = False
    for index in range(np.uint64(node.start), np.uint64(node.end)):
        target = coded.target[draft.rows[index]]
        weight += draft.weights[index]
        differs |= target != coded.target[draft.rows[node.start]]
        if coded.n_classes:
            tally[np.uint32(target)] += draft.weights[index]
    heaviest = 0
    for label in range(coded.n_classes):
        heaviest = label if tally[label] > tally[heaviest] else heaviest
    right = tally[heaviest] if coded.n_classes else 0.0
    node.weight, node.errors = weight, max(weight - right, 1e-300) if differs else 0.0
    node.cases, node.wrong_cases, node.error_weight = node.weight, node.errors, 1.0
    if len(coded.error_weight):
        _count_effective_cases(coded, draft, node, heaviest)


@inlined
def _count_effective_cases(coded: Coded, draft: Draft, node: Record, predicted: int) -> None:
    total = wrong = squares = 0.0
    for index in range(np.uint64(node.start), np.uint64(node.end)):
        row = draft.rows[index]
        evidence = draft.weights[index] * coded.evidence[row, 0]
        total += evidence
        squares += evidence * coded.evidence[row, 1]
        if coded.target[row] != predicted:
            wrong += evidence
    scale = total / squares
    node.cases = total * scale
    node.wrong_cases = wrong * scale
    node.error_weight = coded.error_weight[predicted] / scale
