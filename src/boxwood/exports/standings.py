"""A comparison of learners as a table and a verdict."""

from boxwood.estimators.comparison import MOST_READABLE_LEAVES, Standing
from boxwood.exports.scores import method_of
from boxwood.exports.wording import aligned


def describe_standings(standings: list[Standing]) -> str:
    """They are in order, the best first."""
    first = standings[0].score
    is_accuracy = first.metric == "accuracy"
    name, style = ("accuracy", ".1%") if is_accuracy else ("R²", "z.3f")
    rows = [["model", name, "±", "leaves", "seconds"]]
    for standing in standings:
        score, leaves = standing.score, "" if standing.leaves is None else f"{standing.leaves:,}"
        spread = "" if score.spread is None else format(score.spread, style)
        rows.append([standing.model, format(score.value, style), spread, leaves, f"{standing.seconds:.2f}"])
    rows.append(
        [f"no model (the {'commonest class' if is_accuracy else 'mean'})", format(first.baseline, style), "", "", ""]
    )
    heading = f"Scores {method_of(first)}, on the same rows for all. ± is the standard deviation between folds."
    return "\n".join([heading, "", aligned(rows), _verdict(standings, is_accuracy)]) + "\n"


def _verdict(standings: list[Standing], is_accuracy: bool) -> str:
    best, tree = standings[0], next(standing for standing in standings if standing.is_readable)
    if best.score.value <= best.score.baseline:
        return "No model does better than none."
    subject = f"The best readable tree (up to {MOST_READABLE_LEAVES} leaves) is {tree.model!r}."
    gap = best.score.value - tree.score.value
    if gap <= 0:
        return f"{subject} It gives up nothing: no model does better."
    amount = f"{100 * gap:.1f} points of accuracy" if is_accuracy else f"{gap:.3f} of R²"
    doubt = ", which is less than the spread between folds" * (gap < (tree.score.spread or 0))
    return f"{subject}\nIt gives up {amount} against the best model, {best.model!r}{doubt}."
