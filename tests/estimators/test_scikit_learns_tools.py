import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from boxwood.estimators.catalogue import ESTIMATORS

rng = np.random.default_rng(0)
X = rng.integers(0, 6, (300, 3)).astype(float)
amount = X[:, 1] + rng.normal(size=300) / 2
FRAME = pd.DataFrame({"plan": rng.choice(["basic", "pro"], 300), "visits": X[:, 1], "age": X[:, 2]})
SMALL = {"max_depth": 3, "n_estimators": 5, "n_trees": 10, "effort": 0, "random_state": 0}


@pytest.fixture(params=ESTIMATORS)
def model(request):
    model = ESTIMATORS[request.param]()
    return model.set_params(**{name: value for name, value in SMALL.items() if name in model.get_params()})


@pytest.fixture
def y(model):
    return np.where(amount > 2.5, "yes", "no") if is_classifier(model) else amount


def test_inside_a_pipeline_a_search_and_ensembles(model, y):
    classifies = is_classifier(model)
    tools = [make_pipeline(StandardScaler(), clone(model)), GridSearchCV(model, {"n_jobs": [1, 2]}, cv=2)]
    tools.append((BaggingClassifier if classifies else BaggingRegressor)(model, 3, random_state=0))
    if classifies:
        tools.append(CalibratedClassifierCV(model, cv=2))
    if has_fit_parameter(model, "sample_weight") or not classifies:
        tools.append((AdaBoostClassifier if classifies else AdaBoostRegressor)(model, n_estimators=3, random_state=0))
    for tool in tools:
        assert tool.fit(X, y).score(X, y) > 0.7, tool


def test_inspection_finds_the_column_that_matters(model, y):
    model.fit(FRAME, y)
    assert permutation_importance(model, FRAME, y, n_repeats=2, random_state=0).importances_mean.argmax() == 1
    [rising] = partial_dependence(model, FRAME, ["visits"])["average"]
    [flat] = partial_dependence(model, FRAME, ["plan"], categorical_features=["plan"])["average"]
    assert rising[-1] - rising[0] > 3 * np.ptp(flat)
