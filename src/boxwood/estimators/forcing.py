"""`force_split`: a split of a person's choosing, with the model's own learner below it."""

import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from boxwood.data.encoding import encode_value
from boxwood.data.schema import ColumnKind
from boxwood.errors import BoxwoodError
from boxwood.estimators.base import fitted_tree
from boxwood.estimators.editing import Model, collapse
from boxwood.growing.cart import Cart, Settings
from boxwood.growing.census import summed_up
from boxwood.growing.multiway.grower import Multiway
from boxwood.growing.sample import Sample
from boxwood.runtime.arrays import Floats
from boxwood.shaping.calibration import shrunk
from boxwood.shaping.cost_complexity import collapse_alphas
from boxwood.shaping.forcing import column_stump, cut_of, stump_at
from boxwood.tree.blending import pieces_of
from boxwood.tree.grafting import grafted
from boxwood.tree.routing import route
from boxwood.tree.structure import Tree


def force_split(
    model: Model, X: Any, y: Any, node: int, column: Any, cut: Any = None, *, sample_weight: Any = None
) -> Model:
    """A copy that splits `node` on `column`, and is grown afresh below. X and y are the training rows.

    `cut` is a threshold, or the categories of the first branch. By default it is the column's best.
    The model's limits on depth and leaves still hold, except that the forced split is always made.
    """
    tree, index = fitted_tree(model), model.schema_.place_of(column)
    if getattr(model, "monotonic_cst", None) is not None:
        raise BoxwoodError("force_split could break monotonic_cst. Fit the model without it.")
    sample, n_rows = model.sample_for(X, y, sample_weight)
    if len(sample.target) != tree.n_node_samples[0] or not isinstance(sample.table, np.ndarray):
        raise BoxwoodError(
            f"force_split needs the {tree.n_node_samples[0]:,} rows that it counts, in a frame or array."
        )
    trunk = collapse(model, node).tree_  # the node keeps its number, since those that go come after it
    shares = _shares_at(trunk, sample, node)
    stump, here = _stump(model, trunk, sample, n_rows, shares, index, cut), _part(sample, shares)
    parts = [_part(here, _shares_at(stump, here, child)) for child in range(1, stump.node_count)]
    limit = getattr(model, "max_leaf_nodes", None)
    leaves = None if limit is None else (tree.n_leaves if limit == "auto" else limit) - trunk.n_leaves + 1
    depth = model.max_depth and model.max_depth - int(trunk.depth[node]) - 1

    grown = grafted(trunk, {node: _with_figures_of(stump, trunk, node)})
    for child, (part, size) in enumerate(
        zip(parts, _sizes(model, parts, leaves, depth), strict=True), trunk.node_count
    ):
        below = _regrown(model, part, n_rows, size, depth, sample.weights().sum() / part.weights().sum())
        grown = grafted(grown, {child: _weighing(below, grown.weighted_n_node_samples[child])})
    counts = summed_up(grown, np.bincount(route(grown, sample.table), minlength=grown.node_count))
    grown = replace(grown, n_node_samples=counts.astype(np.int64))
    if shrinkage := getattr(model, "shrinkage", 0):
        grown = shrunk(replace(grown, estimates=None), sample.rows_per_weight(), shrinkage)
    return copy.copy(model).adopt(grown, model.schema_, model.classes_by_output())


def _weighing(tree: Tree, weight: float) -> Tree:
    """Some learners rescale their rows' weights, and a graft must be on the scale of its trunk."""
    return replace(
        tree, weighted_n_node_samples=tree.weighted_n_node_samples * (weight / tree.weighted_n_node_samples[0])
    )


def _with_figures_of(stump: Tree, trunk: Tree, node: int) -> Tree:
    """Those of its leaves stand in only until their subtrees are grafted."""
    same = [node] * stump.node_count
    estimates = None if trunk.estimates is None else trunk.estimates[same]
    return _weighing(
        replace(stump, impurity=trunk.impurity[same], estimates=estimates), trunk.weighted_n_node_samples[node]
    )


