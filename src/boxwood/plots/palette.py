"""Colours that people with a colour vision deficiency can tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxwood.exports.figures import ClassFigures, Figures

INK, FAINT, RULE, PAPER, REST = "#1f2933", "#5b6670", "#c4cad1", "#ffffff", "#d5d9de"
OKABE_ITO = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442"]
TOL_MUTED = [
    "#332288",
    "#88ccee",
    "#44aa99",
    "#117733",
    "#999933",
    "#ddcc77",
    "#cc6677",
    "#882255",
    "#aa4499",
    "#555555",
]
MAIN, SECOND = OKABE_ITO[:2]


def class_colours(count: int) -> list[str]:
    """Empty if there are too many classes to tell apart by colour."""
    return next((colours[:count] for colours in (OKABE_ITO, TOL_MUTED) if count <= len(colours)), [])


def tint(colour: str, strength: float) -> str:
    """Mixed with white."""
    return "#" + "".join(f"{round(255 - (255 - part) * strength):02x}" for part in bytes.fromhex(colour[1:]))


class Part(NamedTuple):
    share: float
    colour: str


class Colouring:
    """A tree's nodes by class; or, for amounts and for many classes, by how much. Of the first output."""

    def __init__(self, figures: Figures, ends: Sequence[int]) -> None:
        self.figures = figures
        self.tree = figures.tree
        self.colours = class_colours(int(self.tree.n_classes[0])) if self.tree.is_classifier else []
        amounts = self.tree.value[[0, *ends], 0, 0]
        self.lowest, self.highest = ([0, *ends][at] for at in (amounts.argmin(), amounts.argmax()))

    def colour_of_amount(self, amount: float) -> str:
        low, high = self.tree.value[[self.lowest, self.highest], 0, 0] / 2
        return amount_colour((amount / 2 - low) / (high - low) if high > low else 0.5)

    def colour(self, node: int) -> str:
        if not self.tree.is_classifier:
            return self.colour_of_amount(self.tree.value[node, 0, 0])
        return self.colours[self.tree.all_decisions[node, 0]] if self.colours else MAIN

    def shade(self, node: int) -> str:
        """Pale enough to write on, and paler where the predicted class is rarer."""
        if not isinstance(self.figures, ClassFigures):
            return tint(self.colour(node), 0.2)
        return tint(
            self.colour(node), 0.05 + 0.17 * self.figures.shares[node, 0, self.tree.all_decisions[node, 0]] ** 2
        )

    def parts(self, node: int) -> list[Part]:
        """What the node's rows are made of."""
        if not isinstance(self.figures, ClassFigures):
            return [Part(1.0, self.colour(node))]
        shares = self.figures.shares[node, 0].tolist()
        if self.colours:
            return [Part(share, colour) for share, colour in zip(shares, self.colours, strict=False) if share]
        own = shares[self.tree.all_decisions[node, 0]]
        return [Part(own, MAIN), Part(1 - own, REST)]

    def key(self) -> list[tuple[str, str]]:
        """Colours, and what they mean."""
        if isinstance(self.figures, ClassFigures):
            by_class = list(zip(self.colours, self.figures.names[0], strict=False))
            return by_class or [(MAIN, "the predicted class"), (REST, "other classes")]
        ends = {self.lowest: "lowest", self.highest: "highest"} if self.lowest != self.highest else {}
        return [(self.colour(node), f"{self.figures.outcome(node)} ({word})") for node, word in ends.items()]


def amount_colour(strength: float) -> str:
    """From blue at 0 through grey to orange at 1."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in (MAIN, "#a9b2b9", "#d55e00")])
    return "#" + "".join(f"{round(np.interp(strength, [0, 0.5, 1], channel)):02x}" for channel in stops.T)
