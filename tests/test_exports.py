"""A kept bundle must never stand in for one that today's code would export."""

import os
from types import SimpleNamespace

import pytest

from tests import exports
from unabridged_model.bundle.bundle import Bundle


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize(
    "name", ["export/a/b.py", "export/a/sample.txt", "model/a/b/c.py", "tests/checkpoints.py"]
)
def test_a_change_to_the_source_gives_another_folder(tmp_path, name):
    write(tmp_path / name, "one")
    before = exports.current_folder(tmp_path)
    write(tmp_path / "export/a/__pycache__/b.pyc", "compiled")
    assert exports.current_folder(tmp_path) == before
    write(tmp_path / name, "two")
    assert exports.current_folder(tmp_path) != before


def test_another_version_of_a_library_gives_another_folder(tmp_path, monkeypatch):
    torch = SimpleNamespace(name="torch", version="1")
    monkeypatch.setattr(exports.importlib.metadata, "distributions", lambda: [torch])
    monkeypatch.setattr(exports, "_machine", exports._machine.__wrapped__)
    before = exports.current_folder(tmp_path)
    torch.version = "2"
    assert exports.current_folder(tmp_path) != before


def test_bundles_go_if_the_source_changed_during_their_run(tmp_path):
    exports.discard_if_outdated(folder := exports.current_folder(tmp_path), tmp_path)
    assert folder.exists()
    write(tmp_path / "model/a.py", "new")
    exports.discard_if_outdated(folder, tmp_path)
    assert not folder.exists()


def test_bundles_that_have_long_been_unused_go(tmp_path):
    os.utime(old := exports.current_folder(tmp_path), (0, 0))
    write(tmp_path / "model/a.py", "new")
    assert exports.current_folder(tmp_path).exists()
    assert not old.exists()


def test_a_bundle_from_a_kept_trace_equals_one_from_a_new_trace(checkpoints, tmp_path):
    def export(**options):
        folder = exports.exported(tmp_path, checkpoints, "xlnet", "span", **options)
        return Bundle.open(folder).manifest.content_hash

    first = export(precision="bf16")
    (tmp_path / "xlnet-span-precisionbf16").rename(tmp_path / "first")
    assert export(precision="bf16") == first
