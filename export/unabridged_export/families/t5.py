"""T5. Labels and answers come from its decoder, token labels and vectors from its encoder alone."""

from typing import Any

from torch import nn
from transformers import T5EncoderModel

from unabridged_export.families.bart import BartClassifier, BartNetwork
from unabridged_export.families.encoder import EncoderFamily, EncoderNetwork
from unabridged_export.graphs.rewrites import with_bias_tables
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.training.learners import Learner


class T5Encoder(EncoderNetwork):
    stacks = ("encoder.block",)


class T5Classifier(BartClassifier):
    stacks = ("encoder.block", "decoder.block")


class T5Answerer(BartNetwork):
    stacks = T5Classifier.stacks

    def __init__(self, model: Any, manifest: Manifest) -> None:
        super().__init__(model, manifest)
        # This class of transformers has no base model: its head lies beside its two stacks.
        self.body = nn.ModuleDict({"encoder": model.encoder, "decoder": model.decoder})


class T5Family(EncoderFamily):
    can_generate = True
    classes = {**EncoderFamily.classes, "vector": T5EncoderModel}  # noqa: RUF012

    def network(self, model: Any, manifest: Manifest) -> Learner:
        kinds = {"classify": T5Classifier, "qa": T5Answerer}
        return kinds.get(manifest.task, T5Encoder)(model, manifest)

    def graph(self, model: Any, manifest: Manifest) -> Learner:
        return self.network(with_bias_tables(model, manifest.window), manifest)
