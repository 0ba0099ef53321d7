"""`export_graphviz`: a tree in the DOT language."""

import textwrap
from collections.abc import Sequence
from typing import Any

from boxwood.estimators.base import fitted_tree
from boxwood.exports.figures import figures_of, named_schema
from boxwood.exports.wording import target_of
from boxwood.plots.palette import FAINT, PAPER, RULE, Colouring
from boxwood.plots.visible_tree import VisibleTree

LINE_LENGTH, THICKEST = 32, 9
MOST_LISTED = 200  # Graphviz refuses a string of over 16,384 characters


def export_graphviz(
    model: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = None,
) -> str:
    """The options are those of `export_text`. Graphviz is needed only to draw the result."""
    tree = fitted_tree(model)
    schema = named_schema(model, feature_names)
    figures = figures_of(model, class_names)
    visible = VisibleTree(tree, schema, max_depth=max_depth, most_listed=MOST_LISTED)
    colouring = Colouring(figures, [end.node for end in visible.ends])
    title = f"{target_of(schema) or 'All rows'}: {figures.overview()}"
    lines = [
        f'graph [label={_label(title, *visible.notes, width=100)}, labelloc=t, fontname="Helvetica"];',
        f'node [shape=box, style="rounded,filled", fontname="Helvetica", color="{FAINT}"];',
        f'edge [fontname="Helvetica", color="{RULE}", arrowhead=none];',
    ]
    for shown in visible.shown:
        node = shown.node
        if shown.children:
            label = _label(shown.question, figures.rows(node), figures.test(node))
            fill = PAPER
        else:
            label = _label(figures.outcome(node), figures.evidence(node), "split further" * bool(tree.n_children[node]))
            fill = colouring.shade(node)
        lines.append(f'{node} [label={label}, fillcolor="{fill}"];')
        for child in shown.children:
            thickness = 1 + THICKEST * tree.sample_weight[child.node] / tree.sample_weight[0]
            lines.append(f"{node} -> {child.node} [label={_label(child.answer)}, penwidth={thickness:.1f}];")
    return "digraph tree {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _label(*texts: str, width: int = LINE_LENGTH) -> str:
    """Graphviz reads backslash codes, and HTML's entities, even in a plain string."""
    lines = [
        line for text in texts for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    ]
    return '"' + "\\n".join(line.translate({92: "\\\\", 34: '\\"', 38: "&amp;"}) for line in lines) + '"'