def _shares_at(tree: Tree, sample: Sample, leaf: int) -> Floats:
    shares = np.zeros(len(sample.target))
    for row, node, share in pieces_of(tree, sample.table):
        shares[row[node == leaf]] = share[node == leaf]
    return shares


def _part(sample: Sample, shares: Floats) -> Sample:
    if not np.isin(shares, (0, 1)).all():
        sample = replace(sample, weight=sample.weights() * shares)
    return replace(sample.select(shares > 0), given_rows=None)


def _greedy_settings(model: Any, sample: Sample) -> Settings:
    learner = model.learner(sample, len(sample.target), 1, reusable=True)
    plain = Settings("squared_error" if sample.n_classes is None else "entropy")
    return getattr(getattr(learner, "cart", learner), "settings", plain)


def _stump(model: Any, trunk: Tree, sample: Sample, n_rows: int, shares: Floats, column: int, cut: Any) -> Tree:
    schema, here, side, found = sample.schema, _part(sample, shares), None, None
    if cut is None and isinstance(learner := model.learner(sample, n_rows, 1, reusable=True), Multiway):
        rows = np.flatnonzero(shares)
        found = next((stump for which, _, stump in learner.stumps(rows, shares[rows]) if which == column), None)
    if found is not None and found.n_children[0]:
        return found
    if cut is None:
        best = column_stump(here, column, replace(_greedy_settings(model, here), min_samples_split=2))
        cut, side = cut_of(best) if best.n_children[0] else (np.nan, None)
    elif schema.column(column).kind == ColumnKind.CATEGORY:
        cut = [int(encode_value(value, schema, column)) for value in ([cut] if np.ndim(cut) == 0 else cut)]
    else:
        cut = encode_value(cut, schema, column)
    stump = None if cut != cut else stump_at(trunk, column, here.table[:, column], here.counts(), cut, side)
    if stump is None:
        raise BoxwoodError(f"That split of {schema.name(column)!r} would leave one side without enough rows.")
    return stump


def _sizes(model: Any, parts: list[Sample], leaves: int | None, depth: int | None) -> list[int | None]:
    """Share the leaves among the branches as greedy trees would use them."""
    if leaves is None or leaves <= len(parts) or (depth is not None and depth < 1):
        return [None if leaves is None else 1] * len(parts)
    worths = []
    for part in parts:
        settings = replace(_greedy_settings(model, part), max_leaf_nodes=leaves, max_depth=depth, slanting=None)
        tree = Cart(part, settings, 1).grow(None, 1)
        worths.append(collapse_alphas(tree, tree.gain)[tree.n_children > 0] * tree.weighted_n_node_samples[0])
    owners = np.repeat(np.arange(len(parts)), [len(some) for some in worths])
    best = np.argsort(-np.concatenate(worths), kind="stable")[: leaves - len(parts)]
    return [1 + int(count) for count in np.bincount(owners[best], minlength=len(parts))]


def _regrown(model: Any, part: Sample, n_rows: int, leaves: int | None, depth: int | None, rarity: float) -> Tree:
    """`rarity` is the whole sample's weight over the part's."""
    is_leaf, known = leaves == 1 or (depth is not None and depth < 1), model.get_params()
    changes: dict[str, Any] = {
        "max_depth": 1 if is_leaf else depth,
        "max_leaf_nodes": leaves and max(leaves, 2),
        "shrinkage": 0,
    }
    changes |= {name: known[name] * rarity for name in ("ccp_alpha", "min_impurity_decrease") if name in known}
    changes["min_weight_fraction_leaf"] = min(known.get("min_weight_fraction_leaf", 0) * rarity, 0.5)
    changes["cv"] = known["cv"] if isinstance(known["cv"], Integral) else 10
    smaller = clone(model).set_params(**{name: value for name, value in changes.items() if name in known})
    tree: Tree = smaller.grow(part, n_rows)
    return tree.collapsed(np.arange(tree.node_count) == 0) if is_leaf else tree
