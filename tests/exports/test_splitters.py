import numpy as np
import pytest
from sklearn import model_selection

import boxwood as bw
from boxwood.exports.packing import SPLITTERS, pack_value, unpack_value

X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] > 0
ARGUMENTS = {
    "TimeSeriesSplit": {"n_splits": 3, "gap": 2, "max_train_size": 20},
    "KFold": {"n_splits": 3, "shuffle": True, "random_state": 4},
    "RepeatedStratifiedKFold": {"n_splits": 2, "n_repeats": 2, "random_state": 1},
    "StratifiedShuffleSplit": {"n_splits": 2, "test_size": 0.3, "random_state": 1},
    "PredefinedSplit": {"test_fold": np.arange(60) % 3 - 1},
    "LeavePOut": {"p": 59},
    "LeavePGroupsOut": {"n_groups": 2},
}


@pytest.mark.parametrize("name", SPLITTERS)
def test_each_of_scikit_learns_splitters_is_saved(name, tmp_path):
    splitter = getattr(model_selection, name)(**ARGUMENTS.get(name, {}))
    bw.save(bw.DecisionTreeClassifier(cv=splitter).fit(X, y), tmp_path / "model")
    loaded = bw.load(tmp_path / "model").cv
    assert (type(loaded), repr(loaded)) == (type(splitter), repr(splitter))
    if name in ARGUMENTS and "Group" not in name:
        np.testing.assert_equal(list(loaded.split(X, y)), list(splitter.split(X, y)))


def test_no_other_class_is_saved_or_loaded():
    class KFold(model_selection.KFold):
        pass

    with pytest.raises(bw.BoxwoodError, match="list of"):
        pack_value(KFold())
    with pytest.raises(ValueError, match="unknown type"):
        unpack_value({"splitter": ["GridSearchCV", {"dict": []}]})
