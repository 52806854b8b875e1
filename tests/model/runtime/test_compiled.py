"""The cache of compiled graphs."""

import pytest

from tests.export.oracles import largest_change, random_ids
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.compiled import NUM_KEPT, compiled_folder
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.openvino_runner import OpenVinoRunner


@pytest.fixture
def bundle(bundles, tmp_path, monkeypatch):
    monkeypatch.setenv("UNABRIDGED_CACHE_DIR", str(tmp_path / "cache"))
    return bundles("xlnet", "span", precision="bf16")


def read(bundle):
    runner, layout = OpenVinoRunner(bundle, "bf16", 1), Layout(bundle.manifest, (11,))
    [first] = runner.run([layout.frame(random_ids(layout.room))])
    return runner.run([layout.frame(random_ids(9), first.memory)])[0].heads


def test_a_kept_graph_is_used_and_a_damaged_one_is_made_again(bundle, tmp_path):
    fresh = read(bundle)
    [kept] = tmp_path.glob("cache/compiled/*/*.blob")
    whole, written = kept.read_bytes(), kept.stat().st_mtime_ns
    assert largest_change(fresh, read(bundle)) == 0
    assert kept.stat().st_mtime_ns == written
    for size in (0, 100, len(whole) // 2, len(whole) - 10):
        kept.unlink()
        kept.write_bytes(whole[:size])
        assert largest_change(fresh, read(bundle)) == 0


def test_a_cache_that_cannot_be_written_is_done_without(bundle, tmp_path):
    (tmp_path / "cache").touch()
    assert read(bundle)


def test_only_the_last_used_are_kept(bundle):
    folders = []
    for number in range(NUM_KEPT + 2):
        manifest = bundle.manifest.model_copy(update={"content_hash": f"a{number}"})
        with compiled_folder(Bundle(bundle.path, manifest)) as folder:
            folders.append(folder)
    assert sum(each.exists() for each in folders) == NUM_KEPT
    assert folders[-1].exists()
