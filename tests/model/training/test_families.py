"""Decoders, encoder-decoders and Longformer train, from a base with no head."""

import pytest
import torch

from tests.export import oracles
from tests.model.training.setups import asked, gradients, heads_by, prepare, walk, weights
from unabridged_export.checkpoint import Checkpoint


@pytest.mark.parametrize("family", ["bart", "gpt2", "longformer", "openai-gpt", "t5"])
def test_a_classifier_is_trained_and_can_be_loaded_for_export(tune, family):
    out, _ = tune(family, max_steps=1, checkpoint_activations=True)
    checkpoint = Checkpoint.load(str(out))
    assert checkpoint.head == "single_label"
    assert list(checkpoint.model.config.id2label.values()) == ["bad", "good"]


@pytest.mark.parametrize(
    ("family", "frozen", "learning"),
    [("gpt2", "h.0.", "h.1."), ("t5", "encoder.block.0.", "decoder.block.0.")],
)
def test_freezing_counts_layers_from_the_lowest(tune, checkpoints, family, frozen, learning):
    before, after = weights(checkpoints(family, None)), weights(tune(family, freeze=1)[0])
    moved = {name for name, was in before.items() if not was.equal(after[f"transformer.{name}"])}
    assert not any(name.startswith(frozen) for name in moved)
    assert any(name.startswith(learning) for name in moved)


@pytest.mark.parametrize("family", ["bart", "gpt2", "longformer", "t5"])
def test_answers_are_trained_on_what_transformers_gives(bases, checkpoints, family):
    base, text, question = bases(family, "span"), "Signed by Acme AG.", "Who signed?"
    learner, _, examples = prepare(base, "span", [asked(text, question, "Acme AG")])
    [[(_, ours)]] = walk().slices(examples, heads_by(learner))
    inputs = base.tokenizer(question, text, return_tensors="pt")
    theirs = oracles.load(checkpoints(family, "span"), "span")(**inputs)
    torch.testing.assert_close(ours["start_logits"], theirs.start_logits)
    ours["start_logits"].square().sum().backward()
    gradients(learner.body)
