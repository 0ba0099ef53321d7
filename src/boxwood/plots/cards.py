"""The boxes of a tree's picture: a card for each node, and a tag for the words on each edge."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from boxwood.errors import counted
from boxwood.exports.figures import Figures
from boxwood.plots.palette import FAINT, INK, PAPER, RULE, Colouring, Part
from boxwood.plots.scene import Bars, Font, Pie, Scene, column, framed, row, words
from boxwood.plots.visible_tree import Shown, VisibleTree

HEADING, BODY, SMALL = Font(12, INK, True), Font(11), Font(9.5, FAINT)
TEXT_WIDTH, FORMULA_WIDTH, BAR_WIDTH, BAR_HEIGHT = 118.0, 190.0, 76.0, 7.0
LARGEST_RADIUS, SMALLEST_RADIUS = 17.0, 3.0


class Build(NamedTuple):
    """Parts side by side make a card low and wide; one above another, tall and narrow."""

    runs_down: bool
    has_low_questions: bool
    has_low_ends: bool


@dataclass(frozen=True)
class Cards:
    visible: VisibleTree
    figures: Figures
    colouring: Colouring
    sketches: Mapping[Shown, Scene]
    path: Collection[int]  # the nodes to highlight
    node_ids: bool

    def weight(self, shown: Shown) -> float:
        return float(self.figures.tree.sample_weight[shown.nodes].sum())

    def tag(self, shown: Shown, build: Build) -> Scene:
        is_marked = shown.node in self.path
        text = words(
            shown.answer, BODY._replace(is_bold=is_marked), TEXT_WIDTH * (1 + 0.6 * build.has_low_questions), 5
        )
        return framed(text, 4, 1, PAPER, INK if is_marked else RULE, 0.6) if shown.depth else Scene()

    def card(self, shown: Shown, build: Build) -> Scene:
        fill = PAPER
        edge = FAINT
        if shown.children:
            inside = self._question(shown, build.has_low_questions)
        elif len(shown.nodes) > 1:
            inside = self._branches(shown)
        else:
            inside = self._end(shown, build.has_low_ends)
            fill = self.colouring.shade(shown.node)
            edge = self.colouring.colour(shown.node)
        is_folded = not shown.children and self.visible.leaves_below[shown.nodes].sum() > 1
        return framed(inside, 6, 4, fill, *((INK, 2.4) if shown.node in self.path else (edge, 0.9)), is_folded)

    def _number(self, shown: Shown) -> str:
        return f"[{shown.node}] " * self.node_ids

    def _question(self, shown: Shown, is_low: bool) -> Scene:
        node = shown.node
        tree = self.figures.tree
        width, most_lines = (1.4 * TEXT_WIDTH, 5) if tree.feature[node] >= 0 else (FORMULA_WIDTH * (1 + is_low / 2), 8)
        heading = words(shown.question, HEADING, width, most_lines)
        test = self.figures.test(node).rpartition(", ")[2]
        facts = [words(self._number(shown) + self.figures.rows(node), SMALL), words(test, SMALL)]
        overall = _bar(self.colouring.parts(node)) if tree.is_classifier else words(self.figures.outcome(node), BODY)
        if not is_low:
            return column([heading, self.sketches.get(shown, overall), row(facts, 6)], 2)
        if shown in self.sketches:
            return row([column([heading, *facts], 0), self.sketches[shown]], 8)
        return column([heading, row([overall, *facts], 6)], 1)

    def _end(self, shown: Shown, is_low: bool) -> Scene:
        node = shown.node
        below = int(self.visible.leaves_below[shown.node])
        rate, _, count = self.figures.evidence(node).rpartition(": ")
        heading = row([words(self.figures.outcome(node), HEADING, TEXT_WIDTH, 3), words(rate and f"({rate})", BODY)], 4)
        share = self.weight(shown) / max(map(self.weight, self.visible.ends))
        radius = max(LARGEST_RADIUS * share**0.5, SMALLEST_RADIUS)
        pie = Scene(2 * radius, 2 * radius).add(Pie(radius, self.colouring.parts(node)))
        lines = [heading, words(self._number(shown) + count, SMALL, TEXT_WIDTH * (1 + is_low))]
        lines += [words(f"{below:,} leaves below", SMALL)] * (below > 1)
        return row([pie, column(lines, 0, 0)], 6) if is_low else column([column(lines, 0), pie], 2)

    def _branches(self, shown: Shown) -> Scene:
        rows = counted(int(self.figures.tree.n_node_samples[shown.nodes].sum()), "row")
        return column([words(f"{len(shown.nodes):,} more branches", BODY), words(rows, SMALL)], 0)


def _bar(parts: list[Part]) -> Scene:
    widths = np.array([part.share for part in parts]) * BAR_WIDTH
    boxes = [(end - width, 0.0, width, BAR_HEIGHT) for width, end in zip(widths, widths.cumsum(), strict=True)]
    return Scene(BAR_WIDTH, BAR_HEIGHT).add(Bars(boxes, [part.colour for part in parts]))
