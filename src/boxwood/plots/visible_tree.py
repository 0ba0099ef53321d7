"""The part of a tree that a picture shows, with the words for its nodes and edges."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from boxwood.data.schema import Schema
from boxwood.exports.text import about_missing
from boxwood.exports.wording import describe_answer, subject_of
from boxwood.tree import walks
from boxwood.tree.conditions import branches
from boxwood.tree.structure import Tree


@dataclass(eq=False)
class Shown:
    """A node; or the least of one node's many branches, taken together."""

    nodes: list[int]
    answer: str  # on the edge that leads here
    depth: int
    question: str = ""  # what it asks, if its children are shown
    children: list["Shown"] = field(default_factory=list)

    @property
    def node(self) -> int:
        return self.nodes[0]


class VisibleTree:
    def __init__(
        self,
        tree: Tree,
        schema: Schema,
        root: int = 0,
        most_ends: int | None = None,
        max_depth: int | None = None,
        most_listed: int | None = None,
        favoured: Collection[int] = (),
    ) -> None:
        """Within `most_ends`, the `favoured` nodes are opened first, and then those with the most left to explain."""
        self.tree = tree
        self.schema = schema
        self.most_listed = most_listed
        self.shown, self.notes = [Shown([root], "", 0)], list[str]()  # parents come first
        leaves = (tree.n_children == 0).astype(np.float64)[:, None]
        walks.add_up(tree.parent, leaves)
        self.leaves_below = leaves[:, 0].astype(np.int64)
        room = (most_ends or tree.n_leaves) - 1
        left_to_explain = tree.weighted_impurity
        waiting = [(False, 0.0, 0)]
        while waiting:
            parent = self.shown[heapq.heappop(waiting)[-1]]
            wanted = int(tree.n_children[parent.node]) - 1
            must_open = parent.depth == 0 or parent.node in favoured
            if wanted < 0 or parent.depth == max_depth or (wanted > room and not (must_open and room)):
                continue
            self._open(parent, min(wanted, room) + 1, favoured)
            room -= len(parent.children) - 1
            for child in parent.children:
                if len(child.nodes) == 1:
                    heapq.heappush(waiting, (child.node not in favoured, -left_to_explain[child.node], len(self.shown)))
                self.shown.append(child)
        self.notes = sorted(set(self.notes), reverse=True)

    @property
    def ends(self) -> list[Shown]:
        return [shown for shown in self.shown if not shown.children]

    def _open(self, parent: Shown, most: int, favoured: Collection[int]) -> None:
        found, (say_missing, notes) = branches(self.tree, parent.node), about_missing(self.tree, parent.node)
        by_size = sorted(
            (branch.child for branch in found),
            key=lambda child: (child not in favoured, -self.tree.sample_weight[child]),
        )
        rest = by_size[most - 1 :] if len(found) > most else []
        parent.question = subject_of(found[0].condition, self.schema)
        parent.children = [
            Shown([branch.child], describe_answer(branch, self.schema, say_missing, self.most_listed), parent.depth + 1)
            for branch in found
            if not rest or branch.child in by_size[: most - 1]
        ]
        parent.children += [Shown(rest, "anything else", parent.depth + 1)] if rest else []
        self.notes += notes
