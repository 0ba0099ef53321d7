"""A comparison of learners as a table and a verdict."""

from boxwood.estimators.comparison import MOST_READABLE_LEAVES, ModelResult
from boxwood.exports.scores import method_of
from boxwood.exports.wording import aligned


def describe_comparison(results: list[ModelResult]) -> str:
    """They are in order, the best first."""
    first = results[0].score
    is_accuracy = first.metric == "accuracy"
    name, style = ("accuracy", ".1%") if is_accuracy else ("R²", "z.3f")
    rows = [["model", name, "±", "leaves", "seconds"]]
    for result in results:
        score = result.score
        leaves = "" if result.leaves is None else f"{result.leaves:,}"
        spread = "" if score.spread is None else format(score.spread, style)
        rows.append([result.model, format(score.value, style), spread, leaves, f"{result.seconds:.2f}"])
    rows.append(
        [f"no model (the {'commonest class' if is_accuracy else 'mean'})", format(first.baseline, style), "", "", ""]
    )
    heading = f"Scores {method_of(first)}, on the same rows for all. ± is the standard deviation between folds."
    return "\n".join([heading, "", aligned(rows), _verdict(results, is_accuracy)]) + "\n"


def _verdict(results: list[ModelResult], is_accuracy: bool) -> str:
    best = results[0]
    tree = next(result for result in results if result.is_readable)
    if best.score.value <= best.score.baseline:
        return "No model does better than none."
    subject = f"The best readable tree (up to {MOST_READABLE_LEAVES} leaves) is {tree.model!r}."
    gap = best.score.value - tree.score.value
    if gap <= 0:
        return f"{subject} It gives up nothing: no model does better."
    amount = f"{100 * gap:.1f} points of accuracy" if is_accuracy else f"{gap:.3f} of R²"
    caveat = ", which is less than the spread between folds" if gap < (tree.score.spread or 0) else ""
    return f"{subject}\nIt gives up {amount} against the best model, {best.model!r}{caveat}."
