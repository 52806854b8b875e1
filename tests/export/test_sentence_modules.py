"""Which files of sentence-transformers are taken, and which are refused."""

import json
import os
import shutil
from fnmatch import fnmatch

import pytest
import torch
from huggingface_hub.errors import EntryNotFoundError

from unabridged_client.errors import ModelError
from unabridged_export import cache
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan

DENSE = {"in_features": 32, "out_features": 8}


@pytest.fixture
def copy(checkpoints, tmp_path):
    return lambda family="bert", head="vector": shutil.copytree(
        checkpoints(family, head), tmp_path / "copy"
    )


def planned(folder, **asked):
    return plan(Checkpoint.load(str(folder)), LayoutSettings(**asked))


def write(file, fields):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(fields))


def list_modules(folder, **paths):
    kinds = (f"sentence_transformers.models.{kind}" for kind in paths)
    entries = [{"type": kind, "path": at} for kind, at in zip(kinds, paths.values(), strict=True)]
    write(folder / "modules.json", entries)


def add_dense(folder, weights=None, **settings):
    list_modules(folder, Transformer="", Pooling="1_Pooling", Dense="2_Dense")
    write(folder / "2_Dense/config.json", DENSE | settings)
    weights = weights or {"linear.weight": torch.eye(8, 32), "linear.bias": torch.ones(8)}
    torch.save(weights, folder / "2_Dense/pytorch_model.bin")


def test_a_download_takes_the_modules_folders_and_no_others(copy, tmp_path, monkeypatch):
    """In the oldest layout the encoder has a folder too, and weights are in torch's format."""
    hub = tmp_path / "hub"
    hub.mkdir()
    encoder = copy().rename(hub / "0_Transformer")
    (encoder / "1_Pooling").rename(hub / "1_Pooling")
    add_dense(hub)
    list_modules(hub, Transformer="0_Transformer", Pooling="1_Pooling", Dense="2_Dense")
    write(encoder / "sentence_bert_config.json", {"max_seq_length": 128})
    write(hub / "onnx/config.json", {})
    local = tmp_path / "revision"

    def snapshot_download(name, revision, allow_patterns, ignore_patterns):
        for file in (str(each.relative_to(hub)) for each in hub.rglob("*.*")):
            is_wanted = any(fnmatch(file, each) for each in allow_patterns)
            if is_wanted and not fnmatch(file, ignore_patterns):
                (local / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(hub / file, local / file)
        return local

    def hf_hub_download(name, file, revision):
        if not (hub / file).exists():
            raise EntryNotFoundError(file)
        return local / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", hf_hub_download)
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    manifest = planned("owner/model")
    assert (manifest.dimensions, manifest.window, manifest.is_normalised) == (8, 128, False)
    assert not (local / "onnx").exists()


def test_a_classifier_that_lists_modules_is_still_a_classifier(copy):
    folder = copy("bert", "one_logit")
    list_modules(folder, Transformer="")
    assert planned(folder).task == "classify"


def test_memory_is_off_unless_asked_for_and_xlnet_cannot_have_it_with_prompts(copy):
    folder = copy("xlnet")
    assert (planned(folder).memory, planned(folder, memory=48).memory) == (0, 48)
    write(folder / "config_sentence_transformers.json", {"prompts": {"query": "find: "}})
    assert [slot.part for slot in planned(folder).template][:2] == ["question", "document"]
    with pytest.raises(ModelError, match="between memory and the document"):
        planned(folder, memory=48)


def test_the_cache_notices_a_change_in_a_modules_folder(copy):
    folder = copy()
    before = cache._entries(str(folder), "fp32")
    write(folder / "1_Pooling/config.json", {"pooling_mode": "cls"})
    assert cache._entries(str(folder), "fp32") != before


@pytest.mark.parametrize(
    ("file", "fields", "cause"),
    [
        ("modules.json", {"path": ""}, "Cannot use the modules.json"),
        ("modules.json", [{"type": "own.Pooling", "path": ""}], "own.Pooling module"),
        ("1_Pooling/config.json", {"pooling_mode": "median"}, "pooling_mode: Input should be"),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}, "transformer_task"),
        ("config_sentence_transformers.json", {"default_prompt_name": "q"}, "'q', is not among"),
    ],
)
def test_unusable_settings_are_refused_with_the_cause(copy, file, fields, cause):
    write((folder := copy()) / file, fields)
    with pytest.raises(ModelError, match=cause):
        planned(folder)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda at: list_modules(at, Transformer="", LSTM="1_LSTM"), "LSTM module, which is not"),
        (lambda at: list_modules(at, StaticEmbedding="0_Static"), "StaticEmbedding module"),
        (lambda at: list_modules(at, Transformer=""), "then one Pooling"),
        (lambda at: list_modules(at, Transformer="", Pooling="../x"), "leads out"),
        (lambda at: shutil.rmtree(at / "1_Pooling"), "Cannot read .*1_Pooling"),
        (lambda at: add_dense(at, activation_function="own.Tanh"), "activation own.Tanh"),
        (lambda at: add_dense(at, out_features=9), "Cannot load the weights"),
    ],
)
def test_unusable_modules_are_refused_with_the_cause(copy, damage, cause):
    damage(folder := copy())
    with pytest.raises(ModelError, match=cause):
        planned(folder)


def test_code_in_a_modules_weights_is_not_run(copy, tmp_path):
    class Folder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    add_dense(folder := copy(), {"linear.weight": Folder()})
    with pytest.raises(ModelError, match="Cannot load the weights"):
        planned(folder)
    assert not (tmp_path / "ran").exists()
