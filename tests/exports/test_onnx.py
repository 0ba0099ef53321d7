"""ONNX models give the same answers on older runtimes."""

import polars as pl
import pytest
from engines import assert_agrees, in_onnx
from onnx.helper import get_attribute_value
from sklearn.datasets import load_iris

import boxwood as bw


@pytest.mark.parametrize("seed", range(8))
def test_no_root_has_two_branches_of_one_number(seed):
    """ONNX Runtime 1.21 to 1.23 would take such a root for a leaf."""
    X, y = load_iris(return_X_y=True)
    model = bw.RandomForestClassifier(10, random_state=seed).fit(X, y)
    [ensemble] = [node for node in bw.export_onnx(model).graph.node if node.op_type == "TreeEnsemble"]
    found = {attribute.name: get_attribute_value(attribute) for attribute in ensemble.attribute}
    for root in found["tree_roots"]:
        assert found["nodes_truenodeids"][root] != found["nodes_falsenodeids"][root]
    assert_agrees(model, pl.DataFrame(X, schema=["x0", "x1", "x2", "x3"]), in_onnx)
