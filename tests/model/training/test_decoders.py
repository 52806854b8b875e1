"""Llama and its kin train with memory, and any network that shares its weights with LoRA."""

import numpy as np
import pytest
import torch

from tests.decoders import Whole
from tests.export.test_decoders import LAYOUT, LONG, TEXT
from tests.model.training.setups import gradients, labelled, prepare, walk, weights
from unabridged import Reader
from unabridged_client.errors import InputError, ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan
from unabridged_model.training.labels import LabelObjective


def test_the_gradient_through_memory_is_that_of_the_text_in_one_piece(bases, checkpoints):
    base, documents = bases("qwen3", "single_label"), [labelled(TEXT, "neutral")]
    learner, manifest, examples = prepare(base, "single_label", documents, **LAYOUT)
    LabelObjective(learner, walk(), manifest).learn(examples)
    whole = Whole(checkpoints("qwen3", "single_label"), "single_label")
    whole.model.requires_grad_(True)
    torch.nn.functional.cross_entropy(whole.logits(TEXT), torch.tensor(1)).backward()
    torch.testing.assert_close(gradients(learner.model), gradients(whole.model), atol=1e-4, rtol=0)


def test_training_pools_stretches_as_serving_does(bases, bundles):
    texts = [LONG, TEXT, "The fee."]
    documents = [labelled(text, "neutral") for text in texts]
    base = bases("mistral", "single_label")
    learner, manifest, examples = prepare(base, "single_label", documents, **LAYOUT)
    with torch.no_grad():
        votes = LabelObjective(learner, walk(), manifest).votes(examples)
    reader = Reader(str(bundles("mistral", "single_label", **LAYOUT).path), precision="fp32")
    served = [list(reader.classify(text).logits.values()) for text in texts]
    np.testing.assert_allclose([each.logits("mean") for each in votes], served, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "head"), [("llama", "language"), ("modernbert", None), ("gpt2", None)]
)
def test_lora_changes_each_product_by_its_rank_and_saves_a_plain_model(
    tune, checkpoints, family, head
):
    options = {"lora": 2, "freeze": 1, "validation_share": 0, "checkpoint_activations": True}
    out, _ = tune(family, head, **options)
    before = {k.removeprefix("model."): v for k, v in weights(checkpoints(family, head)).items()}
    after = {name.partition(".")[2]: each for name, each in weights(out).items()}
    changes = {name: after[name] - was for name, was in before.items() if name in after}
    moved = {name: each for name, each in changes.items() if each.any()}
    assert len(changes) > len(moved) >= 4
    assert all(".1." in name for name in moved)
    assert {torch.linalg.matrix_rank(each, rtol=1e-3).item() for each in moved.values()} == {2}
    manifest = plan(Checkpoint.load(str(out)), LayoutSettings())
    assert (manifest.labels, manifest.memory > 0) == (("bad", "good"), family == "llama")


def test_lora_is_refused_where_it_cannot_apply(tune):
    with pytest.raises(InputError, match="Choose one"):
        tune("bert", lora=2, head_only=True)
    with pytest.raises(ModelError, match="XLNet cannot be trained with LoRA"):
        tune("xlnet", lora=2)
