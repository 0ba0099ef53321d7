"""From a multiway draft to a `Tree`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxwood.binning.cut_points import cut_points, short_decimals
from boxwood.data.columns import month_ends
from boxwood.data.sample import Sample
from boxwood.data.schema import ColumnKind
from boxwood.growers.multiway.coding import Coding
from boxwood.growers.multiway.drafts import LEAF, NO_CUT
from boxwood.runtime.arrays import Array, Floats, Ints
from boxwood.tree.node_statistics import with_statistics
from boxwood.tree.structure import NO_COLUMN, STAY, Cuts, Kind, Levels, Tests, Tree


class Grouping(NamedTuple):
    """CHAID's branches at a node."""

    code: Ints  # rising
    group: Ints  # numbered in order of their first codes
    test: tuple[float, float, float, float]  # as in `Tests`


def assemble(
    drafts: Array, groupings: dict[int, Grouping], coding: Coding, sample: Sample, weight: Floats, blends: bool
) -> Tree:
    draft_id = _breadth_first(drafts)
    nodes = drafts.take(draft_id)
    inner = nodes["column"] != LEAF
    n_children = (nodes["n_children"] * inner).astype(np.int32)
    tree = Tree(
        n_features=sample.schema.width,
        n_classes=np.ones(1, np.intp) if sample.n_classes is None else sample.n_classes,
        kind=inner.astype(np.uint8),
        first_child=((np.cumsum(n_children) - n_children + 1) * inner).astype(np.int32),
        n_children=n_children,
        missing_child=np.where(inner, STAY, 0).astype(np.int32),
        saw_missing=np.zeros(len(nodes), np.bool_),
        feature=np.where(inner, nodes["column"], NO_COLUMN).astype(np.int32),
        threshold=np.full(len(nodes), float(NO_COLUMN)),
        n_node_samples=np.zeros(len(nodes), np.int64),
        weighted_n_node_samples=nodes["weight"].copy(),
        impurity=np.zeros(len(nodes)),
        blends_missing=blends,
    )
    if groupings:
        owners = np.flatnonzero(inner).astype(np.int32)
        found = [groupings[node] for node in draft_id[owners].tolist()]
        node = owners.repeat([len(grouping.code) for grouping in found])
        code, child = (np.concatenate([grouping[field] for grouping in found]) for field in (0, 1))
        tree = replace(tree, tests=Tests(owners, *np.array([grouping.test for grouping in found]).T.copy()))
    else:
        has_code = nodes["cut"][tree.parent[1:]] == NO_CUT
        node, code = tree.parent[1:][has_code], nodes["key"][1:][has_code]
        child = np.arange(1, len(nodes))[has_code] - tree.first_child[node]
    tree = replace(tree, **_conditions(tree, node, code, child, coding, sample, keeps_order=bool(groupings)))

    cut = np.flatnonzero(inner & (nodes["cut"] != NO_CUT))
    places = coding.coded.first_code[tree.feature[cut]] + nodes["cut"][cut]
    observed, following = coding.coded.lowest[places], coding.coded.lowest[places + 1]
    tree.threshold[cut] = np.where(np.isfinite(observed), observed, short_decimals(observed, following))
    if ColumnKind.MONTH in sample.schema.kinds:  # any day of a month goes the way of the month
        on_months = cut[sample.schema.has_kind(ColumnKind.MONTH)[tree.feature[cut]]]
        tree.threshold[on_months] = month_ends(tree.threshold[on_months])
    if blends:
        # The last write wins: the heaviest child and, of equally heavy ones, the last, as in CART.
        share = nodes["weight"][1:] / nodes["weight"][0]
        order = np.argsort(share.astype(np.float32), kind="stable") + 1
        tree.missing_child[tree.parent[order]] = order - tree.first_child[tree.parent[order]]
    return with_statistics(tree, sample, weight)


def _breadth_first(drafts: Array) -> Ints:
    """The nodes that pruning has left."""
    levels = [np.zeros(1, np.int64)]
    while len(inner := levels[-1][drafts["column"][levels[-1]] != LEAF]):
        counts = drafts["n_children"][inner]
        levels.append(
            (drafts["first_child"][inner] - np.cumsum(counts) + counts).repeat(counts) + np.arange(counts.sum())
        )
    return np.concatenate(levels)


def _conditions(
    tree: Tree, node: Ints, code: Ints, child: Ints, coding: Coding, sample: Sample, keeps_order: bool
) -> dict[str, Any]:
    """From the child of each code at each node. Fills in the tree's node arrays, and returns its side tables."""
    coded, schema = coding.coded, sample.schema
    is_missing = code == coded.n_codes[tree.feature[node]]
    tree.missing_child[node[is_missing]], tree.saw_missing[node[is_missing]] = child[is_missing], True
    node, code, child = node[~is_missing], code[~is_missing], child[~is_missing]

    is_listed = schema.has_kind(ColumnKind.CATEGORY) | (schema.has_kind(ColumnKind.ORDERED) & (not keeps_order))
    listed = is_listed[tree.feature[node]]
    levels = Levels(node[listed], code[listed].astype(np.int32), child[listed].astype(np.int32))
    tree.kind[levels.node] = Kind.CATEGORY

    node, child = node[~listed], child[~listed]
    place = coded.first_code[tree.feature[node]] + code[~listed]
    tree.threshold[node] = np.inf  # stands where all values share a branch, and the other has the missing
    before = np.flatnonzero((node[1:] == node[:-1]) & (child[1:] != child[:-1]))
    node = node[before]
    upper = cut_points(schema, tree.feature[node], coding.highest[place[before]], coded.lowest[place[before + 1]])
    is_binary = tree.n_children[node] == 2
    tree.threshold[node] = np.where(is_binary, upper, NO_COLUMN)
    tree.kind[node[~is_binary]] = Kind.INTERVALS
    return {"levels": levels, "cuts": Cuts(node[~is_binary], upper[~is_binary])}
