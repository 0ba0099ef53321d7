"""`export_text`: a tree as an indented outline."""

from collections.abc import Sequence

from boxwood.estimators.base import TreeModel, fitted_tree
from boxwood.exports.figures import figures_of, named_schema
from boxwood.exports.wording import describe, target_of
from boxwood.tree.conditions import Branch, branches
from boxwood.tree.structure import STAY, Kind, Tree


def export_text(
    model: TreeModel,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = None,
    node_ids: bool = False,
) -> str:
    """The tree in plain words, with each leaf's prediction and its true counts from training.

    `feature_names` and `class_names` replace the model's own. Below `max_depth`, branches are summed up.
    `node_ids` shows the numbers that `collapse` and `force_split` take; the root's is 0.
    """
    tree = fitted_tree(model)
    schema = named_schema(model, feature_names)
    figures = figures_of(model, class_names)
    subject = target_of(schema) or "All rows"
    unsaid: set[str] = set()

    def tested(node: int) -> str:
        return f" [{figures.test(node)}]" if len(tree.tests.node) else ""

    def below(node: int, indent: str) -> list[tuple[Branch, str, str, bool]]:
        found, (say_missing, notes) = branches(tree, node), about_missing(tree, node)
        unsaid.update(notes)
        return [
            (branch, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  "), say_missing)
            for branch in reversed(found)
            for is_last in [branch is found[-1]]
        ]

    lines = [f"{subject}: {figures.overview()}{tested(0)}" if tree.n_children[0] else f"{subject} {figures.verdict(0)}"]
    pending = below(0, "") if tree.n_children[0] else []
    while pending:
        branch, lead, indent, say_missing = pending.pop()
        node = branch.child
        condition = f"[{branch.child}] " * node_ids + describe(branch, schema, say_missing)
        if not tree.n_children[node]:
            lines.append(f"{lead}{condition} {figures.verdict(node)}")
        elif max_depth is not None and tree.depth[node] >= max_depth:
            lines.append(f"{lead}{condition} … {figures.verdict(node)}, split further")
        else:
            lines.append(f"{lead}{condition} ({figures.rows(node)}){tested(node)}")
            pending += below(node, indent)
    return "\n".join(lines + [""] * bool(unsaid) + sorted(unsaid, reverse=True)) + "\n"


def about_missing(tree: Tree, node: int) -> tuple[bool, list[str]]:
    """Whether the branch that takes missing values should say so, and notes for what no branch says."""
    taker = int(tree.missing_child[node])
    is_category = bool(tree.kind[node] == Kind.CATEGORY)
    if tree.blends_missing:
        notes = ["A missing or unseen value goes down every branch, in proportion to their rows."]
        return False, notes + [
            "A known category that no branch names gets the prediction of the node that asks."
        ] * is_category
    if taker == STAY:
        return True, ["A missing value or new category that no branch names gets the prediction of the node that asks."]
    rows = tree.n_node_samples[tree.first_child[node] :][: tree.n_children[node]].tolist()
    # Where training had no missing values, saying so at every node would bury the tree.
    is_evident = rows[taker] == max(rows) and rows.count(rows[taker]) == 1 and not tree.saw_missing[node]
    notes = ["Where no branch says otherwise, a missing value follows the branch with more rows."] * is_evident
    return not is_evident, notes + ["A category that no branch names goes the way of a missing value."] * is_category
