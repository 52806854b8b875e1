"""The export cache after an upgrade: fixes arrive, and calibrations are not lost."""

import json
import logging
import shutil
from pathlib import Path

import pytest

from unabridged_export import cache, export
from unabridged_model.bundle.calibration import Calibration


@pytest.fixture(scope="module")
def released_entries(released, tmp_path_factory):
    """For each source and precision, its place in the release's cache."""
    root, checkpoint = tmp_path_factory.mktemp("cache"), tmp_path_factory.mktemp("my.model")
    (checkpoint / "config.json").write_text("{}")
    sources = [(s, p) for s in ("owner/model-1.5", str(checkpoint)) for p in ("auto", "fp32")]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNABRIDGED_CACHE_DIR", str(root))
        yield list(zip(sources, map(Path, released("cache_entries", sources=sources)), strict=True))


@pytest.fixture(params=range(4), ids=["hub-auto", "hub-fp32", "folder-auto", "folder-fp32"])
def cached(request, released_entries, released_bundles):
    """The arguments of `resolve`, and the bundle that the release has cached for them."""
    source, entry = released_entries[request.param]
    yield source, shutil.copytree(released_bundles["qa"], entry)
    shutil.rmtree(entry.parent)


@pytest.fixture(autouse=True)
def exports(released_bundles, monkeypatch):
    """The folders exported to. A copy takes the place of each export."""
    folders = []

    def copy(source, out, precision):
        folders.append(shutil.copytree(released_bundles["qa"], out))

    monkeypatch.setattr(export, "export", copy)
    return folders


@pytest.fixture
def notices(monkeypatch):
    handler, messages = logging.Handler(logging.WARNING), []
    handler.emit = lambda record: messages.append(record.getMessage())
    monkeypatch.setattr(cache.log, "handlers", [handler])
    return messages


def calibrate(folder):
    content_hash = json.loads((folder / "manifest.json").read_text())["content_hash"]
    fields = {"format": 1, "content_hash": content_hash, "num_examples": 9, "threshold": 0.25}
    (folder / "calibration.json").write_text(json.dumps(fields))


def test_each_revision_exports_once(cached, exports, notices, monkeypatch):
    source, old = cached
    paths = [cache.resolve(*source).path for _ in range(2)]
    monkeypatch.setattr(cache, "REVISION", cache.REVISION + 1)
    paths += [cache.resolve(*source).path for _ in range(2)]
    first, second = exports
    assert paths == [first, first, second, second]
    assert old not in paths
    assert not notices


def test_the_releases_calibrated_bundle_is_kept_until_deleted(cached, exports, notices):
    source, old = cached
    calibrate(old)
    bundle = cache.resolve(*source)
    assert (bundle.path, Calibration.of(bundle).threshold, exports) == (old, 0.25, [])
    [notice] = notices
    assert f"{old}. Delete it" in notice
    shutil.rmtree(old)
    assert [cache.resolve(*source).path] == exports


def test_the_newest_calibrated_revision_is_kept(cached, exports, notices, monkeypatch):
    source, old = cached
    newer = cache.resolve(*source).path
    calibrate(old)
    calibrate(newer)
    assert (cache.resolve(*source).path, notices) == (newer, [])
    monkeypatch.setattr(cache, "REVISION", cache.REVISION + 2)
    assert (cache.resolve(*source).path, exports) == (newer, [newer])
    assert str(newer) in notices[0]
