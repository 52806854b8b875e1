"""The source model behind the runner's interface, to compare graphs with."""

from collections.abc import Sequence
from typing import Any

import torch

from unabridged_export.checkpoint import Checkpoint
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output, Pass


class ReferenceRunner:
    """Runs transformers, one unpadded pass at a time.

    Its memory is transformers' own, hidden states cut by `mem_len` and `reuse_len`, so it must be
    fed back to this runner and to no other.
    """

    batch_tokens = 0

    def __init__(self, checkpoint: Checkpoint, layout: Layout) -> None:
        self._checkpoint = checkpoint
        self._layout = layout

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [self._run(each) for each in passes]

    @torch.inference_mode()
    def _run(self, window: Pass) -> Output:
        model = self._checkpoint.model
        inputs: dict[str, Any] = {"input_ids": torch.tensor(window.ids)[None]}
        if self._checkpoint.takes_segments:
            inputs["token_type_ids"] = torch.tensor(window.segments)[None]
        if self._checkpoint.is_xlnet:
            transformer: Any = model.base_model
            transformer.mem_len = self._layout.manifest.memory
            transformer.reuse_len = self._layout.step
            inputs["mems"] = [torch.from_numpy(layer)[:, None] for layer in window.memory] or None
            inputs["use_mems"] = len(window.keep) > 0
        if self._checkpoint.head == "beam":
            inputs["p_mask"] = torch.ones(1, len(window.ids))
            inputs["p_mask"][0, window.document] = inputs["p_mask"][0, -1] = 0
        outputs = model(**inputs, return_dict=True)
        if self._layout.manifest.task == "tag":
            outputs = {"token_logits": outputs.logits, "mems": outputs.get("mems")}
        return Output(
            # The beam head's "log_probs" are plain probabilities.
            heads={
                name.replace("log_probs", "probs"): _array(output[0])
                for name, output in outputs.items()
                if name.endswith(("logits", "probs", "index"))
            },
            memory=tuple(_array(layer[:, 0]) for layer in outputs.get("mems") or ()),
        )


def _array(tensor: torch.Tensor) -> Any:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
