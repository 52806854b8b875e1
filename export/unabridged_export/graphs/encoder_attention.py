"""Standard attention, in the form that OpenVINO runs fastest."""

import numpy as np
import onnx_ir as ir

from unabridged_export.graphs.editor import Editor
from unabridged_model.networks.relative_attention import MASKED


def for_openvino(op: Editor) -> None:
    """Plain products around a softmax. Its own reading of the node adds passes to look for NaN."""
    for node in op.nodes("Attention"):
        query, key, value, *rest = node.inputs
        mask, scale = rest[0] if rest else None, node.attributes.get_float("scale")
        if mask is None or scale is None or node.attributes.get_int("is_causal"):
            continue
        if mask.dtype == ir.DataType.BOOL:
            mask = op.Where(mask, np.float32(0), np.float32(MASKED))
        scores = op.Mul(op.MatMul(query, op.Transpose(key, perm=[0, 1, 3, 2])), np.float32(scale))
        op.replace(node.outputs[0], op.MatMul(op.Softmax(op.Add(scores, mask), axis=3), value))
