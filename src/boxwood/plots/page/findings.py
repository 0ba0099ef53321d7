"""What the report says, in words and in rows of tables."""

from typing import Any

import numpy as np

from boxwood.errors import counted
from boxwood.estimators.validation import Score, Validation
from boxwood.explaining.rule_list import Rule, Rules
from boxwood.exports.scores import method_of
from boxwood.exports.summary import describe_model
from boxwood.exports.wording import either, number, percent, printable

MOST_CLASSES, MOST_GROUPS, MOST_MIX_UPS = 30, 4, 20


def summary(
    model: Any, subject: str, score: Score | None, leading: list[tuple[str, float]], is_scorable: bool
) -> list[str]:
    if hasattr(model, "tree_"):
        rows = counted(model.tree_.n_node_samples[0], "row")
        groups = counted(model.get_n_leaves(), "group")
        asking = f"It asks at most {counted(model.get_depth(), 'question')} to sort a case into one of {groups}."
        lines = [f"This decision tree predicts {subject}, and learnt from {rows}.", *[asking] * bool(leading)]
    else:
        lines = [describe_model(model, None).strip()]
    if leading:
        names = [name for name, _ in leading[:3]]
        lines.append(f"It relies most on {either(names, 'and')}.")
    return [" ".join(lines), *(_how_good(score) if is_scorable else [])]


def _how_good(score: Score | None) -> list[str]:
    if score is None:
        return ["The rows are too few to tell how good it is."]
    if score.metric == "accuracy":
        own = f"right for about {percent(score.value)}"
        baseline = f"commonest answer is right for {percent(score.baseline)}"
    else:
        own = f"off by about {_short(score.mean_error)} on average"
        baseline = f"mean is off by {_short(score.baseline_mean_error)}"
    text = f"On cases that it has not seen, expect it to be {own}. Always giving the {baseline}."
    is_useless = score.value <= score.baseline + (score.spread or 0) / 2
    if score.cost is not None and score.baseline_cost is not None:
        costs = (_short(score.cost), _short(score.baseline_cost))
        is_useless = score.cost >= score.baseline_cost
        text += " Its mistakes cost {} a case, against {} for the cheapest fixed answer.".format(*costs)
    return [text + " So it does not clearly beat having no model." * is_useless]


def _short(amount: float | None) -> str:
    return f"{amount:,.0f}" if 1000 <= abs(amount or 0) < 1e15 else number(float(f"{amount:.3g}"))


def score_cards(score: Score) -> list[tuple[str, str, str]]:
    """What is measured, the model's figure, and that of no model."""
    if score.metric == "accuracy":
        cards = [("Accuracy", percent(score.value), percent(score.baseline))]
    else:
        cards = [("R²", f"{score.value:z.3f}", f"{score.baseline:z.3f}")]
        cards.append(("Mean absolute error", _short(score.mean_error), _short(score.baseline_mean_error)))
    return cards + ([] if score.cost is None else [("Cost a case", _short(score.cost), _short(score.baseline_cost))])


def how_scored(score: Score, n_rows: int) -> str:
    text = f"Measured {method_of(score)}: {counted(n_rows, 'row')}, each predicted by a model that had not seen it."
    return text + " Those models were fitted in the same way as this one, the choice of size included." * bool(
        score.folds
    )


def standouts(rules: Rules) -> list[Rule]:
    """For each class, the rule that covers most of it beyond chance; or the highest and lowest amounts."""
    if len(rules) < 2:
        return []
    if rules[0].confidence is None:
        sizeable = [rule for rule in rules if rule.support >= 0.5 / len(rules)]
        by_amount = sorted(sizeable, key=lambda rule: rule.prediction)
        return list(dict.fromkeys([by_amount[-1], by_amount[0]]))
    best: dict[Any, Rule] = {}
    for rule in sorted(rules, key=lambda rule: -rule.support * (rule.confidence or 0) * (1 - 1 / (rule.lift or 1))):
        best.setdefault(rule.prediction, rule)
    return list(best.values())[:MOST_GROUPS]


def confusion(found: Validation) -> dict[str, Any]:
    """A full table or, for many classes, the commonest mistakes."""
    labels = [printable(label) for label in found.classes[0]]
    pairs, counts = np.unique(found.truth.astype(np.int64) * len(labels) + found.predicted, return_counts=True)
    true, predicted = np.divmod(pairs, len(labels))
    if len(labels) > MOST_CLASSES:
        worst = [at for at in np.argsort(-counts, kind="stable") if true[at] != predicted[at]][:MOST_MIX_UPS]
        return {"mix_ups": [(labels[true[at]], labels[predicted[at]], counts[at]) for at in worst]}
    table = np.zeros((len(labels), len(labels)), np.int64)
    table[true, predicted] = counts

    def rates(totals: Any) -> list[str]:
        return [percent(hits / total) if total else "" for hits, total in zip(table.diagonal(), totals, strict=True)]

    return {
        "labels": labels,
        "counts": table.tolist(),
        "recall": rates(table.sum(axis=1)),
        "precision": rates(table.sum(axis=0)),
    }
