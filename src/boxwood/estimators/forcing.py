"""`force_split`: a split of a person's choosing, with the model's own learner below it."""

import math
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from boxwood.data.columns import encode_value
from boxwood.data.sample import Sample
from boxwood.data.schema import ColumnKind
from boxwood.errors import BoxwoodError
from boxwood.estimators.base import fitted_tree
from boxwood.estimators.editing import Model, collapse, edited
from boxwood.estimators.parameters import count_of
from boxwood.growers.exact.cart import CartLearner
from boxwood.growers.multiway.grower import MultiwayGrower
from boxwood.growers.parameters import TreeParameters
from boxwood.growers.stumps import column_stump, cut_of, stump_at
from boxwood.pruning.cost_complexity import collapse_alphas
from boxwood.pruning.node_losses import node_losses
from boxwood.pruning.reduced_error import prune_reduced_error
from boxwood.runtime.arrays import Floats, Ints
from boxwood.tree.blending import pieces_of
from boxwood.tree.calibration import shrunk
from boxwood.tree.grafting import grafted
from boxwood.tree.node_statistics import summed_up
from boxwood.tree.routing import route
from boxwood.tree.structure import Tree

ROUNDING = 1e-9


def force_split(
    model: Model, X: Any, y: Any, node: int, column: Any, cut: Any = None, *, sample_weight: Any = None
) -> Model:
    """A copy that splits `node` on `column`, and is grown afresh below. X and y are the training rows.

    `cut` is a threshold, or the categories of the first branch. By default it is the column's best.
    Every limit of the model on depth, leaves and their sizes still holds, or the split is refused.
    """
    tree = fitted_tree(model)
    index = model.schema_.place_of(column)
    if getattr(model, "monotonic_cst", None) is not None:
        raise BoxwoodError("force_split could break monotonic_cst. Fit the model without it.")
    given, n_rows = model.sample_for(X, y, sample_weight)
    # With reduced-error pruning, the tree grew on part of the rows. So does the new branch.
    held_out = model.pruning_options().held_out_rows(given)
    sample = given if held_out is None else given.select(~held_out)
    if len(sample.target) != tree.n_node_samples[0] or not isinstance(sample.table, np.ndarray):
        raise BoxwoodError("force_split needs the rows and weights that the model was fitted to, in a frame or array.")
    trunk = collapse(model, node).tree_  # the node keeps its number, since those that go come after it
    shares = _shares_at(trunk, sample, node)
    stump = _stump(model, trunk, sample, n_rows, shares, index, cut)
    here = _part(sample, shares)
    parts = [_part(here, _shares_at(stump, here, child)) for child in range(1, stump.node_count)]
    limit = getattr(model, "max_leaf_nodes", None)
    if limit == "auto":
        limit = max(tree.n_leaves, trunk.n_leaves - 1 + len(parts))
    leaves = None if limit is None else limit - trunk.n_leaves + 1
    depth = model.max_depth and model.max_depth - int(trunk.depth[node]) - 1
    if broken := _broken_limit(model, sample, n_rows, here, parts, leaves, depth):
        raise BoxwoodError(
            f"That split of {model.schema_.name(index)!r} would break {broken}={getattr(model, broken)!r}. "
            f"Choose another split, or fit the model with a looser {broken}."
        )

    grown = grafted(trunk, {node: _with_figures_of(stump, trunk, node)})
    sizes = _sizes(model, sample, n_rows, parts, leaves, depth)
    for child, (part, size) in enumerate(zip(parts, sizes, strict=True), trunk.node_count):
        below = _regrown(model, sample, n_rows, part, size, depth)
        grown = grafted(grown, {child: _weighing(below, grown.weighted_n_node_samples[child])})
    counts = summed_up(grown, np.bincount(route(grown, sample.table), minlength=grown.node_count))
    grown = replace(grown, n_node_samples=counts.astype(np.int64))
    if held_out is not None:
        losses = node_losses(grown, given.select(held_out), model.pruning_options().is_absolute)
        grown = prune_reduced_error(grown, losses, protected=np.arange(grown.node_count) < trunk.node_count)
    if shrinkage := getattr(model, "shrinkage", 0):
        grown = shrunk(replace(grown, estimates=None), sample.effective_rows() / sample.weights().sum(), shrinkage)
    return edited(model, grown)


def _broken_limit(
    model: Any, sample: Sample, n_rows: int, here: Sample, parts: list[Sample], leaves: int | None, depth: int | None
) -> str | None:
    """The parameter that dividing `here` into `parts` would break, with that many leaves and levels to spare."""
    if depth is not None and depth < 0:
        return "max_depth"
    if leaves is not None and leaves < len(parts):
        return "max_leaf_nodes"
    if len(here.target) < count_of(getattr(model, "min_samples_split", 2), n_rows):
        return "min_samples_split"
    if min(len(part.target) for part in parts) < count_of(getattr(model, "min_samples_leaf", 1), n_rows):
        return "min_samples_leaf"
    if min(_share_of(part, sample) for part in parts) < getattr(model, "min_weight_fraction_leaf", 0) * (1 - ROUNDING):
        return "min_weight_fraction_leaf"
    if hasattr(model, "min_cases"):  # C4.5 asks it of two branches
        second_largest = sorted(part.effective_rows() for part in parts)[-2]
        if second_largest < model.min_cases * (1 - ROUNDING):
            return "min_cases"
    return None


