"""`export_onnx`: a tree or forest as an ONNX model that compares doubles."""

from typing import Any

import numpy as np

from boxwood.errors import BoxwoodError
from boxwood.exports.deployable import TIE_SCALE, deployable

OPSET, ML_OPSET, IR_VERSION = 21, 5, 10
MOST_BYTES = 1_800_000_000  # a protocol buffer holds 2 GiB
BYTES_PER_NODE = 40


def export_onnx(model: Any) -> Any:
    """A `ModelProto` with the outputs `prediction` and, for a classifier, `probabilities`.

    A model of a plain array has one input, `X`, of doubles. Any other has an input of shape (rows, 1) per
    column: text for categories that are text, and otherwise doubles, with dates and months as microseconds
    since 1970, times and durations as seconds, and 12% as 0.12. NaN, a code that stood for a missing value in
    training, or any text that is not a usual spelling of a category, is a missing value.
    """
    found = deployable(model, "ONNX")
    if sum(tree.node_count for tree in found.trees) * (BYTES_PER_NODE + 8 * len(found.labels)) > MOST_BYTES:
        raise BoxwoodError("This model is past the 2 GiB that an ONNX file holds. Use fewer or smaller trees.")
    try:
        from onnx import TensorProto, helper

        from boxwood.exports.onnx_graph import ML, Graph
        from boxwood.exports.onnx_trees import averaged, blended
    except ImportError:
        raise BoxwoodError("The ONNX export needs Boxwood's extra: pip install '.[onnx]'.") from None
    graph = Graph(found.schema)
    means = blended(graph, found, found.trees[0]) if found.trees[0].blends_missing else averaged(graph, found)
    kind = np.dtype(np.float64)
    if found.labels:
        labels = np.array(found.labels, object if isinstance(found.labels[0], str) else None)
        scores = graph.apply(
            "MatMul", graph.apply("Identity", means, output="probabilities"), graph.constant(found.merits * TIE_SCALE)
        )
        best = graph.apply("ArgMax", graph.apply("Round", scores), axis=1, keepdims=0)
        kind = labels.dtype
        graph.apply("Gather", graph.constant(labels, kind), best, output="prediction")
    else:
        graph.apply("Reshape", means, graph.constant([-1], np.int64), output="prediction")
    outputs = [helper.make_tensor_value_info("prediction", helper.np_dtype_to_tensor_dtype(kind), [None])]
    if found.labels:
        outputs.append(helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, [None, len(found.labels)]))
    return helper.make_model(
        helper.make_graph(graph.nodes, "boxwood", graph.inputs(), outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(ML, ML_OPSET)],
        ir_version=IR_VERSION,
        producer_name="boxwood",
    )
