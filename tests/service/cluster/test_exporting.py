"""`serve` exports in a child process."""

import pytest

from unabridged.cluster.exporting import export_apart
from unabridged.config.settings import Settings
from unabridged_client.errors import ModelError
from unabridged_export import cache, export


def test_the_bundle_or_the_cause_comes_from_the_child(checkpoints, tmp_path, monkeypatch):
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(export, "export", None)

    def resolve(source):
        return cache.resolve(str(source), "fp32", lambda *asked: export_apart(Settings(), *asked))

    assert resolve(checkpoints("bert", "single_label")).manifest.task == "classify"
    (tmp_path / "cache" / "bundles").rename(tmp_path / "moved")
    (tmp_path / "cache" / "bundles").touch()
    with pytest.raises(ModelError, match=r"^Cannot write to the cache"):
        resolve(checkpoints("bert", "single_label"))