def _share_of(part: Sample, whole: Sample) -> float:
    """Of the weight that the grower sees, which includes class weights and costs."""
    own = part.growth_weight()
    total = whole.growth_weight()
    if own is None or total is None or not total.any():
        return float(part.weights().sum() / whole.weights().sum())
    return float(own.sum() / total.sum())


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
    """The rows that have a share. Its `given_rows` still refer to the user's rows."""
    if not np.isin(shares, (0, 1)).all():
        sample = replace(sample, weight=sample.weights() * shares, is_frequency_weighted=sample.has_frequencies())
    given_rows = shares > 0
    if sample.given_rows is not None:
        given_rows = sample.given_rows.copy()
        given_rows[sample.given_rows] = shares > 0
    return replace(sample.select(shares > 0), given_rows=given_rows)


def _greedy_settings(model: Any, sample: Sample, n_rows: int, part: Sample) -> TreeParameters:
    """For CART on a part of the sample, within the model's limits on the size of a leaf."""
    learner = model.learner(part, n_rows, 1, reusable=True)
    plain = TreeParameters("squared_error" if sample.n_classes is None else "entropy")
    least_rows = getattr(model, "min_samples_leaf", math.ceil(getattr(model, "min_cases", 1)))
    return replace(
        getattr(getattr(learner, "cart", learner), "settings", plain),
        min_samples_leaf=count_of(least_rows, n_rows),
        min_weight_fraction_leaf=min(_least_share(model, sample, part), 0.5),
    )


def _least_share(model: Any, sample: Sample, part: Sample) -> float:
    """`min_weight_fraction_leaf`, as a share of the part's weight."""
    return float(getattr(model, "min_weight_fraction_leaf", 0) / max(_share_of(part, sample), 1e-300))


def _stump(model: Any, trunk: Tree, sample: Sample, n_rows: int, shares: Floats, column: int, cut: Any) -> Tree:
    schema = sample.schema
    here = _part(sample, shares)
    side = None  # of the missing values
    found = None
    if cut is None and isinstance(learner := model.learner(sample, n_rows, 1, reusable=True), MultiwayGrower):
        learner.table.must_beat_chance[:] = False  # a column that a person chose need not beat chance
        rows = np.flatnonzero(shares)
        splits = learner.column_splits(rows, shares[rows])
        found = next((split.stump for split in splits if split.column == column), None)
    if found is not None and found.n_children[0]:
        return found
    if cut is None:
        settings = replace(_greedy_settings(model, sample, n_rows, here), min_samples_split=2)
        best = column_stump(here, column, settings, must_beat_chance=False)
        cut, side = cut_of(best) if best.n_children[0] else (np.nan, None)
    elif schema.column(column).kind == ColumnKind.CATEGORY:
        cut = [int(encode_value(value, schema, column)) for value in ([cut] if np.ndim(cut) == 0 else cut)]
    else:
        cut = encode_value(cut, schema, column)
    stump = None if cut != cut else stump_at(trunk, column, here, cut, side)
    if stump is None:
        raise BoxwoodError(f"That split of {schema.name(column)!r} would leave one side without enough rows.")
    return stump


def _sizes(
    model: Any, sample: Sample, n_rows: int, parts: list[Sample], leaves: int | None, depth: int | None
) -> list[int | None]:
    """Share the leaves among the branches as greedy trees would use them."""
    if leaves is None or leaves <= len(parts) or (depth is not None and depth < 1):
        return [None if leaves is None else 1] * len(parts)
    worths = []
    for part in parts:
        settings = replace(
            _greedy_settings(model, sample, n_rows, part), max_leaf_nodes=leaves, max_depth=depth, oblique=None
        )
        tree = CartLearner(part, settings, 1).grow(None, 1)
        worths.append(collapse_alphas(tree, tree.gain)[tree.n_children > 0] * tree.weighted_n_node_samples[0])
    owners = np.repeat(np.arange(len(parts)), [len(some) for some in worths])
    best = np.argsort(-np.concatenate(worths), kind="stable")[: leaves - len(parts)]
    return [1 + int(count) for count in np.bincount(owners[best], minlength=len(parts))]


def _regrown(model: Any, sample: Sample, n_rows: int, part: Sample, leaves: int | None, depth: int | None) -> Tree:
    """The model's own tree for a part of the sample. Limits that are shares of the whole are restated for the part."""
    known = model.get_params()
    least_share = _least_share(model, sample, part)
    has_own_folds = known.get("pruning") == "cost_complexity" and not isinstance(known["cv"], Integral)
    folds = _folds_within(model, sample, part) if has_own_folds else None
    is_leaf = leaves == 1 or (depth is not None and depth < 1) or least_share > 0.5 or folds == []
    changes: dict[str, Any] = {
        "max_depth": 1 if is_leaf else depth,
        "max_leaf_nodes": leaves and max(leaves, 2),
        "min_weight_fraction_leaf": min(least_share, 0.5),
        "shrinkage": 0,
    }
    if folds is not None:
        changes |= {"cv": folds} if folds else {"pruning": None}
    for name in {"ccp_alpha", "min_impurity_decrease"} & known.keys():
        changes[name] = known[name] / max(_share_of(part, sample), 1e-300)
    if known.get("pruning") == "reduced_error":  # the caller does that, on the rows that the fit held out
        changes["pruning"] = None
    smaller = clone(model).set_params(**{name: value for name, value in changes.items() if name in known})
    tree: Tree = smaller.grow(replace(part, given_rows=None), n_rows)
    return tree.collapsed(np.arange(tree.node_count) == 0) if is_leaf else tree


def _folds_within(model: Any, sample: Sample, part: Sample) -> list[tuple[Ints, Ints]]:
    """The user's folds, as rows of the part, without those that it leaves empty."""
    pruning = model.pruning_options()
    assert part.given_rows is not None
    inside = part.given_rows if sample.given_rows is None else part.given_rows[sample.given_rows]
    folds = [(np.flatnonzero(train[inside]), np.flatnonzero(test[inside])) for train, test in pruning.folds(sample)]
    return [(train, test) for train, test in folds if len(train) and len(test)]
