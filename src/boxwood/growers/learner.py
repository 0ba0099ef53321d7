"""What estimators and pruning ask of any algorithm that grows a tree."""

from typing import Protocol

from boxwood.runtime.arrays import Flags
from boxwood.tree.structure import Tree


class Learner(Protocol):
    """Bound to one sample, so that sorting and binning are done once however many trees it grows."""

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        """A tree from the chosen rows, or from all."""
