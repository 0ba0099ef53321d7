"""Threads and processes that share a model, a pool or a cache."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from boxwood.estimators.catalogue import ESTIMATORS

rng = np.random.default_rng(0)
X = rng.normal(size=(9000, 4)).round(1)
y = (X[:, 0] + X[:, 1] + rng.normal(size=9000) > 0).astype(int)
SMALL = {"n_estimators": 4, "n_trees": 4, "max_depth": 5, "effort": 0, "random_state": 0, "n_jobs": 2}


def fitted(name):
    model = ESTIMATORS[name]()
    return model.set_params(**{key: value for key, value in SMALL.items() if key in model.get_params()}).fit(X, y)


def answers(model):
    return getattr(model, "predict_proba", model.predict)(X).tobytes()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_threads_fit_at_once_and_share_a_model_that_has_not_predicted_yet(name):
    expected, barrier = answers(fitted(name)), threading.Barrier(8)

    def predict(_):
        barrier.wait()
        return answers(shared)

    with ThreadPoolExecutor(8) as pool:
        shared, *others = pool.map(fitted, [name] * 3)
        assert {*pool.map(predict, range(8)), *map(answers, others)} == {expected}


def test_a_model_can_be_pickled_while_it_predicts():
    model = fitted("RandomForestClassifier")
    with ThreadPoolExecutor(2) as pool:
        pending = pool.submit(answers, model)
        assert answers(pickle.loads(pickle.dumps(model))) == pending.result()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "RandomForestRegressor", "CompactTreeClassifier"])
def test_a_fork_after_a_fit_can_fit(name):
    expected, context = answers(fitted(name)), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(answers(fitted(name))), daemon=True)
    child.start()
    assert results.get(timeout=120) == expected
    child.join()


def test_two_processes_compile_into_one_cache(tmp_path):
    def start(dtype):
        job = (
            "import numpy as np, boxwood as bw; X = np.arange(8, dtype='{}')[:, None]; "
            "print(bw.NaiveBayesClassifier().fit(X, X[:, 0] > 3).predict(X).sum())"
        )
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen([sys.executable, "-c", job.format(dtype)], env=environment, stdout=subprocess.PIPE)

    for _ in "cold", "warm":
        assert [process.communicate()[0].strip() for process in list(map(start, ["f8", "f4", "f8"]))] == [b"4"] * 3
