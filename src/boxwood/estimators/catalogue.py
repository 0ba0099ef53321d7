"""Every estimator, by the name that model files know it by."""

from boxwood.estimators.base import TreeModel
from boxwood.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor

ESTIMATORS: dict[str, type[TreeModel]] = {
    estimator.__name__: estimator for estimator in (DecisionTreeClassifier, DecisionTreeRegressor)
}
