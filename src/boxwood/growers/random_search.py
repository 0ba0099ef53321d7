"""Random-tree search: of many trees with random splits, the one that fits the training rows best."""

import threading
from typing import NamedTuple

import numpy as np

from boxwood.growers.exact.cart import CartLearner
from boxwood.runtime.arrays import Flags, Ints
from boxwood.runtime.progress import progress_watcher, unwatched
from boxwood.runtime.threads import run_tasks
from boxwood.tree.risk import node_risk
from boxwood.tree.structure import Tree


class _Candidate(NamedTuple):
    error: float  # on the training rows, as a share of the root's
    number: int  # its seed's place
    tree: Tree


class RandomSearch:
    """A `Learner`. `cart` is reusable, and draws one column and one cut at each node."""

    def __init__(self, cart: CartLearner, seeds: Ints) -> None:
        self.cart = cart
        self.seeds = seeds

    def grow(self, chosen: Flags | None, threads: int) -> Tree:
        best: _Candidate | None = None
        lock = threading.Lock()
        watcher = progress_watcher()

        def try_one(worker: int, number: int) -> None:
            nonlocal best
            with unwatched():
                tree = self.cart.grow(chosen, 1, int(self.seeds[number]))
            risk = node_risk(tree)
            # Rounded, so that equal errors tie and the earlier tree wins.
            error = float(np.float32(risk[tree.n_children == 0].sum() / (risk[0] or 1.0)))
            with lock:
                if best is None or (error, number) < (best.error, best.number):
                    best = _Candidate(error=error, number=number, tree=tree)
            if watcher and worker == 0:
                watcher((number + 1) / len(self.seeds))

        run_tasks(try_one, range(len(self.seeds)), threads)
        assert best is not None
        return best.tree
