"""An encoder of no listed family is tried, and what cannot be served gets one sentence."""

import re
import shutil

import pytest
import transformers

from tests.checkpoints import edit_config, tiny_encoder
from tests.export.test_encoders import TEXTS, assert_matches_transformers
from unabridged_client.errors import ModelError
from unabridged_export.export import export
from unabridged_export.families import FAMILIES


@pytest.fixture
def refusal(tmp_path, capfd):
    """The one sentence, of cause and cure, with which a folder is refused."""

    def of(folder):
        capfd.readouterr()
        with pytest.raises(ModelError) as refused:
            export(str(folder), tmp_path / "bundle", window=64, precision="fp32")
        assert capfd.readouterr() == ("", "")
        assert not (tmp_path / "bundle").exists()
        text = str(refused.value).replace(str(folder), "X")
        assert re.fullmatch(r".+: [a-z].+\.", text), text
        assert ". " not in text, text
        assert len(text) < 300, text
        return text

    return of


def test_an_unlisted_encoder_is_served_if_it_passes_the_check(bundles, checkpoints):
    assert "ernie" not in FAMILIES
    bundle = bundles("ernie", "single_label")
    assert bundle.manifest.verification.max_error < 1e-4
    assert_matches_transformers(bundle, checkpoints("ernie", "single_label"), TEXTS)


def test_an_unlisted_encoder_that_padding_changes_is_refused(refusal, tmp_path):
    """FNet mixes all of a window's places by a Fourier transform, and takes no mask."""
    folder = tiny_encoder(tmp_path / "fnet", "fnet", "single_label", num_hidden_layers=1)
    assert "fnet model" in refusal(folder)


def test_a_model_that_cannot_be_traced_is_refused_without_the_trace(refusal, tmp_path, monkeypatch):
    def forward(self, hidden):
        return hidden[:, 0] if hidden.sum() > 0 else hidden[:, -1]

    monkeypatch.setattr(transformers.models.bert.modeling_bert.BertPooler, "forward", forward)
    folder = tiny_encoder(tmp_path / "bert", "bert", "single_label", num_hidden_layers=0)
    assert "cannot be made into an ONNX graph" in refusal(folder)


@pytest.mark.parametrize(
    ("family", "fields"),
    [
        ("gpt2", {"architectures": ["GPT2LMHeadModel"]}),
        ("gpt2", {"architectures": ["GPT2LMHeadModel"], "id2label": {0: "LABEL_0"}}),
        ("gpt2", {"architectures": None}),
        ("openai-gpt", {"architectures": ["OpenAIGPTLMHeadModel"]}),
        ("t5", {"architectures": ["T5ForConditionalGeneration"]}),
        ("bart", {"architectures": ["BartForConditionalGeneration"]}),
        ("bert", {"model_type": "gemma"}),
        ("bert", {"model_type": "marian"}),
    ],
)
def test_text_generation_is_out_of_scope(checkpoints, refusal, tmp_path, family, fields):
    folder = shutil.copytree(checkpoints(family, None), tmp_path / "copy")
    edit_config(folder, **fields)
    assert "text generation is out of scope" in refusal(folder)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "its answers would be random"),
        ({"model_type": "vit"}, "of no family"),
        ({"model_type": "next-year"}, "upgrade transformers"),
        ({"auto_map": {"AutoModel": "own.Model"}}, "no remote code"),
    ],
)
def test_other_refusals_are_one_sentence_too(checkpoints, refusal, tmp_path, fields, cause):
    folder = shutil.copytree(checkpoints("bert", None), tmp_path / "copy")
    edit_config(folder, **fields)
    assert cause in refusal(folder)
