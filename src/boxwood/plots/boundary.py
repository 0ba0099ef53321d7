"""`plot_boundary`: what any estimator predicts over two columns."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.base import is_classifier

from boxwood.data.columns import decode_value, month_ends
from boxwood.data.encoding import learn_table
from boxwood.data.schema import IN_SECONDS, TEMPORAL, Column, ColumnKind, Schema
from boxwood.data.sources import source_of
from boxwood.data.targets import encode_amounts, encode_labels, target_columns, target_names
from boxwood.errors import BoxwoodError
from boxwood.exports.wording import describe_cell, printable
from boxwood.plots.canvas import Destination, drawing, figure_of
from boxwood.plots.palette import INK, amount_colour, class_colours, tint
from boxwood.runtime.arrays import Array, Floats

STEPS, MOST_CELLS, MOST_POINTS, MOST_TICKS, MOST_IN_LEGEND = 400, 20_000_000, 3000, 20, 30
MOST_HELD_NAMED = 3
MARKERS = "o^sDvP"


class Axis(NamedTuple):
    steps: Floats  # the values at which to predict
    edges: Floats
    is_stepped: bool


def plot_boundary(
    model: Any,
    X: Any,
    y: Any,
    columns: Sequence[Any] | None = None,
    *,
    path: Destination = None,
    ax: Axes | None = None,
) -> Figure:
    """The regions of a fitted estimator's predictions, under the rows.

    `columns` are two names or positions: by default the most important, or else the first. Any others are held at
    their median or commonest value.
    """
    table, schema = learn_table(X, getattr(model, "categorical_features", None))
    table = table if isinstance(table, np.ndarray) else table.toarray()
    pair = _pair(model, schema, columns)
    targets = target_columns(y, len(table))
    if len(targets) > 1:
        raise BoxwoodError("plot_boundary takes one output.")
    n_steps = int(np.clip((MOST_CELLS / schema.width) ** 0.5, 10, STEPS))
    across, up = (_axis(table[:, at], schema, at, n_steps) for at in pair)
    grid = np.tile(
        [_typical(cells, schema.column(at)) for at, cells in enumerate(table.T)], (len(across.steps) * len(up.steps), 1)
    )
    grid[:, pair] = np.stack(np.meshgrid(across.steps, up.steps), axis=-1).reshape(-1, 2)
    answers = np.asarray(model.predict(_like(X, grid, schema))).reshape(len(up.steps), -1)
    rng = np.random.default_rng(0)
    some = rng.permutation(len(table))[:MOST_POINTS]
    points = table[some][:, pair] + rng.uniform(-0.3, 0.3, (len(some), 2)) * [across.is_stepped, up.is_stepped]
    look = {"s": np.clip(9000 / len(some), 8, 34), "edgecolors": INK, "linewidths": 0.3}
    name = printable((target_names(y) or [""])[0])
    with drawing(ax, path, (8, 5.5)) as axes:
        if is_classifier(model) or hasattr(model, "classes_"):
            codes, [labels] = encode_labels(targets)
            _draw_classes(axes, (across.edges, up.edges), answers, points, (codes[some, 0], labels), look, name)
        else:
            _draw_amounts(axes, (across.edges, up.edges), answers, points, encode_amounts(targets)[some, 0], look, name)
        for drawn, axis, at in zip((axes.xaxis, axes.yaxis), (across, up), pair, strict=True):
            _label(drawn, axis, schema, at)
        axes.set(xlim=across.edges[[0, -1]], ylim=up.edges[[0, -1]])
        if schema.width > 2:
            axes.set_title(_held_values(model, schema, grid[0], pair), fontsize="small")
    return figure_of(axes)


def _by_importance(model: Any, schema: Schema) -> list[int]:
    importances = np.asarray(getattr(model, "feature_importances_", np.zeros(schema.width)))
    names = list(getattr(model, "feature_names_in_", ()))
    if names and schema.names:  # X may have more columns, or another order
        by_name = dict(zip(names, importances, strict=False))
        importances = np.array([by_name.get(name, -1.0) for name in schema.names])
    return [int(at) for at in np.argsort(-importances, kind="stable")]


def _pair(model: Any, schema: Schema, columns: Sequence[Any] | None) -> list[int]:
    if columns is None:
        pair = sorted(_by_importance(model, schema)[:2])
    else:
        pair = [] if isinstance(columns, str) else [schema.place_of(column) for column in columns]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise BoxwoodError("plot_boundary needs two different columns.")
    return pair


def _held_values(model: Any, schema: Schema, typical: Floats, pair: list[int]) -> str:
    others = [at for at in _by_importance(model, schema) if at not in pair]
    named = [
        f"{printable(schema.name(at))} = {describe_cell(typical[at], schema.column(at))}"
        for at in others[:MOST_HELD_NAMED]
    ]
    rest = f", and {len(others) - len(named):,} more at typical values" * (len(others) > len(named))
    return textwrap.fill(f"Regions are for {', '.join(named)}{rest}. The points have their own.", 80, max_lines=3)


def _is_stepped(column: Column) -> bool:
    return bool(column.levels) or column.kind == ColumnKind.BOOLEAN


def _axis(cells: Array, schema: Schema, at: int, n_steps: int) -> Axis:
    if not len(finite := cells[np.isfinite(cells)].astype(np.float64)):
        raise BoxwoodError(f"Column {schema.name(at)!r} has no values to draw. Choose other columns.")
    if _is_stepped(column := schema.column(at)):
        count = len(column.levels) or 2
        return Axis(np.arange(float(count)), np.arange(-0.5, count, dtype=np.float64), True)
    margin = np.ptp(finite) / 25 or abs(finite[0]) / 25 or 1.0
    edges = np.linspace(finite.min() - margin, finite.max() + margin, n_steps + 1)
    return Axis(edges[:-1] / 2 + edges[1:] / 2, edges, False)


def _typical(cells: Array, column: Column) -> float:
    if not len(present := cells[~np.isnan(cells)]):
        return np.nan
    return float(
        np.bincount(present.astype(np.intp)).argmax()
        if _is_stepped(column)
        else np.quantile(present, 0.5, method="lower")
    )


def _like(X: Any, grid: Floats, schema: Schema) -> Any:
    """Encoded rows as a table of X's own library, since the estimator may be anyone's."""
    source = source_of(X)
    columns = list(grid.T)
    for at in schema.others:
        # The margin of an axis may pass midnight, which a time of day cannot.
        cells = np.clip(grid[:, at], 0, 86_399) if schema.column(at).kind == ColumnKind.TIME else grid[:, at]
        distinct, which = np.unique(cells, return_inverse=True)
        columns[at] = np.array([decode_value(cell, schema.column(at)) for cell in distinct], object)[which]
    if source.library == "polars":
        import polars as pl

        frame = pl.DataFrame(
            {
                name: own.tolist() if own.dtype == object else own
                for name, own in zip(source.data.columns, columns, strict=True)
            }
        )
        return frame.cast({source.data.columns[at]: source.data.dtypes[at] for at in schema.others})
    if source.library == "pandas":
        names = source.data.columns
        return type(source.data)(dict(zip(names, columns, strict=True))).astype(
            {names[at]: source.data.dtypes.iloc[at] for at in schema.others}
        )
    return np.column_stack(columns) if schema.others else grid


def _label(drawn: Any, axis: Axis, schema: Schema, at: int) -> None:
    column = schema.column(at)
    drawn.set_label_text(printable(schema.name(at)), parse_math=False)
    if axis.is_stepped:
        ticks = axis.steps[:: 1 + len(axis.steps) // MOST_TICKS]
    elif column.kind in (*TEMPORAL, *IN_SECONDS):
        round_seconds = next((unit for unit in (86_400.0, 3600.0, 60.0) if np.ptp(axis.steps) > 6 * unit), 1.0)
        unit = {ColumnKind.DATE: 86_400e6, ColumnKind.DATETIME: 1e6}.get(column.kind, round_seconds)
        ticks = np.unique(np.round(np.quantile(axis.steps, [0.1, 0.37, 0.63, 0.9]) / unit)) * unit
        ticks = np.unique(month_ends(ticks)) if column.kind == ColumnKind.MONTH else ticks
    elif column.kind == ColumnKind.PERCENT:
        drawn.set_major_formatter(PercentFormatter(xmax=1))
        return
    else:
        return
    texts = [describe_cell(tick, column)[:24] for tick in ticks]
    is_crowded = drawn.axis_name == "x" and len(texts) * max(map(len, texts)) > 60
    drawn.set_ticks(ticks, texts, parse_math=False, **{"rotation": 35, "ha": "right"} if is_crowded else {})


def _draw_classes(
    axes: Axes, edges: Any, answers: Array, points: Floats, target: tuple[Array, Array], look: Any, name: str
) -> None:
    """`target` has each point's class number, and the labels."""
    codes, labels = target
    distinct, which = np.unique(answers, return_inverse=True)
    known = list(dict.fromkeys([*labels.tolist(), *distinct.tolist()]))
    colours = class_colours(len(known)) or [
        to_hex(colour) for colour in colormaps["turbo"](np.linspace(0, 1, len(known)))
    ]
    pale = ListedColormap([tint(colours[known.index(label)], 0.25) for label in distinct.tolist()])
    axes.pcolorfast(*edges, which.reshape(answers.shape), cmap=pale, vmin=-0.5, vmax=len(distinct) - 0.5)
    marks = [
        axes.scatter(*points[codes == at].T, color=colours[at], marker=MARKERS[at % len(MARKERS)], **look)
        for at in range(len(known))
    ]
    if len(known) <= MOST_IN_LEGEND:
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(known) // 16}
        legend = axes.legend(marks, ["label"] * len(marks), title=name, markerscale=(40 / look["s"]) ** 0.5, **place)
        for text, label in zip(legend.get_texts(), known, strict=True):  # a legend drops a label such as "_a"
            text.set_text(printable(label)[:30])


def _draw_amounts(
    axes: Axes, edges: Any, answers: Array, points: Floats, amounts: Floats, look: Any, name: str
) -> None:
    colours = LinearSegmentedColormap.from_list("amounts", [amount_colour(place) for place in (0, 0.5, 1)])
    scale = Normalize(*np.quantile(amounts, [0.02, 0.98]))
    axes.pcolorfast(*edges, answers, cmap=colours, norm=scale, alpha=0.55)
    dots = axes.scatter(points[:, 0], points[:, 1], c=amounts, cmap=colours, norm=scale, **look)
    axes.figure.colorbar(dots, ax=axes, label=name)
