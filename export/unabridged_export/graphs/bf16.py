"""The graph for OpenVINO. It stays typed as fp32: the engine lowers what is safe to lower."""

import ml_dtypes
import numpy as np
import onnx_ir as ir

from unabridged_export.graphs.editor import Editor, constant
from unabridged_model.networks.relative_attention import MASKED
from unabridged_model.runtime.batch import MEMORY, NEXT_MEMORY

_MOST_TAGS = 32  # each is one more sweep over the window's states


def halve_weights(op: Editor) -> None:
    """Store matrices as the engine will hold them, so that it loads half and converts nothing."""
    for node in op.nodes("MatMul"):
        if (weight := constant(node.inputs[1])) is not None and weight.ndim == 2:
            node.replace_input_with(1, op.Cast(weight.astype(ml_dtypes.bfloat16), to=op.FLOAT))
    for node in op.nodes("Gather"):
        table = constant(node.inputs[0])
        if table is not None and table.ndim == 2 and table.dtype.kind == "f" and table.size > 1e6:
            rows = op.Gather(table.astype(ml_dtypes.bfloat16), node.inputs[1], axis=0)
            op.replace(node.outputs[0], op.Cast(rows, to=op.FLOAT))


def halve_memory(op: Editor) -> None:
    """Memory comes and goes as bf16, which is what the layers make of it anyway."""
    for layer in op.graph.inputs:
        if str(layer.name).startswith(MEMORY.format("")):
            uses = list(layer.uses())
            layer.type = ir.TensorType(ir.DataType.BFLOAT16)  # the traced graph shares the old one
            for node, place in uses:
                if node.op_type != "Shape":
                    node.replace_input_with(place, op.Cast(layer, to=op.FLOAT))
    for place, layer in enumerate(op.graph.outputs):
        if str(layer.name).startswith(NEXT_MEMORY.format("")):
            op.cast_output(place, ir.DataType.BFLOAT16)


def spare_logits(op: Editor) -> None:
    """Spell out the product that makes the logits, so that the engine leaves it in fp32.

    In bf16 a logit near 8 is a multiple of 1/16, which would cost more than all the layers do.
    """
    for node in op.nodes("MatMul"):
        weight = constant(node.inputs[1])
        is_tags = any(each.outputs[0].name == "token_logits" for each in node.successors())
        most = _MOST_TAGS if is_tags else 2
        if weight is not None and weight.ndim == 2 and weight.shape[1] <= most:
            sums = [op.ReduceSum(op.Mul(node.inputs[0], row), [-1]) for row in weight.T.copy()]
            op.replace(node.outputs[0], op.join(sums, axis=-1))


def spell_attention(op: Editor) -> None:
    """Plain products around a softmax. The engine's own reading adds passes to look for NaN."""
    for node in op.nodes("Attention"):
        query, key, value, *rest = node.inputs
        mask, scale = rest[0] if rest else None, node.attributes.get_float("scale")
        if mask is None or scale is None or node.attributes.get_int("is_causal"):
            continue
        if mask.dtype == ir.DataType.BOOL:
            mask = op.Where(mask, np.float32(0), np.float32(MASKED))
        scores = op.Mul(op.MatMul(query, op.Transpose(key, perm=[0, 1, 3, 2])), np.float32(scale))
        op.replace(node.outputs[0], op.MatMul(op.Softmax(op.Add(scores, mask), axis=3), value))
