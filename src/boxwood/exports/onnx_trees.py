"""The part of an ONNX graph that gives each row its trees' mean value."""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.numpy_helper import from_array

from boxwood.exports.deployable import Deployable, blend_shares
from boxwood.exports.onnx_graph import ML, Graph
from boxwood.tree.predicates import tests_at
from boxwood.tree.structure import STAY, Kind, Tree

# ONNX Runtime 1.21 to 1.23 takes a root for a leaf if its two branches have the same number, though one numbers a leaf
# and the other a node. A root's child is the next node, and with two leaves to spare every leaf's number is past that.
UNUSED_LEAVES = 2


def averaged(graph: Graph, model: Deployable) -> str:
    """The ensemble only finds where rows end in each tree. Values are looked up from that."""
    ensemble = _Ensemble(graph)
    by_tree = [model.values(tree)[ensemble.add(tree)] for tree in model.trees]
    values = np.concatenate([np.zeros((UNUSED_LEAVES, by_tree[0].shape[1])), *by_tree])
    ends = graph.apply("Cast", ensemble.finish(), to=TensorProto.INT64)
    return graph.apply(
        "ReduceMean", graph.apply("Gather", graph.constant(values), ends), graph.constant([1], np.int64), keepdims=0
    )


class _Ensemble:
    """The arguments of TreeEnsemble, whose nodes are all binary thresholds."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.features: dict[str, int] = {}
        self.nodes: defaultdict[str, list[Any]] = defaultdict(list)
        self.roots: list[int] = []
        self.leaf_trees = [0] * UNUSED_LEAVES

    def add(self, tree: Tree) -> list[int]:
        """Returns the tree's node for each leaf that was added."""
        self.roots.append(len(self.nodes["splits"]))
        ends: list[int] = []
        # What is still to be written: a tensor of places, the first place, the nodes from there on, and their owner.
        pending = [("", 0, [0], -1) if tree.n_children[0] else (self.graph.any_column(), 0, [0, 0], 0)]
        for tensor, first, targets, owner in pending:  # it grows as it goes, in the order of the nodes' numbers
            self._write(tree, tensor, first, targets, owner, pending, ends)
        return ends

    def _write(
        self, tree: Tree, tensor: str, first: int, targets: list[int], owner: int, pending: list[Any], ends: list[int]
    ) -> None:
        split = first + len(targets) // 2 - 0.5
        missing_left = False
        if len(targets) == 1:
            [owner], first = targets, 0
            if tree.kind[owner] in (Kind.THRESHOLD, Kind.FORMULA) and tree.missing_child[owner] != STAY:
                subject = tests_at(tree, owner)[0][1].subject
                tensor = self.graph.operand(subject)
                targets = [int(tree.first_child[owner]) + side for side in (0, 1)]
                split = tree.threshold[owner]
                missing_left = tree.missing_child[owner] == 0
            else:
                tensor, targets = self.graph.branch(tree, owner)
                split = len(targets) // 2 - 0.5
        entry = {
            "featureids": self.features.setdefault(tensor, len(self.features)),
            "splits": split,
            "missing_value_tracks_true": int(missing_left),
        }
        half = len(targets) // 2
        for name, start, some in ("true", first, targets[:half]), ("false", first + half, targets[half:]):
            is_end = len(some) == 1 and (some[0] == owner or not tree.n_children[some[0]])
            entry |= {
                f"{name}leafs": int(is_end),
                f"{name}nodeids": len(self.leaf_trees) if is_end else self.roots[-1] + len(pending),
            }
            if is_end:
                ends.append(some[0])
                self.leaf_trees.append(len(self.roots) - 1)
            else:
                pending.append((tensor, start, some, owner))
        for name, value in entry.items():
            self.nodes[name].append(value)

    def finish(self) -> str:
        attributes: dict[str, Any] = {f"nodes_{name}": values for name, values in self.nodes.items()}
        attributes["nodes_splits"] = from_array(np.array(self.nodes["splits"], np.float64))
        return self.graph.apply(
            "TreeEnsemble",
            self.graph.apply("Concat", *self.features, axis=1),
            domain=ML,
            n_targets=len(self.roots),
            tree_roots=self.roots,
            nodes_modes=from_array(np.zeros(len(self.nodes["splits"]), np.uint8)),
            leaf_targetids=self.leaf_trees,
            leaf_weights=from_array(np.arange(len(self.leaf_trees), dtype=np.float64)),
            **attributes,
        )


def blended(graph: Graph, model: Deployable, tree: Tree) -> str:
    """Each node gets the part of the row that reaches its parent, times 0, 1 or its share."""
    shares = blend_shares(tree)
    values = model.values(tree)
    is_missing = graph.apply("Cast", graph.apply("IsNaN", graph.any_column()), to=TensorProto.INT64)
    parts = {0: graph.apply("Gather", graph.constant([1, 1]), is_missing)}
    ends = []
    for node in range(tree.node_count):
        if not tree.n_children[node]:
            ends.append((node, parts[node]))
            continue
        tensor, targets = graph.branch(tree, node)
        place = graph.apply("Cast", tensor, to=TensorProto.INT64)
        for at, child in enumerate(targets):
            factors = [other == at for other in range(len(targets))] + [shares[child] * (child != node)]
            part = graph.apply("Mul", parts[node], graph.apply("Gather", graph.constant(factors), place))
            if child == node:
                ends.append((node, part))
            else:
                parts[child] = part
    nodes, tensors = zip(*ends, strict=True)
    return graph.apply("MatMul", graph.apply("Concat", *tensors, axis=1), graph.constant(values[list(nodes)]))
