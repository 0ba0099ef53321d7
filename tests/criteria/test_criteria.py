"""Each criterion against its textbook formula, and each shortcut against the gain."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from boxwood.criteria import squared_error
from boxwood.criteria.classification import ROW_SHARE, ClassCriterion, NodeSums, SideSums
from boxwood.criteria.registry import Growers, criterion_named, criterion_names, is_supported
from boxwood.criteria.regression import NodeMean, TargetSums
from boxwood.errors import BoxwoodError
from boxwood.runtime.compiling import kernel, with_methods


@with_methods
class CubicImpurity(ClassCriterion):
    """1 − Σ p³, with none of the optional methods."""

    def term(self, weight):
        return weight**3

    def loss(self, terms, weight, n_outputs):
        return n_outputs * weight - terms / weight**2


def gini(weights):
    return 1 - ((weights / weights.sum()) ** 2).sum()


def cubic(weights):
    return 1 - ((weights / weights.sum()) ** 3).sum()


def bits(weights):
    return stats.entropy(weights, base=2)


ENTROPY = criterion_named("entropy")
WITH_IMPURITY = {
    "gini": (criterion_named("gini"), gini),
    "entropy": (ENTROPY, bits),
    "counted entropy": (ENTROPY.for_counts(2000, 1), bits),
    "tabulated entropy": (ENTROPY.with_table(50), bits),
    "defaults": (CubicImpurity(), cubic),
}
FOR_CLASSES = {name: criterion for name, (criterion, _) in WITH_IMPURITY.items()}
FOR_CLASSES |= {name: criterion_named(name) for name in criterion_names(Growers.EXACT, is_classifier=True)}
each_with_impurity = pytest.mark.parametrize(("criterion", "impurity"), WITH_IMPURITY.values(), ids=WITH_IMPURITY)
each_for_classes = pytest.mark.parametrize("criterion", FOR_CLASSES.values(), ids=FOR_CLASSES)


def random_splits(n_classes=4):
    """Class counts on the left and in the whole node."""
    rng = np.random.default_rng(0)
    for _ in range(40):
        total = rng.integers(2, 400, n_classes)
        left = rng.binomial(total - 1, rng.uniform(0.1, 0.9))
        left[0] = max(left[0], 1)
        yield left.astype(float), total.astype(float)


def sums_of(criterion, left, total):
    terms = sum(map(criterion.term, total))
    parent = NodeSums(terms=terms, weight=total.sum(), loss=criterion.loss(terms, total.sum(), 1), n_outputs=1)
    sides = [SideSums(sum(map(criterion.side_term, side, total)), side.sum()) for side in (left, total - left)]
    return *sides, parent


@each_with_impurity
def test_the_gain_is_the_fall_in_the_textbook_impurity(criterion, impurity):
    for left, total in random_splits():
        right = total - left
        expected = total.sum() * impurity(total) - left.sum() * impurity(left) - right.sum() * impurity(right)
        gain = criterion.gain(*sums_of(criterion, left, total))
        assert gain * criterion.impurity_unit(1.0) == pytest.approx(expected, abs=1e-9)


@each_with_impurity
def test_impurities_of_arrays(criterion, impurity):
    weights = np.array([[3.0, 1.5, 0.0], [0.0, 7.0, 0.0], [2.0, 2.0, 2.0]])
    assert criterion.impurities(weights) == pytest.approx([impurity(row) for row in weights])
    assert criterion.impurities(weights[0]) == pytest.approx(impurity(weights[0]))
    assert criterion.impurities(weights)[1] == 0


def test_chi_square_is_pearsons_statistic_times_the_gini_impurity():
    criterion = criterion_named("chi_square")
    for left, total in random_splits():
        statistic = stats.chi2_contingency([left, total - left], correction=False).statistic
        assert criterion.gain(*sums_of(criterion, left, total)) == pytest.approx(statistic * gini(total))


@each_for_classes
def test_running_terms_equal_those_summed_afresh(criterion):
    for left, total in random_splits():
        left_sums, right_sums, parent = sums_of(criterion, left, total)
        terms = 0.0, criterion.initial_right_terms(parent)
        for weight, class_total in zip(left, total, strict=True):
            terms = criterion.terms_after_move(*terms, 0.0, weight // 2, class_total)
            terms = criterion.terms_after_move(*terms, weight // 2, weight - weight // 2, class_total)
        assert terms == pytest.approx((left_sums.terms, right_sums.terms))
        if criterion.sums_counts_exactly():
            assert terms == (left_sums.terms, right_sums.terms)


@each_for_classes
def test_shortcuts_agree_with_the_gain(criterion):
    for left, total in random_splits():
        sums = sums_of(criterion, left, total)
        gain = criterion.gain(*sums)
        assert criterion.fast_gain(*sums) == pytest.approx(gain, abs=1e-9)
        assert criterion.may_exceed(*sums, gain - 1e-6)
        assert not criterion.may_exceed(*sums, gain + 1e-6)


@pytest.mark.parametrize("name", ["gini", "entropy"])
def test_skipped_rows_cannot_reach_the_best_gain(name):
    criterion = criterion_named(name)
    n_checked = 0
    for left, total in random_splits(n_classes=2):
        best_gain = criterion.gain(*sums_of(criterion, left, total)) + 30
        rows = int(criterion.skippable_rows(*sums_of(criterion, left, total), best_gain))
        for moved in itertools.product(range(rows + 1), repeat=2):
            if sum(moved) <= rows and (left + moved < total).all():
                assert criterion.gain(*sums_of(criterion, left + moved, total)) < best_gain
                n_checked += 1
    assert n_checked > 200


@each_for_classes
def test_two_classes_are_one_sum_only_where_a_criterion_says_so(criterion):
    left, total = next(random_splits(n_classes=2))
    centred = left[1] - left.sum() * total[1] / total.sum()
    as_numbers = squared_error.gain_from_square(centred**2, left.sum(), (total - left).sum(), total.sum())
    is_equal = criterion.gain(*sums_of(criterion, left, total)) == pytest.approx(2 * as_numbers)
    assert is_equal == criterion.is_squared_error_for_two_classes


@pytest.mark.parametrize("name", ["gini", "entropy", "defaults"])
def test_row_loss_is_about_the_rise_in_loss(name):
    criterion, impurity = WITH_IMPURITY[name]
    shares = np.array([0.5, 0.3, 0.2])
    terms = sum(map(criterion.term, shares))
    for share, added in zip(shares, ROW_SHARE * np.eye(3), strict=True):
        rise = ((1 + ROW_SHARE) * impurity(shares + added) - impurity(shares)) / ROW_SHARE
        assert criterion.row_loss(share, terms) * criterion.impurity_unit(1.0) == pytest.approx(rise, rel=0.03)


@kernel
def compiled_gain(criterion, left, right, parent):
    return criterion.fast_gain(left, right, parent)


@pytest.mark.parametrize("name", ["gini", "chi_square", "tabulated entropy"])
def test_kernels_get_each_criterions_own_methods(name):
    criterion = FOR_CLASSES[name]
    sums = sums_of(criterion, *next(random_splits()))
    assert compiled_gain(criterion, *sums) == pytest.approx(criterion.gain(*sums))


ROW_LOSSES = {
    "squared_error": lambda y, prediction: (y - prediction) ** 2,
    "absolute_error": lambda y, prediction: np.abs(y - prediction),
    "poisson": special.kl_div,
}


@pytest.mark.parametrize("name", ROW_LOSSES)
def test_regression_losses_and_their_units(name):
    criterion = criterion_named(name)
    for target in (0.0, 0.5, 9.0):
        assert criterion.prediction_loss(target, 2.0) == pytest.approx(ROW_LOSSES[name](target, 2.0))
        scaled = criterion.prediction_loss(target / 8, 2.0 / 8)
        assert scaled * criterion.impurity_unit(8.0) == pytest.approx(ROW_LOSSES[name](target, 2.0))


@pytest.mark.parametrize("name", ["squared_error", "poisson"])
def test_regression_gains_are_the_fall_in_loss_and_within_their_bounds(name):
    criterion = criterion_named(name)
    rng = np.random.default_rng(0)
    y = rng.poisson(3, 30) + np.eye(30)[0] + np.eye(30)[-1]
    weight = rng.lognormal(size=30)
    parent = NodeMean(mean=np.average(y, weights=weight), weight=weight.sum())
    summed = weight * (y - parent.mean if criterion.centres_targets else y)

    def loss(rows):
        return weight[rows] @ ROW_LOSSES[name](y[rows], np.average(y[rows], weights=weight[rows]))

    for cut in range(1, 30):
        left = TargetSums(total=summed[:cut].sum(), weight=weight[:cut].sum())
        right = TargetSums(total=summed[cut:].sum(), weight=weight[cut:].sum())
        gain = criterion.gain(left, right, parent)
        assert gain == pytest.approx(loss(slice(None)) - loss(slice(cut)) - loss(slice(cut, None)))
        needed = squared_error.square_to_exceed(gain * (1 - 1e-9), left.weight, right.weight, parent.weight)
        assert criterion.bounding_square(left, parent) > needed


def test_poisson_refuses_a_side_of_zeros():
    gain = criterion_named("poisson").gain(TargetSums(0.0, 2.0), TargetSums(6.0, 1.0), NodeMean(2.0, 3.0))
    assert gain == -np.inf


def test_squared_errors_other_forms():
    y = np.array([1.0, 4.0, 2.5])
    assert squared_error.loss_from_sums(y @ y, y.sum(), 3) == pytest.approx(3 * y.var())
    intercept, slope = squared_error.row_loss_line(1.5)
    assert intercept + slope * y + y**2 == pytest.approx((y - 1.5) ** 2)
    assert squared_error.shrunken_gain(9.0, 2.0, 5.0, 7.0, 3.0) == pytest.approx(9 / (2 + 3) + 9 / (5 + 3))


def test_the_registry():
    assert criterion_named("log_loss") is criterion_named("entropy")
    assert "chi_square" in criterion_names(Growers.EXACT, is_classifier=True)
    assert "chi_square" not in criterion_names(Growers.COMPACT, is_classifier=True)
    assert "gini" not in criterion_names(Growers.EXACT, is_classifier=False)
    assert not is_supported("absolute_error", Growers.DISTRIBUTED)
    with pytest.raises(BoxwoodError, match=r"no criterion named 'ginny'.*'gini'"):
        criterion_named("ginny")
