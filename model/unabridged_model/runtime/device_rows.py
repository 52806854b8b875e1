"""Joins several documents' memories into a batch, and parts them again, on the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto, helper

from unabridged_model.runtime.onnx_runner import onnxruntime, open_session

MAX_ROWS = 16

_ROWS = [f"row.{number}" for number in range(MAX_ROWS)]


class DeviceRows:
    """Each graph has a place for every row, and a smaller batch leaves the last ones empty."""

    def __init__(self, dtype: DTypeLike, device: str, provider: tuple[str, dict[str, str]]) -> None:
        self._dtype, self._device = dtype, device
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        batch, *rows = (
            helper.make_tensor_value_info(x, kind, [None] * 3) for x in ("batch", *_ROWS)
        )
        sizes = helper.make_tensor_value_info("sizes", TensorProto.INT64, [MAX_ROWS])

        def session(node: Any, inputs: list[Any], outputs: list[Any]) -> Any:
            graph = helper.make_graph([node], node.op_type, inputs, outputs)
            model = helper.make_model_gen_version(
                graph, opset_imports=[helper.make_opsetid("", 13)]
            )
            return open_session(model.SerializeToString(), 1, [provider])

        self._join = session(helper.make_node("Concat", _ROWS, ["batch"], axis=0), rows, [batch])
        self._part = session(
            helper.make_node("Split", ["batch", "sizes"], _ROWS), [batch, sizes], rows
        )

    def join(self, rows: Sequence[Any]) -> Any:
        """Values of one shape, [1, tokens, width], as [rows, tokens, width]."""
        binding, empty = self._join.io_binding(), np.empty((0, *rows[0].shape()[1:]), self._dtype)
        unused = onnxruntime.OrtValue.ortvalue_from_numpy(empty)
        for number, name in enumerate(_ROWS):
            binding.bind_ortvalue_input(name, rows[number] if number < len(rows) else unused)
        binding.bind_output("batch", self._device)
        self._join.run_with_iobinding(binding)
        return binding.get_outputs()[0]

    def part(self, batch: Any) -> list[Any]:
        binding, count = self._part.io_binding(), batch.shape()[0]
        binding.bind_ortvalue_input("batch", batch)
        binding.bind_cpu_input("sizes", (np.arange(MAX_ROWS) < count).astype(np.int64))
        for name in _ROWS:
            binding.bind_output(name, self._device)
        self._part.run_with_iobinding(binding)
        return list(binding.get_outputs()[:count])
