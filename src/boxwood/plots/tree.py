"""`plot_tree`"""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boxwood.data.encoding import Encoded
from boxwood.data.schema import Schema
from boxwood.errors import BoxwoodError, counted
from boxwood.estimators.base import fitted_tree
from boxwood.exports.figures import figures_of, named_schema
from boxwood.exports.wording import describe_cell, printable, target_of
from boxwood.plots.canvas import Destination, drawing, figure_of
from boxwood.plots.cards import Cards
from boxwood.plots.diagram import page
from boxwood.plots.palette import Colouring
from boxwood.plots.scene import Scene, paint
from boxwood.plots.sketches import sketch
from boxwood.plots.visible_tree import Shown, VisibleTree
from boxwood.runtime.arrays import Array
from boxwood.tree.predicates import columns_in, tests_at
from boxwood.tree.routing import paths, route

MOST_LISTED, MOST_LEAVES = 6, 500
DRAWN_WHOLE, ENDS_OF_A_TOP = 20, 12


def plot_tree(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    path: Destination = None,
    highlight: Any = None,
    max_leaves: int | None = None,
    max_depth: int | None = None,
    node: int = 0,
    direction: str | None = None,
    title: str | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    node_ids: bool = False,
    ax: Axes | None = None,
) -> Figure:
    """Draw a tree and, given `path`, save it as PNG, SVG or PDF.

    X, y: rows to draw in each node, with its cut marked.
    highlight: the number of a row of X, a dict, or a table of one row, whose path is marked.
    max_leaves, max_depth: past these, branches are folded. By default, a tree of over 20 leaves is folded to 12.
    node: draw from this one down.
    direction: "down" or "right"; by default, whichever suits a slide.
    """
    tree = fitted_tree(model)
    schema = named_schema(model, feature_names)
    figures = figures_of(model, class_names)
    max_leaves = (DRAWN_WHOLE if tree.n_leaves <= DRAWN_WHOLE else ENDS_OF_A_TOP) if max_leaves is None else max_leaves
    _check_options(tree.node_count, node, max_leaves, direction)
    marked = None if highlight is None else _marked_row(model, X, highlight)
    way = set() if marked is None else set(paths([tree], route(tree, marked)).indices.tolist())
    visible = VisibleTree(tree, schema, node, max_leaves, max_depth, MOST_LISTED, way)
    colouring = Colouring(figures, [end.node for end in visible.ends])
    sketches = {}
    notes = ["Counts are from training. The width of a line and the area of a circle follow them."]
    if y is not None:
        sample = model.sample_for(Encoded(model.dense_table(X)), y, None)[0]
        sketches = _sketches(visible, sample.table, sample.target[:, 0], schema, colouring)
        notes.append(f"The small charts are of the {counted(len(sample.target), 'row')} given, with the cuts dashed.")
    subtitle = figures.overview()
    if len(visible.ends) < tree.n_leaves:
        subtitle += f". This is {'a part' if node else 'the top'} of a tree of {tree.n_leaves:,} leaves"
    if marked is not None:
        subtitle += f". {_marked_cells(tree, schema, way, marked)}"
    with drawing(ax, path) as axes:
        cards = Cards(visible, figures, colouring, sketches, way, node_ids)
        heading = printable(title) if title is not None else target_of(schema)
        scene = page(cards, heading, subtitle, notes + visible.notes, direction)
        if ax is None:
            figure_of(axes).set(layout_engine=None, size_inches=(scene.width / 72, scene.height / 72))
            axes.set_position((0, 0, 1, 1))
        paint(scene, axes)
    return figure_of(axes)


def _check_options(n_nodes: int, node: int, max_leaves: int, direction: str | None) -> None:
    if not 0 <= node < n_nodes:
        raise BoxwoodError(f"The tree has no node {node}: they are numbered from 0 to {n_nodes - 1}.")
    if not isinstance(max_leaves, numbers.Integral) or not 2 <= max_leaves <= MOST_LEAVES:
        raise BoxwoodError(
            f"max_leaves must be from 2 to {MOST_LEAVES}. For a whole large tree, use report or export_graphviz."
        )
    if direction not in (None, "down", "right"):
        raise BoxwoodError(f"direction must be 'down' or 'right', not {direction!r}.")


def _marked_row(model: Any, X: Any, given: Any) -> Array:
    if isinstance(given, numbers.Integral):
        if X is None or not 0 <= int(given) < len(table := model.dense_table(X)):
            raise BoxwoodError(f"To highlight row {given}, give an X that has it. Rows are counted from 0.")
        return table[[given]]  # type: ignore[no-any-return]
    if hasattr(given, "keys") and not hasattr(given, "columns") and model.schema_.names is not None:
        given = [given.get(name) for name in model.schema_.names]
    is_flat = len(getattr(given, "shape", None) or np.array(given, object).shape) == 1
    table = model.dense_table(np.array([list(given)], object) if is_flat else given)
    if len(table) != 1:
        raise BoxwoodError(f"highlight takes one row, but got {len(table):,}.")
    return table  # type: ignore[no-any-return]


def _marked_cells(tree: Any, schema: Schema, way: set[int], marked: Array) -> str:
    asked = [columns_in(tests_at(tree, node)[0][1].subject) for node in sorted(way) if tree.n_children[node]]
    cells = [
        f"{printable(schema.name(at))} = {describe_cell(marked[0, at], schema.column(at))}"
        for at in dict.fromkeys(at for columns in asked for at in columns)
    ]
    return f"The dark path is that of a row with {', '.join(cells) or 'any values'}"


def _sketches(
    visible: VisibleTree, table: Array, target: Array, schema: Schema, colouring: Colouring
) -> dict[Shown, Scene]:
    passing = paths([visible.tree], route(visible.tree, table)).tocsc()
    found = {
        shown: sketch(shown.node, table, target, passing[:, shown.node].indices, schema, colouring)
        for shown in visible.shown
        if shown.children
    }
    return {shown: scene for shown, scene in found.items() if scene.items}
