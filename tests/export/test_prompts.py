"""Prompts, and rerankers as sentence-transformers saves them."""

import shutil

import pytest
import torch
from sentence_transformers import CrossEncoder
from sentence_transformers.base.modules import Dense, Transformer
from sentence_transformers.sentence_transformer.modules import Pooling

from tests.export.test_sentence_modules import planned, write
from tests.service.harness import read_directly
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.export import export
from unabridged_export.known_prompts import known_prompts
from unabridged_model.runtime import choice

E5 = {"query": "query: ", "document": "passage: "}
SAVED = {"prompts": {"own": "the film ", "other": "a law "}, "default_prompt_name": "own"}


def test_a_reranker_of_modules_scores_as_in_the_library_with_its_prompts(
    checkpoints, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    encoder = Transformer(str(checkpoints("bert", "vector")), max_seq_length=64)
    last = Dense(8, 1, activation_function=torch.nn.Identity(), module_output_name="scores")
    theirs = CrossEncoder(modules=[encoder, Pooling(32, "mean"), Dense(32, 8), last], **SAVED)
    theirs.save(str(tmp_path / "saved"))
    bundle = export(str(tmp_path / "saved"), tmp_path / "bundle", precision="fp32")
    model, pair = Model.of("reranker", bundle, Settings()), ("who shall pay", "the buyer shall pay")
    scores = []
    for name in (None, "other"):
        reply = read_directly(model, pair[1], task="rerank", query=pair[0], prompt_name=name)
        scores.append(reply["results"][0]["relevance_score"])
        assert scores[-1] == pytest.approx(theirs.predict(pair, prompt_name=name), abs=1e-5)
    assert scores[0] != pytest.approx(scores[1], abs=1e-4)

    said = []  # whoever asked for fp32 alone is not told to export again
    monkeypatch.setattr(choice.log, "warning", lambda *parts: said.append(parts))
    monkeypatch.setattr(choice, "_obstacle", lambda runtime: None)
    assert (choice.choose_runtime(bundle).precision, said) == ("fp32", [])


def test_a_classifiers_saved_prompt_is_kept_or_refused(checkpoints, tmp_path):
    for head in ("one_logit", "single_label"):
        shutil.copytree(checkpoints("bert", head), tmp_path / head)
        write(tmp_path / head / "config_sentence_transformers.json", SAVED)
    manifest = planned(tmp_path / "one_logit")
    assert (manifest.prompts, manifest.default_prompt) == (SAVED["prompts"], "own")
    with pytest.raises(ModelError, match="has a default prompt"):
        planned(tmp_path / "single_label")


def test_known_prompts_give_way_to_saved_ones_and_those_to_the_users(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints("bert", "vector"), tmp_path / "e5-small-v2")
    write(file := folder / "config_sentence_transformers.json", {"prompts": {"query": ""}})
    assert planned(folder).prompts == E5
    assert Checkpoint.load(str(folder), {"query": "q "}).prompts.texts == E5 | {"query": "q "}
    write(file, {"prompts": {"query": "find: "}})
    assert planned(folder).prompts == {"query": "find: "}
    with pytest.raises(ModelError, match="Leave out --prompt"):
        Checkpoint.load(str(checkpoints("bert", "span")), {"query": "q "})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("intfloat/multilingual-e5-large@refs", E5),
        ("/cache/models--intfloat--e5-base-v2/snapshots/1c644c92", E5),
        ("someone/e5-base-v2-tuned", {}),
        ("e5-base-v2/checkpoint-500", {}),
    ],
)
def test_a_model_is_known_by_its_whole_name(source, expected):
    assert known_prompts(source) == expected
