"""A split that a person chose, as a tree of one node and its leaves. Only its conditions and weights matter."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwood.data.sample import Sample
from boxwood.growers.exact.cart import Cart, Settings
from boxwood.growers.multiway.coding import growth_counts
from boxwood.splitting.screening import UNTESTED
from boxwood.tree.missing import missing_goes_right
from boxwood.tree.structure import LEAF_FIELDS, NODE_ARRAYS, Kind, Levels, Tree


def column_stump(sample: Sample, column: int, settings: Settings, must_beat_chance: bool = True) -> Tree:
    """CART's best split of one column, in a tree that knows only that column."""
    slopes = None if settings.monotone is None else settings.monotone[[column]]
    exact = replace(
        settings,
        max_depth=1,
        random_cuts=False,
        max_features=None,
        oblique=None,
        max_leaf_nodes=None,
        min_impurity_decrease=0,
        monotone=slopes,
    )
    cart = Cart(replace(sample, table=sample.table[:, [column]], schema=sample.schema.of_one(column)), exact, 1)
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
    cells, weight = sample.table[:, column], growth_counts(sample)
    missing = np.isnan(cells)
    right = ~np.isin(cells, cut) if isinstance(cut, list) else cells > cut
    sides = np.bincount(right[~missing], weight[~missing], 2).astype(np.float64)
    if missing_side is None or tree.blends_missing:
        # Class weights and costs play no part, except in C4.5, whose blend is by growth weight.
        heaviness = sides if tree.blends_missing else np.bincount(right[~missing], sample.weights()[~missing], 2)
        missing_side = int(missing_goes_right(heaviness[0], heaviness[1]))
    if not tree.blends_missing:
        sides[missing_side] += weight[missing].sum()
    if not sides.all():
        return None
    arrays: dict[str, Any] = {name: np.full(3, LEAF_FIELDS.get(name, 0), dtype) for name, dtype in NODE_ARRAYS.items()}
    root = {"kind": Kind.THRESHOLD, "first_child": 1, "n_children": 2, "feature": column, "missing_child": missing_side}
    root |= {"saw_missing": bool(missing.any()) and not tree.blends_missing}
    levels = Levels()
    if isinstance(cut, list):
        codes = np.union1d(cells[~missing], cut).astype(np.int32)
        root["kind"], levels = (
            Kind.CATEGORY,
            Levels(np.zeros_like(codes), codes, (~np.isin(codes, cut)).astype(np.int32)),
        )
    else:
        arrays["threshold"][0] = cut
    for name, value in root.items():
        arrays[name][0] = value
    arrays["weighted_n_node_samples"][:] = sides.sum(), *sides
    return Tree(tree.n_features, tree.n_classes, **arrays, levels=levels, blends_missing=tree.blends_missing)
