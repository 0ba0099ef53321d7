"""`Tree`: the flat arrays that hold any fitted tree."""

from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.runtime.memory import check_room
from boxwood.tree import walks
from boxwood.tree.decisions import decide, decide_from_shares

NO_COLUMN = -2  # scikit-learn's mark for a leaf's `feature` and `threshold`
STAY = -1  # as `missing_child`: the row gets this node's own prediction


class Kind(IntEnum):
    """What a node asks. Children are counted from 0."""

    LEAF = 0
    THRESHOLD = 1  # child 0 if column <= threshold, else child 1
    CATEGORY = 2  # the child that `levels` gives for the column's code
    INTERVALS = 3  # the first child whose entry in `cuts` is not below the column, else the last
    FORMULA = 4  # child 0 if the sum of `terms` <= threshold, else child 1


# Side tables hold what only some nodes have. Each is sorted by node.
class Levels(NamedTuple):
    """Where each category seen at a node goes, sorted by code. Any other goes as a missing value does."""

    node: Ints = np.empty(0, np.int32)
    code: Ints = np.empty(0, np.int32)
    child: Ints = np.empty(0, np.int32)


class Cuts(NamedTuple):
    """The rising upper ends of a node's intervals."""

    node: Ints = np.empty(0, np.int32)
    upper: Floats = np.empty(0)


class Terms(NamedTuple):
    """coefficient × (column − origin) × (factor − factor_origin), added in this order.

    A linear term's factor is `NO_COLUMN`.
    """

    node: Ints = np.empty(0, np.int32)
    column: Ints = np.empty(0, np.int32)
    factor: Ints = np.empty(0, np.int32)
    coefficient: Floats = np.empty(0)
    origin: Floats = np.empty(0)
    factor_origin: Floats = np.empty(0)


class ClassTotals(NamedTuple):
    """The sample weight of each class found in each leaf, sorted by slot (output × most classes + class)."""

    node: Ints = np.empty(0, np.int32)
    slot: Ints = np.empty(0, np.int32)
    weight: Floats = np.empty(0)

    def merged(self) -> "ClassTotals":
        """In order, with repeated entries added up."""
        order = np.lexsort((self.slot, self.node))
        node = self.node[order]
        slot = self.slot[order]
        firsts = np.flatnonzero(np.diff(node, prepend=-1) | np.diff(slot, prepend=-1))
        return ClassTotals(node[firsts], slot[firsts], np.add.reduceat(self.weight[order], firsts))


class Tests(NamedTuple):
    """The significance test behind each of CHAID's splits: chi-square, or F if `residual_dof` is not 0."""

    node: Ints = np.empty(0, np.int32)
    statistic: Floats = np.empty(0)
    dof: Floats = np.empty(0)
    residual_dof: Floats = np.empty(0)
    log_p: Floats = np.empty(0)


SideTable = TypeVar("SideTable", Levels, Cuts, Terms, ClassTotals, Tests)


def entries_of(table: SideTable, node: int) -> SideTable:
    start, end = np.searchsorted(table.node, np.array([node, node + 1], table.node.dtype))
    return type(table)(*(column[start:end] for column in table))  # type: ignore[arg-type]


