"""A classifier that reads its first token alone needs no other from its last layer."""

import onnx_ir as ir

from unabridged_export.graphs.editor import Editor, constant, inputs_of

_ELEMENTWISE = ("Add", "Div", "Erf", "Gelu", "Mul", "Relu", "Tanh")


def prune_last_layer(op: Editor) -> None:
    for node in op.nodes("Gather"):
        states, index = node.inputs[0], constant(node.inputs[1])
        if states is None or index is None or node.attributes.get_int("axis") != 1:
            continue
        if index.ndim == 0 and index == 0 and _rank(states) == 3:
            node.replace_input_with(0, _first(op, states, 1))


def _first(op: Editor, value: ir.Value, axis: int) -> ir.Value:
    """The first token of `value`, computed from first tokens for as far back as that is exact."""
    node = value.producer()
    sliced = op.Slice(value, [0], [1], [axis])
    if node is None or _is_keys_and_values(value):
        return sliced
    source, *rest = node.inputs
    assert source is not None
    inputs: list[ir.Value | None]
    attributes = {name: attribute.value for name, attribute in node.attributes.items()}
    has_weights = all(constant(each) is not None for each in rest)

    if node.op_type in _ELEMENTWISE:
        # A bias has one axis at most. Anything else must line up with the result.
        if any(1 < _rank(each) != _rank(value) for each in node.inputs):
            return sliced
        inputs = [each if _rank(each) <= 1 else _first(op, each, axis) for each in inputs_of(node)]
    elif node.op_type in ("MatMul", "LayerNormalization") and has_weights and _rank(value) == 3:
        inputs = [_first(op, source, axis), *rest]
    elif node.op_type == "Transpose":
        inputs = [_first(op, source, attributes["perm"][axis])]
    elif node.op_type == "Reshape" and axis == 1 and (tail := _split_or_merged(source, value)):
        return op.Reshape(_first(op, source, 1), [0, 0, *tail])
    elif node.op_type == "Attention" and axis == 2 and len(rest) == 3 and rest[2] is not None:
        mask = op.Slice(rest[2], [0], [1], [2])
        mask.type = rest[2].type
        inputs = [_first(op, source, 2), *rest[:2], mask]
    else:
        return sliced
    return op.add(node.op_type, *inputs, **attributes)[0]


def _is_keys_and_values(value: ir.Value) -> bool:
    """Whether it is a layer's input, which feeds keys and values too and so is needed whole."""
    return sum(node.op_type == "MatMul" for node in value.consumers()) > 1


def _split_or_merged(source: ir.Value, value: ir.Value) -> list[int]:
    """The axes after batch and length, if a reshape changes only those."""
    if source.shape is None or value.shape is None or source.shape[:2] != value.shape[:2]:
        return []
    tail = [size for size in value.shape[2:] if isinstance(size, int)]
    return tail if len(tail) == len(value.shape) - 2 else []


def _rank(value: ir.Value | None) -> int:
    return 99 if value is None or value.shape is None else len(value.shape)
