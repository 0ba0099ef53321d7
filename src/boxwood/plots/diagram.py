"""Cards and edges, joined into a page in the shape of a slide."""

import numpy as np

from boxwood.plots.arranging import level_lengths, places_across
from boxwood.plots.cards import BODY, SMALL, Build, Cards
from boxwood.plots.palette import FAINT, INK, tint
from boxwood.plots.scene import Bars, Font, Line, Scene, column, row, words
from boxwood.plots.visible_tree import Shown
from boxwood.runtime.arrays import Floats

SLIDE, SMALLEST_SLIDE = 16 / 9, 560.0
GAP, BEND, THICKEST, MARGIN = 9.0, 20.0, 18.0, 16.0
MOST_STRETCH = 1.6  # of the gaps, to fill a slide
BODY_OF_SLIDE = 0.82  # the share of its height that the heading and the notes leave
DOWNWARD = [Build(True, False, False), Build(True, False, True), Build(True, True, True)]
RIGHTWARD = [Build(False, False, True)]


def page(cards: Cards, title: str, subtitle: str, notes: list[str], direction: str | None) -> Scene:
    """Of the builds that `direction` allows, the one whose text comes out largest on a slide."""
    builds = DOWNWARD * (direction != "right") + RIGHTWARD * (direction != "down")
    chosen = min((_Diagram(cards, build) for build in builds), key=lambda diagram: diagram.slide_width())
    width = max(min(chosen.slide_width(), 3 * chosen.size()[0]), SMALLEST_SLIDE)
    growth = max(1.0, width / 900) ** 0.6
    head = _heading(cards, title, subtitle, width, growth)
    foot = words(" ".join(notes), SMALL._replace(size=8 * growth), width, 8, 0)
    room = np.maximum(chosen.size(), (width, width / SLIDE - head.height - foot.height - MARGIN))
    tree = chosen.scene(room)
    whole = column([head, Scene(*room).add(tree, *(room - (tree.width, tree.height)) / 2), foot], MARGIN / 2, 0)
    return Scene(whole.width + 2 * MARGIN * SLIDE, whole.height + 2 * MARGIN).add(whole, MARGIN * SLIDE, MARGIN)


def _heading(cards: Cards, title: str, subtitle: str, width: float, growth: float) -> Scene:
    font = BODY._replace(size=BODY.size * growth)
    lines = [[words(title, Font(16 * growth, INK, True), width, 2, 0)]]
    for colour, meaning in cards.colouring.key():
        swatch = Scene(font.size, font.size).add(Bars([(0, 0, font.size, font.size)], [colour]))
        entry = row([swatch, words(meaning, font, width / 3, 1, 0)], 4)
        if row([*lines[-1], entry], 18).width > width:
            lines.append([])
        lines[-1].append(entry)
    return column([*(row(line, 18) for line in lines), words(subtitle, font._replace(colour=FAINT), width, 3, 0)], 2, 0)


class _Diagram:
    """Pairs are (across, along) until they are drawn."""

    def __init__(self, cards: Cards, build: Build) -> None:
        self.cards = cards
        self.runs_down = build.runs_down
        self.shown = cards.visible.shown
        self.boxes = {one: (cards.tag(one, build), cards.card(one, build)) for one in self.shown}
        self.extents = {
            one: [self._turned((box.width, box.height)) for box in boxes] for one, boxes in self.boxes.items()
        }
        self.breadths = {one: max(tag[0], card[0]) for one, (tag, card) in self.extents.items()}
        self.across = places_across(self.shown, self.breadths, GAP)
        self.tag_lengths, self.card_lengths = (
            level_lengths(self.shown, {one: own[part][1] for one, own in self.extents.items()}) for part in (0, 1)
        )
        # A sideways reach needs room to bend in.
        reaches = {child: abs(self.across[child] - self.across[one]) for one in self.shown for child in one.children}
        self.bends = np.clip(level_lengths(self.shown, {self.shown[0]: 0.0, **reaches}) / 9, BEND, 2.5 * BEND)
        self.bends[0] = 0

    def _turned(self, pair: tuple[float, float] | Floats) -> Floats:
        return np.array(pair if self.runs_down else pair[::-1], np.float64)

    def size(self, stretch: float = 1.0, bends: Floats | None = None) -> Floats:
        breadth = max(self.across[one] * stretch + self.breadths[one] / 2 for one in self.shown)
        length = ((self.bends if bends is None else bends) + self.tag_lengths + self.card_lengths + 4).sum()
        return self._turned((breadth, length))

    def slide_width(self) -> float:
        width, height = self.size()
        return float(max(width, height / BODY_OF_SLIDE * SLIDE))

    def scene(self, room: Floats) -> Scene:
        free = self._turned(room)
        natural = self._turned(self.size())
        stretch = min(MOST_STRETCH, free[0] / natural[0])
        bends = self.bends * min(1.5 * MOST_STRETCH, 1 + (free[1] - natural[1]) / max(self.bends.sum(), 1))
        card_starts = (bends + self.tag_lengths + self.card_lengths + 4).cumsum() - self.card_lengths
        middles = {one: place * stretch for one, place in self.across.items()}
        first = min(middles[one] - self.breadths[one] / 2 for one in self.shown)
        scene = Scene(*(self.size(stretch, bends) - self._turned((first, 0))))
        for parent in self.shown:
            thicknesses = [
                THICKEST * self.cards.weight(child) / self.cards.weight(self.shown[0]) for child in parent.children
            ]
            side = middles[parent] - first - sum(thicknesses) / 2
            for child, thickness in zip(parent.children, thicknesses, strict=True):
                start = card_starts[parent.depth] + self.extents[parent][1][1] - 1
                stop = card_starts[child.depth]
                level_end = card_starts[parent.depth] + self.card_lengths[parent.depth]
                tag_start = stop - 4 - self.tag_lengths[child.depth]
                here = side + thickness / 2
                there = middles[child] - first
                halfway = (level_end + tag_start) / 2
                bend = [(here, level_end), (here, halfway), (there, halfway), (there, tag_start), (there, stop)]
                for points in ([(here, start), (here, level_end + 0.3)], bend):
                    scene.add(Line([self._turned(point) for point in points], self._colour(child), max(thickness, 1.1)))
                side += thickness
        for one in self.shown:
            (tag, card), (tag_extent, card_extent) = self.boxes[one], self.extents[one]
            tag_start = card_starts[one.depth] - 4 - (self.tag_lengths[one.depth] + tag_extent[1]) / 2
            scene.add(tag, *self._turned((middles[one] - first - tag_extent[0] / 2, tag_start)))
            scene.add(card, *self._turned((middles[one] - first - card_extent[0] / 2, card_starts[one.depth])))
        return scene

    def _colour(self, child: Shown) -> str:
        if self.cards.path:
            return tint(INK, 0.85 if child.node in self.cards.path else 0.14)
        return tint(self.cards.colouring.colour(child.node) if len(child.nodes) == 1 else FAINT, 0.42)
