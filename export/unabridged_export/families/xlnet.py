"""XLNet, which was pretrained with memory, and whose template ends with its special tokens."""

from typing import Any

import torch
from torch import Tensor
from transformers import XLNetForQuestionAnswering

from unabridged_export.families.encoder import EncoderFamily, Oracle, heads_of, masks_of
from unabridged_export.graphs.xlnet import fold_attention
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.heads import TaskHead
from unabridged_model.networks.xlnet import Past
from unabridged_model.networks.xlnet_checkpoint import head_weights, load_head
from unabridged_model.runtime.passes import Output, Pass
from unabridged_model.training.language import XLNetLanguage
from unabridged_model.training.learners import Inputs, Learner, Outputs, XLNetLearner


class XLNetNetwork(XLNetLearner):
    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__(model, manifest)
        self.head: TaskHead = (
            model.vector_head
            if hasattr(model, "vector_head")
            else load_head(model.config, model.state_dict(), manifest.head)
        )

    def forward(self, inputs: Inputs, past: Past | None) -> Outputs:
        mask = inputs["attention_mask"]
        hidden, memory = self.body(
            inputs["input_ids"], mask, inputs["token_type_ids"], past, self.head.wanted(mask)
        )
        return self.head(hidden, mask, inputs["document_mask"]), memory

    def their_weights(self) -> dict[str, Tensor]:
        return super().their_weights() | head_weights(self.head)


class XLNetOracle(Oracle):
    """Its memory is transformers' own: hidden states, cut by `mem_len` and `reuse_len`."""

    def read(self, window: Pass) -> Output:
        body, more = self.model.base_model, {}
        body.mem_len, body.reuse_len = self.layout.manifest.memory, self.layout.step
        if self.layout.manifest.head == "beam":
            more["p_mask"] = torch.ones(1, len(window.ids))
            more["p_mask"][0, window.document] = more["p_mask"][0, -1] = 0
        mems = [torch.from_numpy(layer)[:, None] for layer in window.memory] or None
        outputs = self.call(window, mems=mems, use_mems=len(window.keep) > 0, **more)
        # The beam head's "log_probs" are plain probabilities.
        beams = {name.replace("log_", ""): each for name, each in outputs.items() if "top" in name}
        heads = heads_of(self.model, outputs, *masks_of(window)) | beams
        return Output(
            {name: head[0].numpy() for name, head in heads.items()},
            tuple(layer[:, 0].numpy() for layer in outputs.get("mems") or ()),
        )


class XLNetFamily(EncoderFamily):
    takes_memory = is_document_first = has_permutation_loss = True
    default_memory = 384
    language = XLNetLanguage
    oracle = XLNetOracle
    classes = {**EncoderFamily.classes, "beam": XLNetForQuestionAnswering}  # noqa: RUF012

    def network(self, model: Any, manifest: Manifest) -> Learner:
        return XLNetNetwork(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        network = XLNetNetwork(model, manifest)
        fold_attention(network.body, network.head)
        return network
