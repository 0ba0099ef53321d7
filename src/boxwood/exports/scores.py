"""Cross-validation results in words."""

import numpy as np

from boxwood.estimators.validation import Score
from boxwood.exports.wording import number
from boxwood.tree.structure import Tree

MOST_SIZES_SHOWN = 15


def describe_score(score: Score | None) -> str:
    if score is None:
        return "There is no score: one row is too few to hold any out."
    method = f"{score.folds}-fold cross-validation"
    if score.metric == "accuracy":
        return f"Accuracy by {method}: {score.value:.1%}. Baseline (always the commonest class): {score.baseline:.1%}."
    error, baseline_error = (number(float(f"{size:.4g}")) for size in (score.mean_error, score.baseline_mean_error))
    return (
        f"R² by {method}: {score.value:.3f}, with a mean absolute error of {error}. "
        f"Baseline (always the mean): {score.baseline:z.3f}, with {baseline_error}."
    )


def describe_sizes(tree: Tree) -> str:
    """The table that cost-complexity pruning chose from. Its errors chose the size, so they flatter it."""
    assert tree.size_curve is not None
    leaves, _, _, errors, spreads = tree.size_curve.T
    best = int(np.argmin(errors))
    within_one = int(np.argmax(errors <= errors[best] + spreads[best]))
    marks = {
        "least error": best,
        "within one standard error": within_one,
        "chosen": int(np.argmax(leaves == tree.n_leaves)),
    }
    shown = {*(np.geomspace(1, len(leaves), MOST_SIZES_SHOWN).round().astype(int) - 1).tolist(), *marks.values()}
    lines = [f"{'leaves':>8}{'alpha':>12}{'training error':>16}{'error in folds':>16}{'±':>11}"]
    for row in sorted(shown):
        size, alpha, training, error, spread = tree.size_curve[row]
        notes = ", ".join(name for name, marked in marks.items() if marked == row)
        lines.append(f"{size:8,.0f}{alpha:12.3g}{training:16.4g}{error:16.4g}{spread:11.2g}  {notes}".rstrip())
    return "\n".join(lines) + "\n"
