import numpy as np
import pytest

from boxwood.runtime.compiling import kernel
from boxwood.tree import build
from boxwood.tree.build import BinarySplit, build_tree, set_leaf, set_split, set_statistics
from boxwood.tree.missing import UNDECIDED
from boxwood.tree.routing import route
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, STAY, ClassTotals, Cuts, Kind, Levels, Terms


def stump(weights, missing_child=UNDECIDED):
    nodes = build.leaf_nodes(3)
    set_split(nodes, 0, BinarySplit(feature=1, threshold=0.5, first_child=1, missing_child=missing_child))
    set_statistics(nodes, slice(None), [2, 1, 1], [sum(weights), *weights], 0.0)
    return nodes


@kernel
def fill_stump(nodes):
    set_split(nodes, 0, BinarySplit(feature=1, threshold=0.5, first_child=1, missing_child=UNDECIDED))
    set_statistics(nodes, 0, 2, 6.0, 0.0)
    for leaf in range(1, 3):
        set_leaf(nodes, leaf)
        set_statistics(nodes, leaf, 1, 3.0, 0.0)


def test_kernels_and_numpy_fill_the_trees_own_arrays_alike():
    nodes = build.empty_nodes(3)
    fill_stump(nodes)
    assert {name: array.dtype for name, array in nodes._asdict().items()} == NODE_ARRAYS
    np.testing.assert_equal(tuple(nodes), tuple(stump([3.0, 3.0])))
    tree = build_tree(nodes, 2, None, estimates=np.zeros((3, 2)))
    assert tree.n_outputs == 2
    assert route(tree, np.array([[9.0, 0.0], [0.0, 1.0]])).tolist() == [1, 2]


@pytest.mark.parametrize(("weights", "side"), [([3.0, 1.0], 0), ([1.0, 3.0], 1), ([0.1 + 0.2, 0.3], 1)])
def test_unseen_missing_values_go_to_the_heavier_child(weights, side):
    tree = build_tree(stump(weights), 2, None)
    assert (tree.missing_child[0], tree.saw_missing[0]) == (side, False)
    tree = build_tree(stump(weights, missing_child=1 - side), 2, None)
    assert (tree.missing_child[0], tree.saw_missing[0]) == (1 - side, True)


def test_class_weights_do_not_make_a_child_heavier():
    totals = ClassTotals(node=np.int32([1, 2]), slot=np.int32([0, 1]), weight=np.array([3.0, 1.0]))
    tree = build_tree(stump([3.0, 10.0]), 2, np.array([2]), class_totals=totals, class_weight=np.array([1.0, 10.0]))
    assert tree.missing_child[0] == 0


def test_side_tables_give_the_kinds():
    nodes = build.leaf_nodes(8)
    build.set_multiway_splits(nodes, np.array([3, 2, 0, 2, 0, 0, 0, 0]), np.arange(8))
    root = np.zeros(2, np.int32)
    tree = build_tree(
        nodes,
        4,
        None,
        cuts=Cuts(node=root, upper=np.array([1.0, 2.0])),
        levels=Levels(node=root + 1, code=np.int32([0, 1]), child=np.int32([0, 1])),
        terms=Terms(node=root + 3),
    )
    assert tree.kind[:4].tolist() == [Kind.INTERVALS, Kind.CATEGORY, Kind.LEAF, Kind.FORMULA]
    assert tree.feature[:4].tolist() == [0, 1, NO_COLUMN, NO_COLUMN]
    assert tree.first_child[:4].tolist() == [1, 4, 0, 6]
    assert tree.missing_child[:4].tolist() == [STAY, STAY, 0, STAY]


def test_level_order_skips_nodes_that_cannot_be_reached():
    first_child = np.array([5, 0, 0, 0, 0, 7, 1, 0, 0])
    n_children = np.array([2, 0, 0, 0, 0, 2, 3, 0, 0])
    assert build.level_order(first_child, n_children).tolist() == [0, 5, 6, 7, 8, 1, 2, 3]
