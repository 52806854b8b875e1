"""Segment ids reach every model that has a use for them, and export notices if they do not."""

import shutil
from dataclasses import replace

import pytest
import torch
from transformers import AutoTokenizer

from tests.checkpoints import FAMILIES, use_plain_tokenizer
from tests.export import oracles
from tests.model.training.setups import asked, heads_by, prepare, walk
from unabridged_client.errors import ModelError
from unabridged_export.base import open_base
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.export import export
from unabridged_export.families.encoder import EncoderFamily
from unabridged_export.plan import LayoutSettings, plan
from unabridged_export.verify import verify
from unabridged_model.runtime.choice import REFERENCE, open_runner


@pytest.fixture
def plain(checkpoints, tmp_path):
    return lambda family, head: use_plain_tokenizer(
        shutil.copytree(checkpoints(family, head), tmp_path / "plain")
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_the_model_decides_on_segments_whatever_its_tokenizer_lists(plain, family):
    head = "single_label" if family == "openai-gpt" else "span"
    manifest = plan(Checkpoint.load(str(plain(family, head))), LayoutSettings())
    has_segments = any(slot.segment for slot in manifest.template + manifest.pair_template)
    assert has_segments == (family in ("albert", "bert", "electra", "ernie"))


@pytest.mark.parametrize("family", ["albert", "bert"])
@torch.no_grad()
def test_training_gives_segments_as_transformers_takes_them(plain, family):
    folder, text, question = plain(family, "span"), "Signed by Acme AG.", "Who signed?"
    learner, _, examples = prepare(open_base(str(folder)), "span", [asked(text, question)])
    [[(_, ours)]] = walk().slices(examples, heads_by(learner))
    tokenizer, model = AutoTokenizer.from_pretrained(folder), oracles.load(folder, "span")
    inputs = tokenizer(question, text, return_token_type_ids=True, return_tensors="pt")
    torch.testing.assert_close(ours["start_logits"], model(**inputs).start_logits)
    assert (ours["start_logits"] - model(inputs["input_ids"]).start_logits).abs().max() > 0.01


@pytest.mark.parametrize(("family", "head"), [("albert", "span"), ("bert", "single_label")])
def test_an_export_that_drops_segments_fails(plain, tmp_path, monkeypatch, family, head):
    monkeypatch.setattr(EncoderFamily, "takes_segments", lambda self, model: False)
    with pytest.raises(ModelError, match="The graph differs"):
        export(str(plain(family, head)), tmp_path / "out", window=64, precision="fp32")


@pytest.mark.parametrize("name", ["template", "pair_template"])
@pytest.mark.parametrize("fault", [lambda slots: slots[:-1], lambda slots: (*slots[1:], slots[0])])
def test_a_wrong_template_fails(bundles, checkpoints, name, fault):
    bundle = bundles("bert", "single_label")
    wrong = bundle.manifest.model_copy(update={name: fault(getattr(bundle.manifest, name))})
    checkpoint = Checkpoint.load(str(checkpoints("bert", "single_label")))
    with pytest.raises(ModelError, match="The graph differs"):
        verify(checkpoint, replace(bundle, manifest=wrong), open_runner(bundle, REFERENCE, 1))