def _per_node(dtype: type) -> Any:
    return field(metadata={"dtype": np.dtype(dtype)})


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Node 0 is the root. A node's children are neighbours, and come after it.

    `n_node_samples` and `class_totals` are the true counts that people are shown. `impurity` and
    `weighted_n_node_samples` are what the grower saw, so they include class weights and costs.
    """

    n_features: int
    n_classes: Ints  # per output; 1 for regression

    kind: Ints = _per_node(np.uint8)
    first_child: Ints = _per_node(np.int32)
    n_children: Ints = _per_node(np.int32)
    missing_child: Ints = _per_node(np.int32)
    saw_missing: Flags = _per_node(np.bool_)  # whether training rows taught it `missing_child`
    feature: Ints = _per_node(np.int32)
    threshold: Floats = _per_node(np.float64)
    n_node_samples: Ints = _per_node(np.int64)
    weighted_n_node_samples: Floats = _per_node(np.float64)
    impurity: Floats = _per_node(np.float64)

    # Nodes by slots. A classifier has them only where they differ from the shares of `class_totals`.
    estimates: Floats | None = None
    class_totals: ClassTotals = ClassTotals()
    class_weight: Floats | None = None  # per slot
    costs: Floats | None = None  # true class by predicted class

    levels: Levels = Levels()
    cuts: Cuts = Cuts()
    terms: Terms = Terms()
    tests: Tests = Tests()

    # As in C4.5: a prediction blends all branches where a value is missing, and `missing_child` is the
    # heaviest, which `apply` follows. A known category that a node does not list stays at that node.
    blends_missing: bool = False
    size_curve: Floats | None = None  # a row per size that cross-validation tried; see `SIZE_CURVE`

    def __repr__(self) -> str:
        return f"Tree(leaves={self.n_leaves}, depth={self.max_depth})"

    def __getstate__(self) -> dict[str, Any]:
        """Without what is derived, and without empty side tables, which the defaults supply."""
        state = {item.name: getattr(self, item.name) for item in fields(self)}
        return {name: value for name, value in state.items() if name not in SIDE_TABLES or len(value.node)}

    @property
    def is_classifier(self) -> bool:
        return len(self.class_totals.node) > 0

    @property
    def node_count(self) -> int:
        return len(self.kind)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.kind == Kind.LEAF))

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes)

    @cached_property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    @cached_property
    def parent(self) -> Ints:
        """The root's is -1."""
        inner = np.flatnonzero(self.n_children)
        inner = inner[np.argsort(self.first_child[inner], kind="stable")]
        return np.concatenate(([-1], np.repeat(inner, self.n_children[inner])), dtype=np.int32)

    @cached_property
    def depth(self) -> Ints:
        return walks.depths(self.parent)

    @cached_property
    def max_depth(self) -> int:
        return int(self.depth.max())

    @cached_property
    def totals(self) -> Floats:
        """The sample weight of each class, as nodes by outputs by classes."""
        width = self.n_outputs * self.max_n_classes
        cure = "Limit the tree's size, or use fewer classes."
        check_room(16 * self.node_count * width, "A table of nodes by classes", cure)
        totals = np.zeros((self.node_count, width))
        totals[self.class_totals.node, self.class_totals.slot] = self.class_totals.weight
        walks.add_up(self.parent, totals)
        return totals.reshape(self.node_count, self.n_outputs, -1)

    @cached_property
    def sample_weight(self) -> Floats:
        """Each node's total, without class weights or costs."""
        if not self.is_classifier:
            return self.weighted_n_node_samples
        weight: Any = np.bincount(self.class_totals.node, self.class_totals.weight, self.node_count)[:, None]
        walks.add_up(self.parent, weight)
        return np.asarray(weight[:, 0] / self.n_outputs)

    @cached_property
    def value(self) -> Floats:
        """Each node's prediction or class probabilities, as nodes by outputs by classes."""
        if self.estimates is not None:
            return self.estimates.reshape(self.node_count, self.n_outputs, -1)
        totals = self.totals
        if self.class_weight is not None:
            totals = totals * self.class_weight.reshape(self.n_outputs, -1)
        shares: Floats = totals / totals.sum(axis=2, keepdims=True)
        return shares

    @cached_property
    def decisions(self) -> Ints:
        """The class predicted at each node where rows can end, as nodes by outputs."""
        if self.estimates is not None or self.blends_missing or (self.missing_child == STAY).any():
            return self.all_decisions
        node, slot, weight = self.class_totals  # the leaves' own entries do, which spares the dense table
        weight = weight if self.class_weight is None else weight * self.class_weight[slot]
        return decide(node, slot, weight, (self.node_count, self.n_outputs), self.max_n_classes, self.costs)

    @cached_property
    def all_decisions(self) -> Ints:
        """The class that each node would predict as a leaf."""
        return self.decide_from(self.value)

    def decide_from(self, shares: Floats) -> Ints:
        """The decisions for any probabilities, given like `value`."""
        return decide_from_shares(shares, self.costs)

    @cached_property
    def gain(self) -> Floats:
        """How much each node's split lowers the whole tree's impurity."""
        return self.split_gains(self.weighted_impurity)

    @property
    def weighted_impurity(self) -> Floats:
        return np.asarray(self.impurity * (self.weighted_n_node_samples / self.weighted_n_node_samples[0]))

    def split_gains(self, loss: Floats) -> Floats:
        """How much each node's split lowers a loss that is given per node. What is only rounding counts as 0."""
        with np.errstate(invalid="ignore"):  # squares of targets beyond 1e154 are infinite
            gain = loss - np.bincount(self.parent[1:], loss[1:], self.node_count)
            return np.where((self.n_children > 0) & (gain > 1e-12 * loss), gain, 0.0)

    @cached_property
    def used_columns(self) -> Ints:
        used = np.zeros(self.n_features - NO_COLUMN, np.bool_)
        for columns in (self.feature, self.terms.column, self.terms.factor):
            used[columns] = True  # NO_COLUMN lands past the real ones
        return np.flatnonzero(used[: self.n_features])

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """The gain of each column's splits. A formula's gain is shared evenly among its columns."""
        in_formula = np.concatenate((self.terms.column, self.terms.factor))
        owner = np.tile(self.terms.node, 2)[in_formula >= 0]
        plain = np.flatnonzero(self.feature >= 0)
        columns = np.concatenate((self.feature[plain], in_formula[in_formula >= 0]))
        gains = np.concatenate((self.gain[plain], self.gain[owner] / np.bincount(owner)[owner]))
        importances = np.bincount(columns, gains, self.n_features).astype(np.float64)
        return importances / importances.sum() if normalize and importances.any() else importances

    def collapsed(self, nodes: Flags) -> "Tree":
        """A copy in which the marked nodes are leaves."""
        absorbing = walks.absorbing_nodes(self.parent, np.array(nodes, np.bool_))
        kept = absorbing == np.arange(self.node_count)
        new_id = (np.cumsum(kept) - 1).astype(np.int32)
        splits = kept & ~nodes & (self.n_children > 0)
        changes: dict[str, Any] = {name: getattr(self, name)[kept] for name in NODE_ARRAYS}
        changes["first_child"] = new_id[changes["first_child"]]
        for name, blank in LEAF_FIELDS.items():
            changes[name][~splits[kept]] = blank
        for name in ("levels", "cuts", "terms", "tests"):
            table = getattr(self, name)
            table = table._make(column[splits[table.node]] for column in table)
            changes[name] = table._replace(node=new_id[table.node])
        if self.is_classifier:
            totals = self.class_totals
            changes["class_totals"] = totals._replace(node=new_id[absorbing[totals.node]]).merged()
        return replace(self, estimates=None if self.estimates is None else self.estimates[kept], **changes)

    # scikit-learn's names for the links of a binary tree.

    @cached_property
    def children_left(self) -> Array:
        if self.n_children.max() > 2:
            raise AttributeError("This tree has multiway nodes: use first_child and n_children.")
        return np.where(self.n_children > 0, self.first_child, -1).astype(np.intp)

    @cached_property
    def children_right(self) -> Array:
        return np.where(self.children_left > 0, self.children_left + 1, -1)

    @property
    def missing_go_to_left(self) -> Array:
        return np.array((self.missing_child == 0) & (self.n_children > 0), np.uint8)

    def compute_node_depths(self) -> Array:
        return self.depth.astype(np.intp) + 1


NODE_ARRAYS = {item.name: item.metadata["dtype"] for item in fields(Tree) if item.metadata}
SIDE_TABLES: dict[str, Any] = {
    "levels": Levels(),
    "cuts": Cuts(),
    "terms": Terms(),
    "tests": Tests(),
    "class_totals": ClassTotals(),
}
SIZE_CURVE = ("leaves", "alpha", "training_error", "cv_error", "cv_standard_error")
LEAF_FIELDS = {
    "kind": Kind.LEAF,
    "first_child": 0,
    "n_children": 0,
    "missing_child": 0,
    "saw_missing": False,
    "feature": NO_COLUMN,
    "threshold": NO_COLUMN,
}
