"""ModernBERT behind a bundle's inputs and outputs."""

from collections.abc import Mapping

from torch import Tensor, nn

from unabridged_export.checkpoint import Checkpoint
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.modernbert import ModernBert
from unabridged_model.networks.modernbert_head import ModernBertHead
from unabridged_model.networks.xlnet import Past
from unabridged_model.runtime.batch import MEMORY, NEXT_MEMORY


class ModernBertGraph(nn.Module):
    def __init__(self, checkpoint: Checkpoint, manifest: Manifest) -> None:
        super().__init__()
        self.network = ModernBert(checkpoint.model.base_model, manifest.window, manifest.memory)
        self.head = ModernBertHead(checkpoint.model)
        self.num_layers = manifest.memory_layers

    def forward(self, inputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        past = None
        if self.num_layers:
            layers = [inputs[MEMORY.format(number)] for number in range(self.num_layers)]
            past = Past(layers, inputs["memory_mask"], inputs["keep"])
        mask = inputs["attention_mask"]
        hidden, memory = self.network(inputs["input_ids"], mask, inputs["document_mask"], past)
        heads: dict[str, Tensor] = self.head(hidden, mask)
        return heads | {NEXT_MEMORY.format(number): layer for number, layer in enumerate(memory)}
