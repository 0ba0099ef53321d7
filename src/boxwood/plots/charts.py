"""`plot_pruning`, `plot_importances` and `plot_impurity`"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from boxwood.errors import BoxwoodError, counted
from boxwood.estimators.base import fitted_tree, trees_of
from boxwood.explaining.measures import entropy, gini
from boxwood.exports.scores import scores_of
from boxwood.exports.summary import leading_columns
from boxwood.exports.wording import percent
from boxwood.plots.canvas import Destination, drawing, figure_of
from boxwood.plots.palette import FAINT, INK, MAIN, OKABE_ITO
from boxwood.pruning.cost_complexity import collapse_alphas, pruning_path
from boxwood.tree.risk import node_risk

MOST_MARKERS, LONGEST_NAME = 40, 40


def plot_pruning(model: Any, *, path: Destination = None, ax: Axes | None = None) -> Figure:
    """The score against the number of leaves, with the model's own size marked.

    Held-out scores exist where validation chose the size. Otherwise, those of the tree's prunings in training.
    """
    tree = fitted_tree(model)
    errors = None
    spreads = None
    if tree.size_curve is None:
        risk = node_risk(tree)
        _, training, leaves = (
            own[::-1] for own in pruning_path(tree, risk, collapse_alphas(tree, tree.split_gains(risk)))
        )
        if leaves[-1] < tree.n_leaves:  # its other splits change no decision
            leaves = np.append(leaves, tree.n_leaves)
            training = np.append(training, training[-1])
    else:
        leaves, _, training, errors, spreads = tree.size_curve.T
    is_absolute = model.predicts_median()

    def scored(own: Any) -> Any:
        return ("mean absolute error", own, ".3g") if is_absolute else scores_of(tree, own, training[0])

    (name, in_training, style), marker = scored(training), "o" if len(leaves) <= MOST_MARKERS else ""
    with drawing(ax, path) as axes:
        axes.plot(leaves, in_training, "--", color=FAINT, marker=marker, markersize=3, label="training rows")
        shown = in_training
        title = "Training rows alone, which flatter a large tree"
        if errors is not None:
            shown = scored(errors)[1]
            title = "In the validation that chose the size, which flatters it a little"
            axes.fill_between(
                leaves, scored(errors - spreads)[1], scored(errors + spreads)[1], color=MAIN, alpha=0.18, lw=0
            )
            axes.plot(
                leaves, shown, color=MAIN, marker=marker, markersize=4, label="held-out rows, ± one standard error"
            )
        chosen = int(np.abs(leaves - tree.n_leaves).argmin())
        label = f"this tree: {counted(tree.n_leaves, 'leaf', 'leaves')}, {shown[chosen]:{style}}"
        axes.plot(leaves[chosen], shown[chosen], "o", color=INK, fillstyle="none", markersize=11, mew=1.6, label=label)
        axes.set(xscale="log", xlabel="leaves", ylabel=name, title=title)
        powers = 2 ** np.arange(int(leaves.max()).bit_length())
        ticks = powers[:: 1 + len(powers) // 12]
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set(minor_formatter=NullFormatter())
        axes.tick_params(which="minor", length=0)
        if "%" in style:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend()
    return figure_of(axes)


def plot_importances(
    model: Any, importances: Any = None, *, most: int = 15, path: Destination = None, ax: Axes | None = None
) -> Figure:
    """The leading columns of a tree or forest: by their share of the fall in impurity, or by any `importances`."""
    trees_of(model)
    amounts = np.asarray(model.feature_importances_ if importances is None else importances, np.float64)
    if amounts.shape != (model.n_features_in_,):
        raise BoxwoodError(
            f"importances must have a number for each of the model's {counted(model.n_features_in_, 'column')}."
        )
    leading = leading_columns(model.schema_, amounts, most)
    with drawing(ax, path, (8, 1.3 + 0.3 * max(len(leading), 3))) as axes:
        bars = axes.barh(range(len(leading)), [amount for _, amount in leading], color=MAIN)
        axes.bar_label(
            bars, [percent(amount) if importances is None else f"{amount:z.3g}" for _, amount in leading], padding=3
        )
        names = [name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…" for name, _ in leading]
        axes.set_yticks(range(len(leading)), names, color=INK, parse_math=False)
        title = "Share of the fall in impurity, in training" if importances is None else "Importance"
        axes.set(xticks=[], xmargin=0.12, title=title if leading else "No column is used")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
        axes.invert_yaxis()
    return figure_of(axes)


def plot_impurity(*, path: Destination = None, ax: Axes | None = None) -> Figure:
    """Entropy, Gini impurity and the share of mistakes in a node of two classes."""
    steps = 200
    nodes = np.tri(steps + 1, steps, -1, np.bool_)
    shares = np.linspace(0, 1, steps + 1)
    curves: dict[str, Any] = {
        "entropy, in bits": [entropy(labels) for labels in nodes],
        "Gini impurity": [gini(labels) for labels in nodes],
        "share of mistakes": np.minimum(shares, 1 - shares),
    }
    with drawing(ax, path) as axes:
        for (name, curve), colour, dashes in zip(curves.items(), OKABE_ITO, ("-", "--", ":"), strict=False):
            axes.plot(shares, curve, dashes, color=colour, lw=2.2, label=name)
        axes.set(
            xlabel="share of one class", ylabel="impurity", xlim=(0, 1), ylim=(0, 1.05), title="How mixed a node is"
        )
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.legend()
    return figure_of(axes)
