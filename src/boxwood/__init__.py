"""Decision trees that a person can read, defend and deploy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boxwood.data.files.reading import read_table as read_table
    from boxwood.errors import BoxwoodError as BoxwoodError
    from boxwood.errors import BoxwoodWarning as BoxwoodWarning
    from boxwood.errors import ModelFileError as ModelFileError
    from boxwood.estimators.adopting import from_sklearn as from_sklearn
    from boxwood.estimators.baselines import KNeighborsClassifier as KNeighborsClassifier
    from boxwood.estimators.baselines import KNeighborsRegressor as KNeighborsRegressor
    from boxwood.estimators.baselines import NaiveBayesClassifier as NaiveBayesClassifier
    from boxwood.estimators.cart import DecisionTreeClassifier as DecisionTreeClassifier
    from boxwood.estimators.cart import DecisionTreeRegressor as DecisionTreeRegressor
    from boxwood.estimators.classic import C45Classifier as C45Classifier
    from boxwood.estimators.classic import CHAIDClassifier as CHAIDClassifier
    from boxwood.estimators.classic import CHAIDRegressor as CHAIDRegressor
    from boxwood.estimators.classic import ID3Classifier as ID3Classifier
    from boxwood.estimators.compact import CompactTreeClassifier as CompactTreeClassifier
    from boxwood.estimators.compact import CompactTreeRegressor as CompactTreeRegressor
    from boxwood.estimators.editing import collapse as collapse
    from boxwood.estimators.editing import prune as prune
    from boxwood.estimators.forcing import force_split as force_split
    from boxwood.estimators.forest import RandomForestClassifier as RandomForestClassifier
    from boxwood.estimators.forest import RandomForestRegressor as RandomForestRegressor
    from boxwood.estimators.random_search import RandomSearchTreeClassifier as RandomSearchTreeClassifier
    from boxwood.estimators.random_search import RandomSearchTreeRegressor as RandomSearchTreeRegressor
    from boxwood.explaining.counterfactual import counterfactuals as counterfactuals
    from boxwood.explaining.evaluation import evaluate as evaluate
    from boxwood.explaining.explanation import explain as explain
    from boxwood.explaining.importance import oob_importance as oob_importance
    from boxwood.explaining.measures import chi_square as chi_square
    from boxwood.explaining.measures import entropy as entropy
    from boxwood.explaining.measures import gain_ratio as gain_ratio
    from boxwood.explaining.measures import gini as gini
    from boxwood.explaining.measures import information_gain as information_gain
    from boxwood.explaining.measures import variance_reduction as variance_reduction
    from boxwood.explaining.rule_list import rules as rules
    from boxwood.explaining.tracing import trace as trace
    from boxwood.exports.model_file import load as load
    from boxwood.exports.model_file import save as save
    from boxwood.exports.onnx_model import export_onnx as export_onnx
    from boxwood.exports.python import export_python as export_python
    from boxwood.exports.sql import export_sql as export_sql
    from boxwood.exports.text import export_text as export_text
    from boxwood.plots.boundary import plot_boundary as plot_boundary
    from boxwood.plots.charts import plot_importances as plot_importances
    from boxwood.plots.charts import plot_impurity as plot_impurity
    from boxwood.plots.charts import plot_pruning as plot_pruning
    from boxwood.plots.dot import export_graphviz as export_graphviz
    from boxwood.plots.page.report import report as report
    from boxwood.plots.tree import plot_tree as plot_tree

__version__ = "0.3.0"

# Each name is imported on first use, so that `boxwood --help` need not wait for Numba or scikit-learn.
_HOMES = {
    "BoxwoodError": "errors",
    "BoxwoodWarning": "errors",
    "C45Classifier": "estimators.classic",
    "CHAIDClassifier": "estimators.classic",
    "CHAIDRegressor": "estimators.classic",
    "CompactTreeClassifier": "estimators.compact",
    "CompactTreeRegressor": "estimators.compact",
    "DecisionTreeClassifier": "estimators.cart",
    "DecisionTreeRegressor": "estimators.cart",
    "ID3Classifier": "estimators.classic",
    "KNeighborsClassifier": "estimators.baselines",
    "KNeighborsRegressor": "estimators.baselines",
    "ModelFileError": "errors",
    "NaiveBayesClassifier": "estimators.baselines",
    "RandomForestClassifier": "estimators.forest",
    "RandomForestRegressor": "estimators.forest",
    "RandomSearchTreeClassifier": "estimators.random_search",
    "RandomSearchTreeRegressor": "estimators.random_search",
    "chi_square": "explaining.measures",
    "collapse": "estimators.editing",
    "counterfactuals": "explaining.counterfactual",
    "entropy": "explaining.measures",
    "evaluate": "explaining.evaluation",
    "explain": "explaining.explanation",
    "export_graphviz": "plots.dot",
    "export_onnx": "exports.onnx_model",
    "export_python": "exports.python",
    "export_sql": "exports.sql",
    "export_text": "exports.text",
    "force_split": "estimators.forcing",
    "from_sklearn": "estimators.adopting",
    "gain_ratio": "explaining.measures",
    "gini": "explaining.measures",
    "information_gain": "explaining.measures",
    "load": "exports.model_file",
    "oob_importance": "explaining.importance",
    "plot_boundary": "plots.boundary",
    "plot_importances": "plots.charts",
    "plot_impurity": "plots.charts",
    "plot_pruning": "plots.charts",
    "plot_tree": "plots.tree",
    "prune": "estimators.editing",
    "read_table": "data.files.reading",
    "report": "plots.page.report",
    "rules": "explaining.rule_list",
    "save": "exports.model_file",
    "trace": "explaining.tracing",
    "variance_reduction": "explaining.measures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'boxwood' has no attribute {name!r}")
    globals()[name] = member = getattr(importlib.import_module(f"boxwood.{_HOMES[name]}"), name)
    return member


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
