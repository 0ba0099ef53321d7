"""Whether a tree from outside is safe to hand to kernels, which check no bounds."""

import numpy as np

from boxwood.runtime.arrays import Array
from boxwood.tree.structure import NO_COLUMN, NODE_ARRAYS, SIDE_TABLES, SIZE_CURVE, STAY, Kind, Tree


class MalformedTreeError(Exception):
    """Says which rule is broken."""


def _require(holds: object, what: str) -> None:
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise MalformedTreeError(what)


def _within(values: Array, low: float, end: float | Array) -> Array:
    return (values >= low) & (values < end)


def _either(which: Array, if_so: Array, if_not: Array) -> Array:
    """`np.where` for flags, but several times as fast."""
    return which & if_so | ~which & if_not


def _are_exactly(nodes: Array, marked: Array) -> bool:
    """Whether the nodes, which are in order and may repeat, are the marked ones."""
    if not len(nodes):
        return not marked.any()
    return bool(marked[nodes].all()) and np.count_nonzero(nodes[1:] != nodes[:-1]) + 1 == np.count_nonzero(marked)


def check_tree(tree: Tree) -> None:
    _check_links(tree)
    _check_conditions(tree)
    _check_answers(tree)


def _check_links(tree: Tree) -> None:
    count = tree.node_count
    _require(count and {len(getattr(tree, name)) for name in NODE_ARRAYS} == {count}, "node arrays differ in length")
    _require(tree.kind <= max(Kind), "a node is of an unknown kind")
    is_leaf = tree.kind == Kind.LEAF
    _require(_either(is_leaf, tree.n_children == 0, tree.n_children >= 2), "a wrong number of children")
    inner = np.flatnonzero(~is_leaf)
    firsts = tree.first_child.take(inner)
    _require(firsts > inner, "a child comes before its parent")
    # In order of their first nodes, the ranges of children must tile all nodes but the root. Each range is packed into
    # one integer, first node above count, so that a plain sort orders them.
    child_ranges = np.sort(firsts.astype(np.int64) << 32 | tree.n_children.take(inner))
    ends = np.cumsum(np.append(1, child_ranges & 0xFFFFFFFF))
    _require(ends == np.append(child_ranges >> 32, count), "a node does not have exactly one parent")
    goes_on = _within(tree.missing_child, STAY, tree.n_children)
    _require(_either(is_leaf, tree.missing_child == 0, goes_on), "missing values go to no child")
    for name in SIDE_TABLES:
        table = getattr(tree, name)
        _require(len({len(column) for column in table}) == 1, f"the columns of {name} differ in length")
        if len(nodes := table.node):
            _require(
                nodes[0] >= 0 and nodes[-1] < count and (nodes[1:] >= nodes[:-1]).all(), f"{name} are out of order"
            )


def _check_conditions(tree: Tree) -> None:
    has_column = (tree.kind != Kind.LEAF) & (tree.kind != Kind.FORMULA)
    _require(
        _either(has_column, _within(tree.feature, 0, tree.n_features), tree.feature == NO_COLUMN),
        "a column is out of range",
    )
    _require(~np.isnan(tree.threshold), "a threshold is not a number")
    has_threshold = (tree.kind == Kind.THRESHOLD) | (tree.kind == Kind.FORMULA)
    _require(~has_threshold | (tree.n_children == 2), "a threshold is not binary")
    for table, kind in ((tree.levels, Kind.CATEGORY), (tree.cuts, Kind.INTERVALS), (tree.terms, Kind.FORMULA)):
        _require(_are_exactly(table.node, tree.kind == kind), "a condition is incomplete")
    if tree.kind.max() > Kind.THRESHOLD:
        _check_side_tables(tree)


def _check_side_tables(tree: Tree) -> None:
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
    _require(tree.weighted_n_node_samples >= 0, "a count is negative")
    _require(tree.tests.log_p <= 1e-9, "a probability is out of range")
    if tree.estimates is not None:
        _require(tree.estimates.shape == (tree.node_count, tree.n_outputs * width), "predictions have a wrong shape")
        _require(np.isfinite(tree.estimates), "a prediction is not a number")
    if not tree.is_classifier:
        _require(tree.estimates is not None and width == 1, "there are no predictions")
        return
    _require(tree.estimates is None or _within(tree.estimates, -1e-9, 1 + 1e-9), "a probability is out of range")
    node, slot, weight = tree.class_totals
    _require(_within(slot, 0, tree.n_outputs * width), "a class is out of range")
    _require(tree.n_outputs == 1 or slot % width < tree.n_classes[slot // width], "a class is out of range")
    _require((node[1:] > node[:-1]) | (slot[1:] > slot[:-1]), "classes are out of order")
    _require(_are_exactly(node, tree.kind == Kind.LEAF), "a leaf has no class totals")
    _require(weight.max() > 0, "no class has any weight")
    for amounts, shape in (
        (weight, weight.shape),
        (tree.class_weight, (tree.n_outputs * width,)),
        (tree.costs, (width, width)),
    ):
        _require(
            amounts is None or (amounts.shape == shape and _within(amounts, 0, np.inf).all()),
            "a weight or cost is invalid",
        )
