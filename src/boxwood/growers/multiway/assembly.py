"""From a multiway grower's nodes, which split on codes, to a `Tree`, which splits on the table's own values."""

from typing import NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points, short_decimals
from boxwood.data.columns import month_ends
from boxwood.data.sample import Sample
from boxwood.data.schema import ColumnKind, Schema
from boxwood.growers.multiway.discrete_table import DiscreteTable
from boxwood.growers.multiway.records import LEAF, NO_CUT
from boxwood.growers.multiway.significance import Significance
from boxwood.runtime.arrays import Array, Flags, Floats, Ints
from boxwood.tree.build import NodeArrays, build_tree, leaf_nodes, level_order, set_multiway_splits
from boxwood.tree.structure import Cuts, Levels, Tests, Tree


class Grouping(NamedTuple):
    """CHAID's branches at a node."""

    code: Ints  # those that occur there, rising
    child: Ints  # of each code; children are numbered in order of their first codes
    test: Significance


class _CodeRoutes(NamedTuple):
    """The child of each code at each node that has no cut, sorted by node and code."""

    node: Ints
    code: Ints
    child: Ints

    def where(self, chosen: Flags) -> "_CodeRoutes":
        return _CodeRoutes(node=self.node[chosen], code=self.code[chosen], child=self.child[chosen])


def assemble(
    grown: Array,
    groupings: dict[int, Grouping],
    table: DiscreteTable,
    highest: Floats,
    sample: Sample,
    blends_missing: bool,
) -> Tree:
    """The tree has its splits and node weights, and no other statistics yet. Pruned nodes are left out."""
    schema = sample.schema
    n_children = np.where(grown["column"] == LEAF, 0, grown["n_children"])
    grown_id = level_order(grown["first_child"], n_children)
    records = grown.take(grown_id)
    nodes = leaf_nodes(len(records))
    set_multiway_splits(nodes, n_children[grown_id], records["column"])
    nodes.weighted_n_node_samples[:] = records["weight"]

    is_listed = schema.has_kind(ColumnKind.CATEGORY)
    if groupings:
        inner = np.flatnonzero(nodes.n_children).astype(np.int32)
        routes, tests = _routes_of_groups(inner, [groupings[node] for node in grown_id[inner].tolist()])
    else:
        routes = _routes_of_branches(nodes, records)
        tests = Tests()
        is_listed = is_listed | schema.has_kind(ColumnKind.ORDERED)  # only CHAID's groups are ranges of those

    is_missing = routes.code == table.missing_code[nodes.feature[routes.node]]
    missing = routes.where(is_missing)
    nodes.missing_child[missing.node] = missing.child
    nodes.saw_missing[missing.node] = True

    is_level = is_listed[nodes.feature[routes.node]]
    listed = routes.where(is_level & ~is_missing)
    levels = Levels(node=listed.node, code=listed.code.astype(np.int32), child=listed.child.astype(np.int32))
    cuts = _set_intervals(nodes, routes.where(~is_level & ~is_missing), table, highest, schema)
    _set_thresholds(nodes, records, table, schema)
    if blends_missing:
        _send_missing_to_heaviest(nodes)
    return build_tree(
        nodes, schema.width, sample.n_classes, levels=levels, cuts=cuts, tests=tests, blends_missing=blends_missing
    )


def _parents_and_places(nodes: NodeArrays) -> tuple[Ints, Ints]:
    """For each node but the root: its parent, and its place among the parent's children."""
    parent = np.arange(len(nodes.kind), dtype=np.int32).repeat(nodes.n_children)
    return parent, np.arange(1, len(nodes.kind)) - nodes.first_child[parent]


def _routes_of_branches(nodes: NodeArrays, records: Array) -> _CodeRoutes:
    parent, place = _parents_and_places(nodes)
    routes = _CodeRoutes(node=parent, code=records["branch"][1:], child=place)
    return routes.where(records["cut"][parent] == NO_CUT)


def _routes_of_groups(inner: Ints, groupings: list[Grouping]) -> tuple[_CodeRoutes, Tests]:
    routes = _CodeRoutes(
        node=inner.repeat([len(grouping.code) for grouping in groupings]),
        code=np.concatenate([grouping.code for grouping in groupings]),
        child=np.concatenate([grouping.child for grouping in groupings]),
    )
    statistic, dof, residual_dof, log_p = np.array([grouping.test for grouping in groupings]).T.copy()
    return routes, Tests(node=inner, statistic=statistic, dof=dof, residual_dof=residual_dof, log_p=log_p)


def _set_intervals(
    nodes: NodeArrays, routes: _CodeRoutes, table: DiscreteTable, highest: Floats, schema: Schema
) -> Cuts:
    """Cut wherever neighbouring codes part ways. A node of two children gets a threshold; the others get `Cuts`."""
    nodes.threshold[routes.node] = np.inf  # it stands if all values share a branch, and the other has the missing ones
    place = table.code_offset[nodes.feature[routes.node]] + routes.code
    is_same_node = routes.node[1:] == routes.node[:-1]
    below = np.flatnonzero(is_same_node & (routes.child[1:] != routes.child[:-1]))
    node = routes.node[below]
    upper = cut_points(schema, nodes.feature[node], highest[place[below]], table.lowest[place[below + 1]])
    is_binary = nodes.n_children[node] == 2
    nodes.threshold[node[is_binary]] = upper[is_binary]
    return Cuts(node=node[~is_binary], upper=upper[~is_binary])


def _set_thresholds(nodes: NodeArrays, records: Array, table: DiscreteTable, schema: Schema) -> None:
    """C4.5's thresholds are values that occur in the table."""
    node = np.flatnonzero((nodes.n_children > 0) & (records["cut"] != NO_CUT))
    place = table.code_offset[nodes.feature[node]] + records["cut"][node]
    observed = table.lowest[place]
    nodes.threshold[node] = np.where(np.isfinite(observed), observed, short_decimals(observed, table.lowest[place + 1]))
    if ColumnKind.MONTH in schema.kinds:  # any day of a month goes the way of the month
        on_months = node[schema.has_kind(ColumnKind.MONTH)[nodes.feature[node]]]
        nodes.threshold[on_months] = month_ends(nodes.threshold[on_months])


def _send_missing_to_heaviest(nodes: NodeArrays) -> None:
    """For `apply`, which cannot blend. Of children that weigh the same but for rounding, the last one, as in CART."""
    parent, place = _parents_and_places(nodes)
    weight = nodes.weighted_n_node_samples
    lightest_first = np.argsort((weight[1:] / weight[0]).astype(np.float32), kind="stable")
    nodes.missing_child[parent[lightest_first]] = place[lightest_first]  # for each parent, the last write stands
