"""The compact search's pruning and its choice of a split, against enumeration."""

import itertools
import math

import numpy as np
import pytest
import samples
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from boxwood.binning.table import MISSING_BIN, BinnedTable
from boxwood.binning.targets import weighted_targets
from boxwood.criteria.registry import Growers, criterion_named, criterion_names
from boxwood.growers.compact.local_search import Move
from boxwood.growers.compact.nodes import LEAF, NO_FORMULA, SEARCH_NODE, CandidateTree
from boxwood.growers.compact.objective import make_objective
from boxwood.growers.compact.pruning import prune_to_budget
from boxwood.growers.compact.search import Search
from boxwood.growers.compact.splitter import SplitRequest, find_split
from boxwood.growers.compact.table import make_search_table
from boxwood.growers.compact.workspace import SearchLimits, SearchProblem, make_workspaces
from boxwood.runtime.compiling import kernel

CRITERIA = [*criterion_names(Growers.COMPACT, is_classifier=True), "squared_error"]
N_ROWS = 90
ROWS = np.arange(N_ROWS, dtype=np.uint32)


@kernel
def prune(workspace, budget):
    prune_to_budget(workspace, 0, budget, 1e-12)


@kernel
def split_root(problem, workspace, histograms, request):
    find_split(problem, workspace, histograms, 0, request)


def random_problem(rng, criterion, n_classes, is_categorical, min_leaf_rows=1, max_depth=10):
    """Each column uses a few of its bins, which span two words of a bitset. Some have missing values."""
    n_columns = len(is_categorical)
    used_bins = [[MISSING_BIN] * rng.integers(2) + list(rng.choice(np.arange(1, 100), 5)) for _ in range(n_columns)]
    codes = np.array([rng.choice(bins, N_ROWS) for bins in used_bins], np.uint16)
    binned = BinnedTable(codes=codes, n_bins=np.full(n_columns, 100), has_missing_bin=np.ones(n_columns, bool))
    signal = codes[0] % 3 + codes[-1] % 2
    weight = rng.uniform(0.2, 2, N_ROWS)
    if criterion == "squared_error":
        targets = weighted_targets(signal + rng.normal(size=N_ROWS), 0, weight)
    else:
        targets = weighted_targets((signal + rng.binomial(1, 0.2, N_ROWS)) % n_classes, n_classes, weight)
    table = make_search_table(binned, targets, np.array(is_categorical), rng.random(n_columns), None)
    objective = make_objective(criterion_named(criterion), targets, None, 8, is_penalised=True)
    limits = SearchLimits(min_leaf_rows=min_leaf_rows, max_depth=max_depth, is_monotone=False)
    return SearchProblem(table, objective._replace(split_penalty=0.1, category_penalty=0.2), limits)


def every_split(problem):
    """Each column, and which rows go right, for every split that leaves enough rows on both sides."""
    for column, codes in enumerate(problem.table.binned.codes):
        present = np.unique(codes)
        if problem.table.columns[column]["is_categorical"]:
            subsets = [subset for size in range(len(present)) for subset in itertools.combinations(present, size)]
        else:
            above = [list(present[present > code]) for code in (MISSING_BIN, *present)]
            subsets = above + [[MISSING_BIN, *subset] for subset in above]
        for subset in subsets:
            goes_right = np.isin(codes, subset)
            if min(goes_right.sum(), (~goes_right).sum()) >= problem.limits.min_leaf_rows:
                yield column, goes_right
                yield column, ~goes_right


def slot_sums(problem, rows):
    targets = problem.table.targets
    return np.bincount(targets.slot[rows], targets.amount[rows], targets.n_slots)


