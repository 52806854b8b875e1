import shutil

import pytest

from tests.checkpoints import edit_config
from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint


@pytest.fixture
def copy(checkpoints, tmp_path):
    return lambda family, head: shutil.copytree(checkpoints(family, head), tmp_path / "copy")


@pytest.mark.parametrize(
    "head",
    ["single_label", "multi_label", "regression", "span", "beam", "tokens", "multi_label_tokens"],
)
def test_the_weights_decide_the_head(copy, head):
    folder = copy("xlnet", head)
    assert Checkpoint.load(str(folder)).head == head
    edit_config(folder, architectures=None)
    assert Checkpoint.load(str(folder)).head == head


@pytest.mark.parametrize("family", ["xlnet", "bert", "modernbert"])
@pytest.mark.parametrize("claim", [None, ["BertForSequenceClassification"]])
def test_a_checkpoint_without_a_head_is_refused_whatever_it_claims(copy, family, claim):
    folder = copy(family, None)
    edit_config(folder, architectures=claim)
    with pytest.raises(ModelError, match="no trained head"):
        Checkpoint.load(str(folder))


def test_code_that_comes_with_a_checkpoint_is_not_run(copy, tmp_path):
    folder, trace = copy("bert", "span"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(trace)!r}, 'w')")
    edit_config(folder, auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    with pytest.raises(ModelError, match="runs no remote code"):
        Checkpoint.load(str(folder))
    assert not trace.exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "Cannot use the config.json"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_text("x"), "Cannot load the weights"),
        (lambda folder: edit_config(folder, model_type="gemma"), "of no family"),
        (lambda folder: edit_config(folder, architectures=["BertForMultipleChoice"]), "head"),
    ],
)
def test_an_unusable_checkpoint_is_refused_with_the_cause(copy, damage, cause):
    folder = copy("bert", "single_label")
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        Checkpoint.load(str(folder))


def test_a_source_must_be_a_folder_or_an_id(checkpoints, tmp_path):
    with pytest.raises(ModelError, match="There is no folder"):
        Checkpoint.load(str(tmp_path / "missing"))
    with pytest.raises(ModelError, match="is a file"):
        Checkpoint.load(str(checkpoints("bert", "span") / "config.json"))
