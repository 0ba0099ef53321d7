"""The forms of a tree that rows are routed through. Each has `next_node`; the simplest that fits is used."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxwood.runtime.arrays import Array, Floats, Ints, read_only
from boxwood.runtime.compiling import inlined, with_methods
from boxwood.runtime.matrices import Matrix
from boxwood.tree.structure import Kind, Tree

# Sixteen bytes a node. A leaf leads to itself, so rows can keep stepping without a test.
# A category node has no threshold, and keeps the place of its bits there.
STEP = np.dtype(
    {
        "names": ["threshold", "first_bit", "last_code", "question", "first_child"],
        "formats": [np.float64, np.uint32, np.uint32, np.uint32, np.uint32],
        "offsets": [0, 0, 4, 8, 12],
    }
)
# `question` is the column, shifted past two flags.
MISSING_GOES_RIGHT = 1
BY_CATEGORY = 2
FLAG_BITS = 2
MOST_BITS = 1 << 29


@inlined
def _passes_threshold(cell: float, step: Any) -> Any:
    """1 if the cell goes right, else 0. It is bit arithmetic, because a branch would be mispredicted half the time."""
    is_missing = cell != cell
    return (cell > step.threshold) | (is_missing & step.question)  # the lowest bit is MISSING_GOES_RIGHT


@with_methods
class Thresholds(NamedTuple):
    """A tree of binary thresholds, which routes without branching."""

    steps: Array
    depth: int

    def next_node(self, table: Matrix, row: int, node: int) -> Any:
        step = self.steps[node]
        cell = table.at(row, step.question >> FLAG_BITS)
        return step.first_child + _passes_threshold(cell, step)


@with_methods
class Subsets(NamedTuple):
    """The same with binary category nodes. A code's bit is set if it does not go as missing values do."""

    steps: Array
    depth: int
    bits: Ints

    def next_node(self, table: Matrix, row: int, node: int) -> Any:
        step = self.steps[node]
        cell = table.at(row, step.question >> FLAG_BITS)
        # Both answers are worked out and a mask picks one, so that the kind of node causes no branch either.
        # The mask is all ones at a category node. Elsewhere the lookup reads bit 0, and is ignored.
        mask = -(step.question >> 1 & 1)
        last_code = np.float64(step.last_code & mask)
        code = cell if cell < last_code else last_code  # NaN and unseen codes get the last bit
        bit = np.uint64((step.first_bit & mask) + np.int64(code if code > 0 else 0.0))
        differs_from_missing = self.bits[bit >> np.uint64(3)] >> (bit & np.uint64(7))
        by_category = np.int64(differs_from_missing ^ step.question) & 1
        return step.first_child + ((by_category & mask) | (_passes_threshold(cell, step) & ~mask))


@with_methods
class AnyConditions(NamedTuple):
    """Any tree without formulas."""

    steps: Array
    depth: int
    kind: Ints
    missing_node: Ints  # where a missing value leads
    unlisted_node: Ints  # where a category leads that the node does not list
    spans: Ints  # where each node's entries start and end in `keys`, or among the terms
    keys: Floats  # category codes, then the upper ends of intervals
    level_child: Ints
    term_columns: Ints  # the column, and the factor or −1
    term_numbers: Floats  # coefficient, and the two origins

    def next_node(self, table: Matrix, row: int, node: int) -> Any:
        kind = self.kind[node]
        step = self.steps[node]
        cell = self.operand(table, row, node)
        if cell != cell:
            return self.missing_node[node]
        if kind != Kind.CATEGORY and kind != Kind.INTERVALS:
            return step.first_child + (cell > step.threshold)
        # A binary search, without branches, for the first key that is not below the cell, or else the last.
        start = self.spans[node, 0]
        found = start
        remaining = self.spans[node, 1] - start
        while remaining > 1:
            half = remaining >> 1
            found += half * (self.keys[found + half - 1] < cell)
            remaining -= half
        if kind == Kind.INTERVALS:
            return step.first_child + found - start + (self.keys[found] < cell)
        if self.keys[found] == cell:
            return step.first_child + self.level_child[found]
        return self.unlisted_node[node]

    def operand(self, table: Matrix, row: int, node: int) -> Any:
        return table.at(row, self.steps[node].question >> FLAG_BITS)