def penalty(problem, column):
    targets, objective, about = problem.table.targets, problem.objective, problem.table.columns[column]
    weight = targets.weight.sum()
    variance = (targets.amount**2 / targets.weight).sum() / weight - ((slot_sums(problem, ROWS) / weight) ** 2).sum()
    n_categories = len(np.unique(problem.table.binned.codes[column]))
    noise = about["penalised_share"] * n_categories * min(variance, about["residual_variance"])
    return objective.split_penalty * variance + objective.category_penalty * noise


def growing_gain(problem, goes_right, mistake_weight):
    objective, weight = problem.objective, problem.table.targets.weight
    if problem.table.targets.n_slots == 1:  # the node's mean is 0
        sides = (goes_right, ~goes_right)
        return sum(slot_sums(problem, side)[0] ** 2 / (weight[side].sum() + objective.shrinkage) for side in sides)

    def loss(rows):
        sums = slot_sums(problem, rows)
        impurity = objective.criterion.impurities(sums) / objective.criterion.impurity_unit(1.0)
        return objective.criterion.scale_to_gini * impurity * sums.sum() + mistake_weight * (sums.sum() - sums.max())

    return loss(ROWS) - loss(goes_right) - loss(~goes_right)


def split_found(problem, tree, is_refit, counts_mistakes=False):
    """The root's column, and which rows go right, after one call of the splitter on an evaluated tree."""
    workspace, histograms = make_workspaces(problem.table, 2, 16)
    pool = workspace.pool
    pool.nodes[: len(tree.nodes)] = tree.nodes
    pool.bitsets[: len(tree.nodes)] = tree.bitsets
    workspace.rows[:] = ROWS
    records = pool._replace(nodes=pool.nodes.view(np.recarray))  # so that the objective can run as plain Python
    for node, rows in rows_by_node(problem, tree).items():
        problem.objective.evaluate_leaf(problem.table.targets, rows, records, node)
    request = SplitRequest(is_refit=is_refit, feature_fraction=1.0, counts_mistakes=counts_mistakes, seed=np.uint64(0))
    split_root(problem, workspace, histograms, request)
    result = CandidateTree(pool.nodes, pool.bitsets)
    return pool.nodes[0]["column"], result.goes_right(0, problem.table.binned.codes, ROWS)


def rows_by_node(problem, tree, node=0, rows=ROWS):
    found = {node: rows}
    if tree.nodes[node]["column"] != LEAF:
        goes_right = tree.goes_right(node, problem.table.binned.codes, rows)
        found |= rows_by_node(problem, tree, tree.nodes[node]["left"], rows[~goes_right])
        found |= rows_by_node(problem, tree, tree.nodes[node]["left"] + 1, rows[goes_right])
    return found


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=40)
@given(samples.seeds, st.sampled_from(["impurity", "mistakes", "last level"]), st.booleans())
def test_a_new_split_is_the_best_of_all(criterion, seed, scoring, has_categories):
    rng = np.random.default_rng(seed)
    # Ordering categories is sure to find the best subset only for a mean or two classes, with no least size.
    problem = random_problem(
        rng,
        criterion,
        n_classes=2 if has_categories else rng.choice([2, 3, 12]),
        is_categorical=[has_categories, False, False, False, has_categories],
        min_leaf_rows=1 if has_categories else int(rng.choice([1, 25])),
        max_depth=1 if scoring == "last level" else 10,
    )
    mistake_weight = {"impurity": 0, "mistakes": 1, "last level": 1 / problem.objective.impurity_weight}[scoring]
    search = Search(problem, seed=0, threads=1)
    leaf = search.run(0, search.leaf(), ROWS, Move(1))
    column, goes_right = split_found(problem, leaf, is_refit=False, counts_mistakes=scoring == "mistakes")
    best = max(
        growing_gain(problem, right, mistake_weight) - penalty(problem, at) for at, right in every_split(problem)
    )
    assert growing_gain(problem, goes_right, mistake_weight) - penalty(problem, column) == pytest.approx(best, abs=1e-7)
    assert min(goes_right.sum(), (~goes_right).sum()) >= problem.limits.min_leaf_rows


