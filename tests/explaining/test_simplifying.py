import tracemalloc

import numpy as np

import boxwood as bw
from boxwood.explaining import simplifying


def test_simplifying_a_full_tree_takes_memory_in_proportion_to_the_rows(monkeypatch):
    monkeypatch.setattr(simplifying, "MOST_TESTS_CACHED", 64)  # so that small tables fill the cache

    def peak(n_rows):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, 3))
        y = X[:, 0] + rng.normal(size=n_rows) / 2 > 0
        model = bw.DecisionTreeClassifier().fit(X, y)
        model.predict(X)
        tracemalloc.start()
        found = bw.rules(model, X, y, simplify=True)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.accuracy == np.mean(found.predict(X) == y)
        return most

    assert peak(6000) < 1.5 * 4 * peak(1500)
