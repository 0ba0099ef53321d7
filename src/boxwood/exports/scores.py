"""Cross-validation results in words."""

import numpy as np

from boxwood.estimators.validation import Score
from boxwood.exports.wording import number
from boxwood.runtime.arrays import Floats
from boxwood.tree.structure import Tree

MOST_SIZES_SHOWN, MOST_SMALLER_SHOWN = 15, 6


def method_of(score: Score) -> str:
    if not score.folds:
        return "on held-out rows"
    return f"by {score.folds}-fold cross-validation" if score.folds > 1 else "on a held-out fifth of the rows"


def describe_score(score: Score | None) -> str:
    if score is None:
        return "There is no score: the rows are too few to hold any out."
    method = method_of(score)
    if score.metric == "accuracy":
        text = f"Accuracy {method}: {score.value:.1%}. Baseline (always the commonest class): {score.baseline:.1%}."
        if score.cost is not None:
            text += (
                f"\nCost a row: {score.cost:.3g}. Baseline (always the cheapest decision): {score.baseline_cost:.3g}."
            )
        return text
    error, baseline_error = (number(float(f"{size:.4g}")) for size in (score.mean_error, score.baseline_mean_error))
    return (
        f"R² {method}: {score.value:.3f}, with a mean absolute error of {error}. "
        f"Baseline (always the mean): {score.baseline:z.3f}, with {baseline_error}."
    )


def scores_of(tree: Tree, errors: Floats, error_of_none: float) -> tuple[str, Floats, str]:
    """Errors in the units of `node_risk` as the score that people know: its name, its values and their format."""
    if not tree.is_classifier:
        return "R²", 1 - errors / (error_of_none or 1.0), "z.3f"
    if tree.costs is None and tree.class_weight is None:
        return "accuracy", 1 - errors, ".1%"
    return "cost a row", errors, ".3g"


def describe_smaller(tree: Tree) -> str:
    """What a compact tree's smaller rivals scored in the folds that chose its size."""
    assert tree.size_curve is not None
    leaves, _, training, errors, _ = tree.size_curve.T
    if tree.n_leaves == 1:
        return f"No tree of up to {leaves[-1]:,.0f} leaves did clearly better than none in validation.\n"
    aims = np.geomspace(2, tree.n_leaves, MOST_SMALLER_SHOWN)
    shown = np.unique(np.abs(np.log(leaves[:, None] / aims)).argmin(axis=0))
    name, scores, style = scores_of(tree, errors[shown], training[0])
    rows = ("leaves", [f"{size:,.0f}" for size in leaves[shown]]), (name, [format(score, style) for score in scores])
    lines = [f"  {label:{len(name) + 4}}" + "".join(f"{cell:>8}" for cell in cells) for label, cells in rows]
    return "\n".join(["Smaller trees, in the validation that chose the size (a little flattering):", *lines]) + "\n"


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
