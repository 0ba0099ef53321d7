"""Every estimator, by the name that model files know it by."""

from boxwood.estimators.baselines import KNeighborsClassifier, KNeighborsRegressor, NaiveBayesClassifier
from boxwood.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from boxwood.estimators.classic import C45Classifier, CHAIDClassifier, CHAIDRegressor, ID3Classifier
from boxwood.estimators.compact import CompactTreeClassifier, CompactTreeRegressor
from boxwood.estimators.forest import RandomForestClassifier, RandomForestRegressor
from boxwood.estimators.model import Model
from boxwood.estimators.random_search import RandomSearchTreeClassifier, RandomSearchTreeRegressor

# By the command line's name for the learner: the classifier, and the regressor if there is one.
FAMILIES: dict[str, tuple[type[Model], ...]] = {
    "compact": (CompactTreeClassifier, CompactTreeRegressor),
    "cart": (DecisionTreeClassifier, DecisionTreeRegressor),
    "id3": (ID3Classifier,),
    "c45": (C45Classifier,),
    "chaid": (CHAIDClassifier, CHAIDRegressor),
    "random-search": (RandomSearchTreeClassifier, RandomSearchTreeRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor),
    "naive-bayes": (NaiveBayesClassifier,),
    "knn": (KNeighborsClassifier, KNeighborsRegressor),
}
ESTIMATORS = {estimator.__name__: estimator for family in FAMILIES.values() for estimator in family}
