"""Pinned revisions and `refresh`, with a hub that is a few folders."""

import json
import shutil
from dataclasses import dataclass, field

import pytest
from typer.testing import CliRunner

from tests.checkpoints import edit_config
from unabridged.cli import app
from unabridged_client.errors import ModelError
from unabridged_export import cache, export
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.plan import LayoutSettings, plan
from unabridged_export.staging import staged
from unabridged_model.bundle.calibration import CALIBRATION_FILE

OLD, NEW = "a" * 40, "b" * 40


@dataclass
class Hub:
    refs: dict = field(default_factory=lambda: {None: OLD, "v1": OLD, OLD: OLD, NEW: NEW})
    is_down: bool = False


@pytest.fixture
def hub(checkpoints, tmp_path, monkeypatch):
    """Two commits, told apart by their first label. Its exports make a manifest and no graph."""
    hub = Hub()
    for commit, label in (OLD, "old"), (NEW, "new"):
        shutil.copytree(checkpoints("bert", "single_label"), tmp_path / commit)
        edit_config(tmp_path / commit, id2label={0: label, 1: "x", 2: "y"})

    def snapshot_download(name, revision, **_):
        assert name == "owner/model"
        return tmp_path / revision  # a commit: a mirror may not know its own branches

    def hf_hub_download(name, file, revision):
        return tmp_path / hub.refs[revision] / file

    def model_info(name, revision):
        if hub.is_down:
            raise ConnectionError("No route.")
        return type("Info", (), {"sha": hub.refs[revision]})

    def manifest_only(source, out, precision):
        with staged(out) as folder:
            manifest = plan(Checkpoint.load(source), LayoutSettings())
            (folder / "manifest.json").write_text(manifest.model_dump_json())

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", hf_hub_download)
    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr(export, "export", manifest_only)
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path / "cache"))
    return hub


def served(source="owner/model"):
    manifest = cache.resolve(source, "fp32").manifest
    return manifest.revision, manifest.labels[0]


def test_a_revision_is_pinned_and_its_commit_recorded(hub):
    hub.refs[None] = NEW
    assert served() == (NEW, "new")
    assert served("owner/model@v1") == served(f"owner/model@{OLD}") == (OLD, "old")


def test_a_revision_that_does_not_exist_is_refused(hub):
    with pytest.raises(ModelError, match="its revision"):
        served("owner/model@v9")


def test_a_cached_model_moves_only_when_it_is_refreshed(hub):
    assert served() == (OLD, "old")
    hub.refs[None] = NEW
    assert served() == (OLD, "old")
    done = CliRunner().invoke(app, ["refresh", "owner/model", "--precision", "fp32"])
    assert NEW in done.stdout, done.exception
    assert served() == (NEW, "new")


def test_a_refresh_that_fails_keeps_the_cached_model(hub, tmp_path):
    served()
    hub.refs[None], hub.is_down = NEW, True
    with pytest.raises(ModelError, match="No route"):
        cache.refresh("owner/model", "fp32")
    hub.is_down = False
    (tmp_path / NEW / "model.safetensors").write_text("x")
    with pytest.raises(ModelError, match="Cannot load the weights"):
        cache.refresh("owner/model", "fp32")
    assert served() == (OLD, "old")


def test_a_refresh_loses_no_calibration(hub):
    file = cache.resolve("owner/model", "fp32").path / CALIBRATION_FILE
    file.write_text("{}")
    with pytest.raises(ModelError, match="is calibrated"):
        cache.refresh("owner/model", "fp32")
    assert file.exists()


def test_an_adapter_takes_its_bases_revision_and_records_it(hub, tmp_path):
    import peft
    import transformers

    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / OLD)
    peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS")).save_pretrained(
        tmp_path / "lora"
    )
    file = tmp_path / "lora/adapter_config.json"
    pin = {"base_model_name_or_path": "owner/model", "revision": "v1"}
    file.write_text(json.dumps(json.loads(file.read_text()) | pin))
    hub.refs[None] = NEW
    manifest = cache.resolve(str(tmp_path / "lora"), "fp32").manifest
    assert (manifest.merged_into, manifest.labels[0]) == (f"owner/model@{OLD}", "old")
