"""A transformers model as the network that training runs: the one that export traces."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers.pytorch_utils import Conv1D

from unabridged_client.errors import ModelError
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.networks.xlnet import XLNet
from unabridged_model.networks.xlnet_checkpoint import load_xlnet, xlnet_weights
from unabridged_model.training.recipe import Recipe

USUAL_SIZE = 0.05  # of a pretrained embedding's entries, which learning rates are chosen for

Inputs = Mapping[str, Tensor]  # as a bundle's graph takes them, less the memory itself
Heads = dict[str, Tensor]
Outputs = tuple[Heads, Sequence[Tensor]]  # and the next memory


class Learner(nn.Module, ABC):
    body: nn.Module  # the embeddings and layers; all else is head
    # Its lists of layers, lowest first, unless there is one and it is named `layer` or `layers`.
    stacks: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def trained(self) -> Any:
        """The transformers model, with the weights as they are now."""

    def freeze(self, recipe: Recipe) -> None:
        """No gradient is computed below the lowest layer that learns."""
        if not (recipe.head_only or recipe.lora) and recipe.freeze is None:
            return
        for name, weight in self.body.named_parameters():
            weight.requires_grad_(name.startswith("pooler"))  # BERT's, which is part of its head
        if recipe.head_only:
            return
        layers = self._layers("--lora" if recipe.lora else "--freeze")
        recipe.check_freeze(len(layers))
        if recipe.lora:
            self._add_lora(layers[recipe.freeze :], recipe.lora)
        else:
            layers[recipe.freeze :].requires_grad_(True)

    def rate_factor(self, name: str) -> float:
        """How much faster than the recipe says the weight of this name learns."""
        return 1.0

    def spare_embeddings(self) -> None:
        """Have each window add its rows to one gradient, and not make a table of zeros for them."""
        tables = [each for each in self.body.modules() if isinstance(each, nn.Embedding)]
        words = max(tables, key=lambda table: table.num_embeddings).weight
        if words.requires_grad:
            words.grad = torch.zeros_like(words)
            for table in tables:  # an encoder and its decoder share theirs
                table.sparse = table.weight is words

    def checkpoint_activations(self) -> None:
        for layer in self._layers("--checkpoint-activations"):
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)

    def _add_lora(self, layers: nn.Module, rank: int) -> None:
        raise ModelError("An XLNet cannot be trained with LoRA. Use --freeze in place of --lora.")

    def _layers(self, option: str) -> Any:
        if self.stacks:
            lists = (self.body.get_submodule(name).children() for name in self.stacks)
            return nn.ModuleList(layer for each in lists for layer in each)
        for name, module in self.body.named_modules():
            if name.rpartition(".")[2] in ("layer", "layers") and isinstance(module, nn.ModuleList):
                return module
        raise ModelError(f"This model's layers are not separate. Leave out {option}.")


class XLNetLearner(Learner):
    """It has weights of its own, in the shapes that our network takes."""

    body: XLNet

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__()
        self._source = [model]  # in a list, lest its weights be counted as ours
        weights = model.base_model.state_dict(prefix="transformer.")
        self.body = load_xlnet(model.config, weights, manifest.window, manifest.memory)
        self._embedding_growth = max(1.0, self.body.embedding.weight.std().item() / USUAL_SIZE)

    def trained(self) -> Any:
        [model] = self._source
        weights = model.state_dict()
        for name, weight in self.their_weights().items():
            weights[name].copy_(weight.detach())
        return model

    def their_weights(self) -> dict[str, Tensor]:
        return xlnet_weights(self.body)

    def rate_factor(self, name: str) -> float:
        """A warm start folds a norm into the embeddings. Their steps grow as their size did."""
        return self._embedding_growth if name.endswith(".embedding.weight") else 1.0


class SharingLearner(Learner):
    """It trains the transformers model's own weights."""

    def __init__(self, model: Any, body: nn.Module) -> None:
        super().__init__()
        self.body, self.model = body, model
        self._adapted: list[Any] = []  # in a list, lest its weights be counted twice

    def trained(self) -> Any:
        """A LoRA is merged into a copy, so the checkpoint is a plain one."""
        return copy.deepcopy(self._adapted[0]).merge_and_unload() if self._adapted else self.model

    def _add_lora(self, layers: nn.Module, rank: int) -> None:
        from peft import LoraConfig, LoraModel  # it takes a second to import

        products = {x for x in layers.modules() if isinstance(x, nn.Linear | Conv1D)}
        names = [name for name, each in self.model.named_modules() if each in products]
        learning = [weight for weight in self.parameters() if weight.requires_grad]
        is_transposed = any(isinstance(each, Conv1D) for each in products)
        settings = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules=names, fan_in_fan_out=is_transposed
        )
        self._adapted = [LoraModel(self.model, settings, "default")]
        for weight in learning:  # the head's, which peft has frozen
            weight.requires_grad_(True)
