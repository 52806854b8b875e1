"""Checkpoints of sentence-transformers, with that library as the oracle."""

import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from torch import manual_seed, nn

from tests.checkpoints import PROMPTS, edit_config, tiny_encoder
from tests.export.oracles import random_ids
from tests.texts import prose
from unabridged import Reader
from unabridged_export.describe import describe
from unabridged_export.export import export
from unabridged_export.fidelity import Alternatives, compare
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.device_runner import DeviceRunner
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.openvino_runner import OpenVinoRunner

TEXTS = ["The supplier shall deliver the goods.", "fee", "Who signed the Agreement, and WHEN?"]
MODES = ("lasttoken", "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean")


def assert_same_vectors(bundle, folder, prompt_name=None):
    theirs = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, prompt_name=prompt_name)
    reader = Reader(bundle.path, precision="fp32", threads=1)
    ours = [reader.embed(text, prompt_name=prompt_name).vector for text in TEXTS]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    [passage] = reader.embed(TEXTS[0], by="passage", prompt_name=prompt_name).passages
    np.testing.assert_allclose(passage.vector, theirs[0], atol=1e-4)
    assert bundle.manifest.dimensions == theirs.shape[1]


@pytest.mark.parametrize(
    ("family", "prompt_name"),
    [("bert", None), ("xlnet", None), ("modernbert", None), ("modernbert", "query")],
)
def test_the_older_files_give_the_librarys_vectors(bundles, checkpoints, family, prompt_name):
    assert_same_vectors(bundles(family, "vector"), checkpoints(family, "vector"), prompt_name)


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """Every module and pooling, saved by the library, on byte-level BPE that knows capitals."""
    root = tmp_path_factory.mktemp("everything")
    manual_seed(0)
    encoder = modules.Transformer(str(tiny_encoder(root / "bare", "roberta", None)))
    encoder.max_seq_length = 48
    norm = modules.LayerNorm(24)
    nn.init.normal_(norm.norm.bias)
    layers = [
        modules.Pooling(32, MODES, include_prompt=False),
        modules.Dense(6 * 32, 40, activation_function=nn.GELU(), use_residual=True),
        modules.Dropout(0.5),
        modules.Dense(40, 24, bias=False),
        norm,
        modules.Normalize(),
    ]
    options = {"prompts": PROMPTS, "default_prompt_name": "document", "truncate_dim": 20}
    folder = root / "saved"
    SentenceTransformer(modules=[encoder, *layers], device="cpu", **options).save(
        str(folder), create_model_card=False
    )
    (folder / "sentence_bert_config.json").write_text('{"do_lower_case": true}')
    return export(str(folder), root / "bundle", precision="fp16"), folder


@pytest.mark.parametrize("prompt_name", [None, "query"])
def test_every_module_gives_the_librarys_vectors(everything, prompt_name):
    assert_same_vectors(*everything, prompt_name)


def test_export_describes_the_vectors_and_takes_the_trained_length(everything):
    text = describe(everything[0])
    assert "window 48," in text
    assert "20 dimensions, not normalised" in text
    assert "document 'the text: ' (the default)" in text


def batch_of(bundle):
    layout = Layout(bundle.manifest, (11, 12))
    return [layout.frame(random_ids(size, size)) for size in (layout.room, 2, 17)]


def test_every_pooling_ignores_padding_at_half_precision_too(everything):
    bundle, passes = everything[0], batch_of(everything[0])
    reference = open_runner(bundle, REFERENCE, 1)
    alone = [reference.run([each])[0].heads["vector"] for each in passes]
    for runner, error in (reference, 1e-5), (DeviceRunner(bundle, "fp16", 1, "cpu"), 0.02):
        together = [output.heads["vector"] for output in runner.run(passes)]
        np.testing.assert_allclose(together, alone, atol=error)


@pytest.fixture(scope="module")
def first_token(checkpoints, tmp_path_factory):
    """A ModernBERT that was trained with memory, and whose last layer computes one token."""
    root = tmp_path_factory.mktemp("first")
    folder = shutil.copytree(checkpoints("modernbert", "vector"), root / "saved")
    (folder / "1_Pooling/config.json").write_text(
        '{"word_embedding_dimension": 32, "pooling_mode_cls_token": true}'
    )
    edit_config(folder, unabridged={"window": 64, "memory": 48})
    return export(str(folder), root / "bundle", precision="bf16"), folder


def test_recorded_memory_leaves_short_texts_as_they_are_and_moves_long_ones(first_token):
    bundle, folder = first_token
    assert_same_vectors(bundle, folder, "query")
    runner, layout = open_runner(bundle, REFERENCE, 1), Layout(bundle.manifest)
    ids = np.fromiter(bundle.tokenizer.ids(prose(2000)), np.int64)
    [before] = runner.run([layout.frame(ids[: layout.room])])
    after, alone = runner.run([layout.frame(ids[-9:], each) for each in (before.memory, ())])
    assert np.abs(after.heads["vector"] - alone.heads["vector"]).max() > 0.01


def test_bf16_stays_near_fp32_in_a_padded_batch(first_token):
    bundle = first_token[0]
    exact, lower = (
        np.stack([output.heads["vector"] for output in runner.run(batch_of(bundle))])
        for runner in (open_runner(bundle, REFERENCE, 1), OpenVinoRunner(bundle, "bf16", 1))
    )
    assert (exact * lower).sum(1).min() > 0.99


@pytest.mark.parametrize(
    ("second", "cosine"), [([2, 0.02], 0.99995), ([1, 0.1], 0.99504), ([np.nan, 0], 0)]
)
def test_a_precision_is_judged_by_its_worst_cosine(bundles, second, cosine):
    def verdicts(*vectors):
        return [Alternatives(np.arange(2), np.array(each, float)) for each in vectors]

    manifest = bundles("bert", "vector").manifest
    fidelity = compare(manifest, verdicts([0, 3], [1, 0]), verdicts([0, 3], second))
    assert fidelity.lowest_cosine == pytest.approx(cosine, abs=1e-5)
    assert fidelity.has_passed == (cosine > 0.999)
