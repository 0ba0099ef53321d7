"""Placing a tree's boxes so that none overlap, whichever way the tree runs.

"Along" is from the root toward the leaves, and "across" is from one sibling to the next.
"""

from collections.abc import Mapping

import numpy as np

from boxwood.plots.visible_tree import Shown
from boxwood.runtime.arrays import Floats


def places_across(shown: list[Shown], breadth: Mapping[Shown, float], gap: float) -> dict[Shown, float]:
    """Each box's middle. Subtrees are pushed together until they touch at some level (Reingold and Tilford)."""
    contours: dict[Shown, Floats] = {}  # per level, a subtree's two edges, measured from its root's middle
    offsets: dict[Shown, float] = {}
    for parent in reversed(shown):
        joined = np.empty((0, 2))
        for child in parent.children:
            own = contours.pop(child)
            shared = min(len(joined), len(own))
            offsets[child] = float(np.max(joined[:shared, 1] - own[:shared, 0]) + gap) if shared else 0.0
            own = own + offsets[child]
            own[:shared, 0] = joined[:shared, 0]
            joined = np.concatenate((own, joined[len(own) :]))
        middle = offsets[parent.children[-1]] / 2 if parent.children else 0.0
        for child in parent.children:
            offsets[child] -= middle
        contours[parent] = np.vstack(([-breadth[parent] / 2, breadth[parent] / 2], joined - middle))
    places = {shown[0]: -float(contours[shown[0]][:, 0].min())}
    for parent in shown:
        places |= {child: places[parent] + offsets[child] for child in parent.children}
    return places


def level_lengths(shown: list[Shown], length: Mapping[Shown, float]) -> Floats:
    longest = np.zeros(max(one.depth for one in shown) + 1)
    for one in shown:
        longest[one.depth] = max(longest[one.depth], length[one])
    return longest
