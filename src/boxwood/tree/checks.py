"""Whether a tree from outside is safe to hand to kernels, which check no bounds."""

import numpy as np

from boxwood.runtime.arrays import Array
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, SIDE_TABLES, SIZE_CURVE, STAY, Kind, Tree


class MalformedTreeError(Exception):
    """Says which rule is broken."""


def _require(holds: object, what: str) -> None:
    if not np.all(holds):  # type: ignore[call-overload]
        raise MalformedTreeError(what)


def _within(values: Array, low: float, end: float | Array) -> Array:
    return (values >= low) & (values < end)


def check_tree(tree: Tree) -> None:
    _check_links(tree)
    _check_conditions(tree)
    _check_answers(tree)


def _check_links(tree: Tree) -> None:
    count = tree.node_count
    _require(count and {len(getattr(tree, name)) for name in NODE_ARRAYS} == {count}, "node arrays differ in length")
    _require(tree.kind <= max(Kind), "a node is of an unknown kind")
    inner = np.flatnonzero(tree.kind != Kind.LEAF)
    _require(np.where(tree.kind == Kind.LEAF, tree.n_children == 0, tree.n_children >= 2), "a wrong number of children")
    _require(tree.first_child[inner] > inner, "a child comes before its parent")
    inner = inner[np.argsort(tree.first_child[inner])]
    ends = np.cumsum(np.append(1, tree.n_children[inner]), dtype=np.int64)
    _require(ends == np.append(tree.first_child[inner], count), "a node does not have exactly one parent")
    _require(
        np.where(tree.kind == Kind.LEAF, tree.missing_child == 0, _within(tree.missing_child, STAY, tree.n_children)),
        "missing values go to no child",
    )
    for name in SIDE_TABLES:
        table = getattr(tree, name)
        _require(len({len(column) for column in table}) == 1, f"the columns of {name} differ in length")
        _require(_within(table.node, 0, count).all() and (np.diff(table.node) >= 0).all(), f"{name} are out of order")


def _check_conditions(tree: Tree) -> None:
    has_column = (tree.kind != Kind.LEAF) & (tree.kind != Kind.FORMULA)
    _require(
        np.where(has_column, _within(tree.feature, 0, tree.n_features), tree.feature == NO_COLUMN),
        "a column is out of range",
    )
    _require(~np.isnan(tree.threshold), "a threshold is not a number")
    _require(
        tree.n_children[(tree.kind == Kind.THRESHOLD) | (tree.kind == Kind.FORMULA)] == 2, "a threshold is not binary"
    )
    for table, kind in ((tree.levels, Kind.CATEGORY), (tree.cuts, Kind.INTERVALS), (tree.terms, Kind.FORMULA)):
        _require(np.array_equal(np.unique(table.node), np.flatnonzero(tree.kind == kind)), "a condition is incomplete")
    _require(_within(tree.levels.child, 0, tree.n_children[tree.levels.node]), "a category goes to no child")
    for nodes, keys in ((tree.levels.node, tree.levels.code), (tree.cuts.node, tree.cuts.upper)):
        _require((nodes[1:] > nodes[:-1]) | (keys[1:] > keys[:-1]), "categories or cuts are out of order")
    cut_count = np.bincount(tree.cuts.node, minlength=tree.node_count)
    _require(
        _within(tree.n_children - cut_count, 1, 3)[tree.kind == Kind.INTERVALS], "intervals and children do not match"
    )
    _require(np.isfinite(np.concatenate(tree.terms[3:])), "a term is not a number")
    factors = tree.terms.factor[tree.terms.factor != NO_COLUMN]
    _require(_within(np.append(tree.terms.column, factors), 0, tree.n_features), "a term's column is out of range")


def _check_answers(tree: Tree) -> None:
    _require(tree.kind[tree.tests.node] != Kind.LEAF, "a leaf has a test")
    _require(tree.size_curve is None or tree.size_curve.shape[1] == len(SIZE_CURVE), "the size curve has a wrong shape")
    _require(not tree.blends_missing or (tree.is_classifier and not len(tree.terms.node)), "this tree cannot blend")
    _require(tree.n_outputs and (tree.n_classes >= 1).all(), "an output has no classes")
    width = tree.max_n_classes
    _require(tree.weighted_n_node_samples[0] > 0 and (tree.n_node_samples >= 0).all(), "a count is negative")
    if tree.estimates is not None:
        _require(tree.estimates.shape == (tree.node_count, tree.n_outputs * width), "predictions have a wrong shape")
        _require(np.isfinite(tree.estimates), "a prediction is not a number")
    if not tree.is_classifier:
        _require(tree.estimates is not None and width == 1, "there are no predictions")
        return
    node, slot, weight = tree.class_totals
    _require(_within(slot, 0, tree.n_outputs * width), "a class is out of range")
    _require(slot % width < tree.n_classes[slot // width], "a class is out of range")
    _require((node[1:] > node[:-1]) | (slot[1:] > slot[:-1]), "classes are out of order")
    _require(np.array_equal(np.unique(node), np.flatnonzero(tree.kind == Kind.LEAF)), "a leaf has no class totals")
    for amounts, shape in (
        (weight, weight.shape),
        (tree.class_weight, (tree.n_outputs * width,)),
        (tree.costs, (width, width)),
    ):
        _require(
            amounts is None or (amounts.shape == shape and _within(amounts, 0, np.inf).all()),
            "a weight or cost is invalid",
        )
