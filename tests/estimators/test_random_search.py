import naive
import numpy as np
import pytest

import boxwood as bw

rng = np.random.default_rng(0)
X = rng.normal(size=(8000, 4))
y = X[:, 0] + X[:, 1] ** 2


@pytest.mark.parametrize(
    ("estimator", "target"), [(bw.RandomSearchTreeRegressor, y), (bw.RandomSearchTreeClassifier, y > 1)]
)
def test_more_trees_never_fit_worse_and_threads_change_nothing(estimator, target):
    models = [
        estimator(n_trees=count, max_depth=3, random_state=0, n_jobs=1).fit(X, target) for count in (1, 5, 20, 80)
    ]
    scores = [model.score(X, target) for model in models]
    assert scores == sorted(scores)
    assert scores[-1] > scores[0] + 0.05
    assert max(model.get_depth() for model in models) == 3
    naive.assert_same_tree(
        models[-1].tree_, estimator(n_trees=80, max_depth=3, random_state=0, n_jobs=3).fit(X, target).tree_
    )
