"""From the traced network to the graph of one precision."""

from collections.abc import Callable

import onnx_ir as ir

from unabridged_export.graphs import bf16, first_token, fp16, xlnet_attention
from unabridged_export.graphs.editor import Editor
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Graph, Precision


def build(
    traced: ir.Model, precision: Precision, edit: Callable[[Editor], None] | None = None
) -> ir.Model:
    """For int8, the fp32 graph that `int8.quantise` starts from.

    `edit` sees the same nodes whatever the precision.
    """
    editor = Editor(traced)
    first_token.prune_last_layer(editor)
    if edit:
        editor = Editor(editor.finish())
        edit(editor)
        editor = Editor(editor.finish())
    if precision == "bf16":
        xlnet_attention.for_openvino(editor, num_blocks=4)
        bf16.spell_attention(editor)
        bf16.spare_logits(editor)
        bf16.halve_weights(editor)
        bf16.halve_memory(editor)
    elif precision == "fp16":  # a GPU wants few large kernels, and has no small cache to fit
        xlnet_attention.for_onnxruntime(editor, num_blocks=1, heads_at_once=64, multiple=8)
        fp16.halve(editor)
    else:
        xlnet_attention.for_onnxruntime(editor, num_blocks=4, heads_at_once=4)
    return editor.finish()


def save(model: ir.Model, bundle: Bundle, graph: Graph) -> None:
    ir.save(model, bundle.graph(graph), external_data=f"{graph}.weights")