def row_losses(problem, tree, subtree):
    """What each row would lose in that subtree, whose leaves keep their present statistics."""
    targets, objective = problem.table.targets, problem.objective
    fitted_rows = rows_by_node(problem, tree)
    losses = np.empty(N_ROWS)
    for node, rows in rows_by_node(problem, tree, subtree).items():  # a child overwrites its parent
        means = slot_sums(problem, fitted_rows[node]) / targets.weight[fitted_rows[node]].sum()
        if targets.n_slots == 1:
            losses[rows] = (targets.amount[rows] / targets.weight[rows] - means[0]) ** 2
        else:
            criterion = objective.criterion
            terms = sum(map(criterion.term, means))
            impurity = np.array([criterion.row_loss(share, terms) for share in means]) * criterion.scale_to_gini
            losses[rows] = (targets.slot[rows] != means.argmax()) + objective.impurity_weight * impurity[
                targets.slot[rows]
            ]
    return losses * targets.weight


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=40)
@given(samples.seeds, st.booleans())
def test_a_refitted_split_is_the_best_of_all_for_its_subtrees(criterion, seed, has_categories):
    rng = np.random.default_rng(seed)
    problem = random_problem(rng, criterion, 3, [has_categories, False, False, False, has_categories])
    search = Search(problem, seed=0, threads=1)
    tree = search.run(0, search.leaf(), ROWS, Move(5, growth=1.0, feature_fraction=0.2))
    assume(tree.n_leaves > 1)
    left = tree.nodes[0]["left"]
    on_left, on_right = row_losses(problem, tree, left), row_losses(problem, tree, left + 1)

    def cost(column, goes_right):
        return np.where(goes_right, on_right, on_left).sum() + penalty(problem, column)

    least = min(itertools.starmap(cost, every_split(problem)))
    assert cost(*split_found(problem, tree, is_refit=True)) == pytest.approx(least, abs=1e-5)


def random_tree(rng, n_leaves):
    """A child's loss is not tied to its parent's, so a useless split often hides a good one."""
    nodes = np.zeros(2 * n_leaves - 1, SEARCH_NODE)
    nodes["column"], nodes["formula"], nodes["loss"][0] = LEAF, NO_FORMULA, 100
    for left in range(1, len(nodes), 2):
        parent = nodes[rng.choice(np.flatnonzero(nodes["column"][:left] == LEAF))]
        parent["column"], parent["left"], parent["split_cost"] = 0, left, rng.integers(3)
        nodes["loss"][left : left + 2] = np.floor(parent["loss"] * rng.uniform(0.2, 0.6, 2))
    return nodes


def every_pruning(nodes, index=0):
    """The leaves and the cost of each. The tree as it stands comes last."""
    node = nodes[index]
    prunings = [(1, node["loss"])]
    if node["column"] != LEAF:
        pairs = itertools.product(every_pruning(nodes, node["left"]), every_pruning(nodes, node["left"] + 1))
        prunings += [(left[0] + right[0], left[1] + right[1] + node["split_cost"]) for left, right in pairs]
    return prunings


@settings(max_examples=200)
@given(samples.seeds, st.integers(1, 14), st.integers(1, 10))
def test_pruning_finds_the_cheapest_subtree_within_the_budget(seed, n_leaves, budget):
    rng = np.random.default_rng(seed)
    nodes = random_tree(rng, n_leaves)
    workspace, _ = make_workspaces(random_problem(rng, "gini", 2, [False]).table, 2, 16)
    pruned = workspace.pool.nodes
    pruned[: len(nodes)] = nodes
    prune(workspace, budget)
    leaves, cost = every_pruning(pruned)[-1]
    assert leaves <= budget
    assert cost == min(cost if size <= budget else math.inf for size, cost in every_pruning(nodes))
    assert (pruned[0]["n_leaves"], pruned[0]["subtree_cost"]) == (leaves, cost)
