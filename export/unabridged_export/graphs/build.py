"""From the traced network to the graph of one precision."""

import onnx_ir as ir

from unabridged_export.graphs import bf16, encoder_attention, first_token, xlnet_attention
from unabridged_export.graphs.editor import Editor
from unabridged_model.reading.manifest import Precision


def build(traced: ir.Model, precision: Precision) -> ir.Model:
    editor = Editor(traced)
    first_token.prune_last_layer(editor)
    if precision == "fp32":
        xlnet_attention.for_onnxruntime(editor, 4, 4)
    else:
        xlnet_attention.for_openvino(editor, 4)
        encoder_attention.for_openvino(editor)
        bf16.spare_logits(editor)
        bf16.halve_weights(editor)
        bf16.halve_memory(editor)
    return editor.finish()
