"""The criteria by name, and the growers that take each. To add one, write its file and give it a line here."""

from enum import Flag, auto
from typing import NamedTuple

from boxwood.criteria.absolute_error import AbsoluteError
from boxwood.criteria.base import Criterion
from boxwood.criteria.chi_square import ChiSquare
from boxwood.criteria.classification import ClassCriterion
from boxwood.criteria.entropy import Entropy
from boxwood.criteria.gini import Gini
from boxwood.criteria.hellinger import Hellinger
from boxwood.criteria.poisson import Poisson
from boxwood.criteria.regression import RegressionCriterion
from boxwood.criteria.squared_error import SquaredError
from boxwood.errors import BoxwoodError


class Growers(Flag):
    EXACT = auto()
    HISTOGRAM = auto()  # a forest with any other criterion uses the exact grower
    DISTRIBUTED = auto()
    COMPACT = auto()
    ALL = EXACT | HISTOGRAM | DISTRIBUTED | COMPACT


class Registration(NamedTuple):
    criterion: Criterion
    growers: Growers = Growers.ALL


CRITERIA = {
    "gini": Registration(Gini()),
    "entropy": Registration(Entropy()),
    "hellinger": Registration(Hellinger()),
    "chi_square": Registration(ChiSquare(), Growers.EXACT | Growers.DISTRIBUTED),
    "squared_error": Registration(SquaredError()),
    "absolute_error": Registration(AbsoluteError(), Growers.EXACT),
    "poisson": Registration(Poisson(), Growers.EXACT | Growers.DISTRIBUTED),
}
# scikit-learn's other names for the same criteria.
ALIASES = {"log_loss": "entropy", "friedman_mse": "squared_error"}


def criterion_named(name: str) -> Criterion:
    return _registration(name).criterion


def is_supported(name: str, grower: Growers) -> bool:
    return grower in _registration(name).growers


def criterion_names(grower: Growers, *, is_classifier: bool) -> tuple[str, ...]:
    """What an estimator's `criterion` may be, with the aliases last."""
    task = ClassCriterion if is_classifier else RegressionCriterion
    for_task = [name for name in (*CRITERIA, *ALIASES) if isinstance(criterion_named(name), task)]
    return tuple(name for name in for_task if is_supported(name, grower))


def _registration(name: str) -> Registration:
    registration = CRITERIA.get(ALIASES.get(name, name))
    if registration is None:
        raise BoxwoodError(f"There is no criterion named {name!r}. Use one of {', '.join(map(repr, CRITERIA))}.")
    return registration
