"""A split that a person chose, as a tree of one node and its leaves. Only its conditions and weights matter."""

from dataclasses import replace

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.multiway.weights import growth_counts
from boxwood.growers.parameters import TreeParameters
from boxwood.splitting.screening import UNTESTED
from boxwood.tree.build import BinarySplit, build_tree, leaf_nodes, set_split
from boxwood.tree.missing import missing_goes_right
from boxwood.tree.structure import Kind, Levels, Tree


def column_stump(sample: Sample, column: int, parameters: TreeParameters, must_beat_chance: bool = True) -> Tree:
    """CART's best split of one column, in a tree that knows only that column."""
    directions = None if parameters.monotone is None else parameters.monotone[[column]]
    one_split = replace(
        parameters,
        max_depth=1,
        random_cuts=False,
        max_features=None,
        oblique=None,
        max_leaf_nodes=None,
        min_impurity_decrease=0,
        monotone=directions,
    )
    one_column = replace(sample, table=sample.table[:, [column]], schema=sample.schema.of_one(column))
    cart = CartLearner(one_column, one_split, threads=1)
    if not must_beat_chance:
        cart.screening.free_categories[:] = UNTESTED
    return cart.grow(None, 1)


def cut_of(stump: Tree) -> tuple[float | list[int], int | None]:
    """Its threshold or its first child's categories; and the side of missing values, if it saw any."""
    side = int(stump.missing_child[0]) if stump.saw_missing[0] else None
    if stump.kind[0] == Kind.CATEGORY:
        return stump.levels.code[stump.levels.child == 0].tolist(), side
    return float(stump.threshold[0]), side


def stump_at(tree: Tree, column: int, sample: Sample, cut: float | list[int], missing_side: int | None) -> Tree | None:
    """In the manner of `tree`. None if a side would have no rows. By default, missing values join the heavier."""
    cells = sample.table[:, column]
    weight = growth_counts(sample)
    is_missing = np.isnan(cells)
    known = cells[~is_missing]
    goes_right = ~np.isin(known, cut) if isinstance(cut, list) else known > cut
    side_weights = np.bincount(goes_right, weight[~is_missing], 2).astype(np.float64)
    if tree.blends_missing:  # C4.5 blends by growth weight
        missing_side = int(missing_goes_right(*side_weights))
    else:
        if missing_side is None:
            missing_side = int(missing_goes_right(*np.bincount(goes_right, sample.weights()[~is_missing], 2)))
        side_weights[missing_side] += weight[is_missing].sum()
    if not side_weights.all():
        return None

    levels = Levels()
    if isinstance(cut, list):
        codes = np.union1d(known, cut).astype(np.int32)
        levels = Levels(node=np.zeros_like(codes), code=codes, child=(~np.isin(codes, cut)).astype(np.int32))
    threshold = np.nan if isinstance(cut, list) else cut
    nodes = leaf_nodes(3)
    set_split(nodes, 0, BinarySplit(feature=column, threshold=threshold, first_child=1, missing_child=missing_side))
    nodes.saw_missing[0] = is_missing.any() and not tree.blends_missing
    nodes.weighted_n_node_samples[0] = side_weights.sum()
    nodes.weighted_n_node_samples[1:] = side_weights
    return build_tree(nodes, tree.n_features, tree.n_classes, levels=levels, blends_missing=tree.blends_missing)
