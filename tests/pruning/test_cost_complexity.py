import numpy as np
import pytest
from hypothesis import given, settings
from samples import seeds, table, target, tree_for


def least_cost(tree, alpha, node=0):
    """The lowest impurity + alpha × leaves of any pruning, and the fewest leaves that reach it."""
    own = tree.impurity[node] * tree.weighted_n_node_samples[node] / tree.weighted_n_node_samples[0] + alpha
    below = [least_cost(tree, alpha, tree.first_child[node] + child) for child in range(tree.n_children[node])]
    cost = sum(cost for cost, _ in below)
    return (cost, sum(leaves for _, leaves in below)) if below and cost < own - 1e-12 else (own, 1)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@settings(max_examples=15)
@given(seed=seeds)
def test_each_alpha_on_the_path_gives_the_best_pruning(criterion, seed):
    rng = np.random.default_rng(seed)
    X = table(rng, 50)
    y = target(rng, criterion, X)
    full = tree_for(criterion).fit(X, y).tree_
    path = tree_for(criterion).cost_complexity_pruning_path(X, y)
    sizes = []
    for alpha, impurity in zip(path.ccp_alphas[1:], path.impurities[1:], strict=True):
        model = tree_for(criterion, ccp_alpha=alpha).fit(X, y)
        cost, leaves = least_cost(full, alpha)
        assert model.get_n_leaves() == leaves
        assert impurity + alpha * leaves == pytest.approx(cost)
        np.testing.assert_array_equal(model.decision_path(X).sum(axis=0).A1, model.tree_.n_node_samples)
        sizes.append(leaves)
    assert sizes == sorted(set(sizes), reverse=True)
    assert sizes[-1:] in ([], [1])