@with_methods
class WithFormulas(AnyConditions):
    def operand(self, table: Matrix, row: int, node: int) -> Any:
        if self.kind[node] != Kind.FORMULA:
            return table.at(row, self.steps[node].question >> FLAG_BITS)
        total = 0.0
        for term in range(self.spans[node, 0], self.spans[node, 1]):
            numbers = self.term_numbers[term]
            product = numbers[0] * (table.at(row, self.term_columns[term, 0]) - numbers[1])
            factor = self.term_columns[term, 1]
            total += product * (table.at(row, factor) - numbers[2]) if factor >= 0 else product
        return total


Packed: TypeAlias = Thresholds | Subsets | AnyConditions


def pack(tree: Tree, place: Ints) -> Packed:
    """`place` gives each of the tree's columns its position in the tables that will be routed."""
    inner = tree.n_children > 0
    node = np.arange(tree.node_count, dtype=np.int32)
    place = np.append(place, [0, 0])  # what NO_COLUMN reads
    steps = np.empty(tree.node_count, STEP)
    steps["threshold"] = np.where(inner, tree.threshold, np.inf)
    steps["question"] = place[tree.feature] << FLAG_BITS | (tree.missing_child == 1) * MISSING_GOES_RIGHT
    steps["first_child"] = np.where(inner, tree.first_child, node)
    is_binary = tree.kind.max() <= Kind.CATEGORY and tree.n_children.max() <= 2
    if is_binary and tree.missing_child.min() >= 0:
        if not len(tree.levels.node):
            return Thresholds(steps=steps, depth=tree.max_depth)
        if not tree.blends_missing and (bits := _category_bits(tree, steps)) is not None:
            return Subsets(steps=steps, depth=tree.max_depth, bits=bits)

    spans = np.zeros((tree.node_count, 2), np.int64)
    for table, offset in ((tree.levels, 0), (tree.cuts, len(tree.levels.node)), (tree.terms, 0)):
        firsts = np.flatnonzero(np.diff(table.node, prepend=-1, append=-1))
        spans[table.node[firsts[:-1]]] = np.column_stack((firsts[:-1], firsts[1:])) + offset
    term_columns = np.column_stack((tree.terms.column, tree.terms.factor))
    missing_node = np.where(inner & (tree.missing_child >= 0), tree.first_child + tree.missing_child, node)
    form = WithFormulas if len(term_columns) else AnyConditions
    return form(
        steps=steps,
        depth=tree.max_depth,
        kind=read_only(tree.kind),
        missing_node=missing_node,
        unlisted_node=node if tree.blends_missing else missing_node,
        spans=spans,
        keys=np.concatenate((tree.levels.code, tree.cuts.upper)),
        level_child=read_only(tree.levels.child),
        term_columns=np.where(term_columns >= 0, place[term_columns], -1),
        term_numbers=np.column_stack((tree.terms.coefficient, tree.terms.origin, tree.terms.factor_origin)),
    )


def _category_bits(tree: Tree, steps: Array) -> Ints | None:
    """Also points the steps at them. None if they would take too much memory."""
    differs = tree.levels.child != tree.missing_child[tree.levels.node]
    node = tree.levels.node[differs]
    code = tree.levels.code[differs]
    is_category = tree.kind == Kind.CATEGORY
    n_bits = is_category.astype(np.int64)  # the last bit is for all later codes, and for missing values
    np.maximum.at(n_bits, node, code + np.int64(2))
    first_bit = np.cumsum(n_bits) - n_bits
    if n_bits.sum() > MOST_BITS:
        return None
    steps["first_bit"][is_category] = first_bit[is_category]
    steps["last_code"][is_category] = n_bits[is_category] - 1
    steps["question"][is_category] |= BY_CATEGORY
    bits = np.zeros(n_bits.sum() // 8 + 1, np.uint8)
    set_bits = first_bit[node] + code
    np.add.at(bits, set_bits >> 3, (1 << (set_bits & 7)).astype(np.uint8))
    return bits
