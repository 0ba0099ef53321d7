"""The search for a subset from sums alone, against trying every subset on the rows."""

import itertools

import naive
import numpy as np
import pytest

from boxwood.criteria.classification import NodeSums
from boxwood.criteria.registry import criterion_named
from boxwood.criteria.regression import NodeMean
from boxwood.growers.parameters import TreeParameters, split_rules_for
from boxwood.runtime.compiling import kernel
from boxwood.splitting.category_order import category_workspace
from boxwood.splitting.compare import FULL_GAIN
from boxwood.splitting.records import ACTIVE_NODE
from boxwood.splitting.subset_search import best_subset
from boxwood.splitting.summed_categories import ClassCategories, MeanCategories

N_CATEGORIES, N_ROWS = 7, 120


@kernel
def search(scorer, workspace, n_categories, node, rules):
    return best_subset(scorer, workspace, n_categories, node, rules, 0)


def scorer_and_amounts(name, y, weight):
    criterion, total = criterion_named(name), weight.sum()
    if name == "gini":
        indicators = y[:, None] == np.unique(y)
        totals = weight @ indicators
        terms = (totals**2).sum()
        parent = NodeSums(terms=terms, weight=total, loss=criterion.loss(terms, total, 1), n_outputs=1)
        return ClassCategories(criterion, parent, totals, np.empty_like(totals)), indicators
    mean = np.average(y, weights=weight)
    centre = mean if criterion.centres_targets else 0.0
    return MeanCategories(criterion, NodeMean(mean=mean, weight=total), centre), y[:, None] - centre


@pytest.mark.parametrize("min_rows", [1, 50])
@pytest.mark.parametrize(("name", "n_values"), [("gini", 2), ("gini", 4), ("squared_error", 9), ("poisson", 9)])
def test_the_subset_is_the_best_of_all(name, n_values, min_rows):
    rng = np.random.default_rng(0)
    codes, y = rng.integers(0, N_CATEGORIES, N_ROWS), rng.integers(0, n_values, N_ROWS)
    weight = rng.uniform(0.5, 2, N_ROWS)
    scorer, amounts = scorer_and_amounts(name, y, weight)
    workspace = category_workspace(N_CATEGORIES, amounts.shape[1])
    workspace.starts[: N_CATEGORIES + 1] = 0, *np.cumsum(np.bincount(codes))
    members = (codes == np.arange(N_CATEGORIES)[:, None]) * weight
    workspace.sums[:N_CATEGORIES] = np.column_stack((members.sum(axis=1), members @ amounts))
    loss = naive.loss(name, y, weight)
    node = np.zeros(1, ACTIVE_NODE)[0]
    node["end"], node["weight"], node["loss"] = N_ROWS, weight.sum(), loss
    rules = split_rules_for(TreeParameters(name, min_samples_leaf=min_rows), weight.sum(), 1.0, N_ROWS)

    def gain(subset):
        left = np.array(subset)[codes]
        if min(left.sum(), (~left).sum()) < min_rows:
            return -np.inf
        return loss - sum(naive.loss(name, y[side], weight[side]) for side in (left, ~left))

    best = max(map(gain, itertools.product([False, True], repeat=N_CATEGORIES)))
    assert search(scorer, workspace, N_CATEGORIES, node, rules) / FULL_GAIN == pytest.approx(best / loss, abs=1e-9)
    assert gain(workspace.in_best_subset[:N_CATEGORIES]) == pytest.approx(best)
