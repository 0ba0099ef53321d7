"""Trees under search, in a form that is cheap to copy and to change in place."""

from typing import Any, NamedTuple

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.compiling import inlined

LEAF = -1  # as a node's `column`
NO_FORMULA = -1
BITS_PER_WORD = 64
ALL_BITS = np.uint64(2**BITS_PER_WORD - 1)

SEARCH_NODE = np.dtype(
    [
        # The split. Which bins go right is in the node's bitset.
        ("column", np.int32),  # a row of `BinnedTable.codes`, or LEAF
        ("left", np.int64),  # the left child; the right child follows it
        ("formula", np.int32),  # the key of an oblique split in `ObliqueSearch.splits`, or NO_FORMULA
        ("penalty", np.float32),  # the split's penalty, in units of the node's variance
        # The node's place in the tree.
        ("start", np.int32),  # its rows are `SearchWorkspace.rows[start:end]`
        ("end", np.int32),
        ("depth", np.int32),
        ("n_leaves", np.int32),  # of its subtree
        ("lower", np.float64),  # the bounds that monotone constraints put on its predictions
        ("upper", np.float64),
        # The node as a leaf. The objective sets these.
        ("weight", np.float64),
        ("variance", np.float64),  # of the target; for classes, of their indicators, which is the Gini impurity
        ("prediction", np.float64),  # a class or a mean
        ("error", np.float64),  # the cost of its mistakes, or its squared error
        ("loss", np.float64),  # what it adds to the objective if it is a leaf
        ("loss_intercept", np.float64),  # see `NodePool.loss_slopes`
        # The node as a subtree.
        ("split_cost", np.float64),  # what its split adds to the objective
        ("subtree_cost", np.float64),  # the objective: the losses of its leaves and the costs of its splits
        # Used only while pruning.
        ("first_cost", np.int32),  # its table is `SearchWorkspace.costs_by_size[first_cost:end_of_costs]`
        ("end_of_costs", np.int32),
        ("allowed_leaves", np.int32),  # its part of the leaf budget
    ],
    align=True,
)


class NodePool(NamedTuple):
    """Storage for the nodes of several trees. Every array has a row for each node."""

    nodes: Array  # of SEARCH_NODE
    bitsets: Ints  # a bit for each bin of the split's column, which is set if that bin goes right
    sums: Floats  # by slot: the sum of the rows' amounts (see `WeightedTargets`)
    # By slot. But for a constant, a row's loss in this leaf is loss_intercept × its weight + slope × its amount.
    loss_slopes: Floats


class CandidateTree(NamedTuple):
    """A tree that has been copied out of a pool. Its root is node 0."""

    nodes: Array
    bitsets: Ints

    @property
    def cost(self) -> float:
        """The objective, on the rows that the tree was last run on."""
        return float(self.nodes["subtree_cost"][0])

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    def goes_right(self, node: int, codes: Ints, rows: Ints) -> Flags:
        """For each of the rows. `codes` are the binned table's."""
        by_code = np.unpackbits(self.bitsets[node].view(np.uint8), bitorder="little").view(np.bool_)
        return np.asarray(by_code[codes[self.nodes["column"][node], rows]])


def single_leaf(n_words: int) -> CandidateTree:
    nodes = np.zeros(1, SEARCH_NODE)
    nodes["column"] = LEAF
    return CandidateTree(nodes=nodes, bitsets=np.zeros((1, n_words), np.uint64))


@inlined
def words_for(n_bins: Any) -> Any:
    """The length of a bitset."""
    return (n_bins + BITS_PER_WORD - 1) // BITS_PER_WORD


@inlined
def side_of(bitsets: Ints, node: Any, code: Any) -> Any:
    """0 for left and 1 for right. Indices are unsigned here, as in other hot loops, so none is checked for a sign."""
    word = bitsets[np.uint32(node), np.uint32(code) // np.uint32(BITS_PER_WORD)]
    bit = np.uint64(code) % np.uint64(BITS_PER_WORD)
    return np.uint32((word >> bit) & np.uint64(1))


@inlined
def set_side(bitset: Ints, code: Any, goes_right: bool) -> None:
    word = code // BITS_PER_WORD
    mask = np.uint64(1) << np.uint64(code % BITS_PER_WORD)
    if goes_right:
        bitset[word] |= mask
    else:
        bitset[word] &= ~mask


@inlined
def send_right_from(bitset: Ints, first_right: Any, n_bins: Any) -> None:
    """The bins from `first_right` on go right, and those before it go left."""
    for word in range(words_for(n_bins)):
        n_left = max(first_right - word * BITS_PER_WORD, 0)
        bitset[word] = ALL_BITS << np.uint64(n_left) if n_left < BITS_PER_WORD else np.uint64(0)


@inlined
def swap_sides(bitset: Ints, n_bins: Any) -> None:
    for word in range(words_for(n_bins)):
        bitset[word] = ~bitset[word]


@inlined
def copy_split(pool: NodePool, source: int, target: int) -> None:
    """The condition alone, without the children."""
    original = pool.nodes[source]
    copy = pool.nodes[target]
    copy.column = original.column
    copy.formula = original.formula
    copy.penalty = original.penalty
    for word in range(pool.bitsets.shape[1]):
        pool.bitsets[target, word] = pool.bitsets[source, word]


@inlined
def copy_node(pool: NodePool, source: int, target: int) -> None:
    pool.nodes[target] = pool.nodes[source]
    if pool.nodes[source].column != LEAF:
        for word in range(pool.bitsets.shape[1]):
            pool.bitsets[target, word] = pool.bitsets[source, word]
    for slot in range(pool.sums.shape[1]):
        pool.sums[target, slot] = pool.sums[source, slot]
        pool.loss_slopes[target, slot] = pool.loss_slopes[source, slot]


@inlined
def copy_subtree(pool: NodePool, source: int, target: int, first_free: int) -> int:
    """Its descendants go to `first_free` and on, level by level. Returns the first place that is still free."""
    copy_node(pool, source, target)
    next_to_visit = first_free
    while True:
        # The copy still points to the original's children.
        node = pool.nodes[target]
        if node.column != LEAF:
            for side in range(2):
                copy_node(pool, node.left + side, first_free + side)
            node.left = first_free
            first_free += 2
        if next_to_visit == first_free:
            return first_free
        target = next_to_visit
        next_to_visit += 1
