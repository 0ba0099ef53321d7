"""Decision trees that a person can read, defend and deploy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from boxwood.data.reading import read_table as read_table
    from boxwood.errors import BoxwoodError as BoxwoodError
    from boxwood.errors import BoxwoodWarning as BoxwoodWarning
    from boxwood.errors import ModelFileError as ModelFileError
    from boxwood.estimators.cart import DecisionTreeClassifier as DecisionTreeClassifier
    from boxwood.estimators.cart import DecisionTreeRegressor as DecisionTreeRegressor
    from boxwood.exports.model_file import load as load
    from boxwood.exports.model_file import save as save
    from boxwood.exports.text import export_text as export_text

__version__ = "0.1.0"

# Each name is imported on first use, so that `boxwood --help` need not wait for Numba or scikit-learn.
_HOMES = {
    "BoxwoodError": "errors",
    "BoxwoodWarning": "errors",
    "DecisionTreeClassifier": "estimators.cart",
    "DecisionTreeRegressor": "estimators.cart",
    "ModelFileError": "errors",
    "export_text": "exports.text",
    "load": "exports.model_file",
    "read_table": "data.reading",
    "save": "exports.model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'boxwood' has no attribute {name!r}")
    globals()[name] = member = getattr(importlib.import_module(f"boxwood.{_HOMES[name]}"), name)
    return member


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
