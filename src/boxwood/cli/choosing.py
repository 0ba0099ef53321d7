"""From `fit`'s options to an estimator."""

import ast
from enum import StrEnum
from typing import Any

from boxwood.cli.console import notice
from boxwood.cli.preparing import Task, fewest_in_leaf
from boxwood.errors import BoxwoodError, suggestion

CART_LEAVES = 8
# Each of these decides a tree's size, so CART's default limit on leaves would overrule it.
SIZE_PARAMETERS = ("pruning", "max_depth", "ccp_alpha", "min_impurity_decrease")
# A parameter that does nothing unless one of some others has one of the listed values.
PREREQUISITES: dict[str, dict[str, tuple[str, ...]]] = {
    "cv": {"pruning": ("cost_complexity",), "max_leaf_nodes": ("auto",)},
    "pruning_rule": {"pruning": ("cost_complexity",)},
    "confidence": {"pruning": ("pessimistic",)},
    "subtree_raising": {"pruning": ("pessimistic",)},
    "max_terms": {"splits": ("linear", "quadratic")},
}


class ModelName(StrEnum):
    COMPACT = "compact"
    CART = "cart"
    ID3 = "id3"
    C45 = "c45"
    CHAID = "chaid"
    RANDOM_SEARCH = "random-search"
    FOREST = "forest"
    NAIVE_BAYES = "naive-bayes"
    KNN = "knn"


class Splits(StrEnum):
    AXIS = "axis"
    LINEAR = "linear"
    QUADRATIC = "quadratic"


def default_model(task: Task, settings: list[str]) -> ModelName:
    from boxwood.estimators.catalogue import FAMILIES

    compact, cart = (FAMILIES[model][task == Task.REGRESSION]().get_params() for model in ("compact", "cart"))
    for name in (setting.partition("=")[0] for setting in settings):
        if name in cart and name not in compact:
            notice(f"Model: cart, since compact has no parameter {name!r}.")
            return ModelName.CART
    return ModelName.COMPACT


def estimator_for(
    model: ModelName,
    task: Task,
    leaves: str | None,
    splits: Splits | None,
    costs: Any,
    n_rows: int,
    settings: list[str],
) -> Any:
    from boxwood.estimators.catalogue import FAMILIES

    if task == Task.REGRESSION and len(FAMILIES[model]) == 1:
        raise BoxwoodError(f"--model {model} only classifies. Add --task classification, or use another --model.")
    estimator = FAMILIES[model][task == Task.REGRESSION]()
    known = estimator.get_params()
    chosen: dict[str, Any] = {}
    if leaves is not None:
        chosen["max_leaf_nodes"] = _leaf_limit(leaves, model, known)
    if splits is not None and "splits" not in known:
        raise BoxwoodError(f"--splits does not apply to {model}. Use --model compact, cart or forest.")
    if splits is not None:
        chosen["splits"] = splits.value
    if costs is not None:
        chosen["costs"] = costs
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise BoxwoodError(f"--set takes PARAM=VALUE, such as max_depth=3, not {setting!r}.")
        if name not in known:
            raise BoxwoodError(f"--model {model} has no parameter {name!r} for {task}. {suggestion(name, known)}")
        if name in chosen:
            raise BoxwoodError(f"--set {name} is a second value for it: another option already sets it. Give one.")
        chosen[name] = _literal(value)

    defaults: dict[str, Any] = {}
    if "random_state" in known:  # so that the same command gives the same answer
        defaults["random_state"] = 0
    if model == ModelName.CART and not any(chosen.get(name) for name in SIZE_PARAMETERS):
        defaults["max_leaf_nodes"] = CART_LEAVES
    if model in (ModelName.COMPACT, ModelName.CART):
        defaults["min_samples_leaf"] = fewest_in_leaf(n_rows)
    estimator.set_params(**defaults | chosen).check_parameters()
    _check_prerequisites(chosen, estimator.get_params())
    return estimator


def _check_prerequisites(chosen: dict[str, Any], parameters: dict[str, Any]) -> None:
    for name in chosen:
        needs = {other: values for other, values in PREREQUISITES.get(name, {}).items() if other in parameters}
        if needs and not any(parameters[other] in values for other, values in needs.items()):
            other, values = next(iter(needs.items()))
            raise BoxwoodError(f"--set {name} has no effect unless {other} is {' or '.join(values)}. Set that too.")


def check_column_choices(target: str, ignored: list[str], kept: list[str]) -> None:
    for name in kept:
        if name in ignored:
            raise BoxwoodError(f"--keep and --ignore both name {name!r}. Give one of them.")
        if name == target:
            raise BoxwoodError(f"--keep names the target, {name!r}, which cannot predict itself. Leave it out.")


def _leaf_limit(leaves: str, model: ModelName, known: dict[str, Any]) -> int | str:
    if "max_leaf_nodes" not in known:
        cure = " Use --set max_depth=N or --set pruning=cost_complexity." if "pruning" in known else ""
        raise BoxwoodError(f"--leaves does not apply to {model}.{cure}")
    if leaves == "auto" and model == ModelName.COMPACT:
        return leaves
    if not leaves.isdecimal() or int(leaves) < 2:
        raise BoxwoodError(f"--leaves takes a whole number from 2 up or, for compact, auto. Got {leaves!r}.")
    return int(leaves)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"none": "None", "true": "True", "false": "False"}.get(text.lower(), text))
    except (ValueError, SyntaxError, TypeError):
        return text
