import numpy as np

from tests.service.harness import until
from unabridged.config.settings import Settings
from unabridged.server.replica import memories
from unabridged.store.opening import open_store
from unabridged_model.runtime.layout import Layout


def test_a_replica_lets_go_of_a_deleted_documents_memory(tmp_path, monkeypatch, bundles):
    monkeypatch.setattr(memories, "HELD_SECONDS", 0.05)
    (store := open_store(Settings(data_dir=tmp_path))).create("a", b"", 3600, tenant="t")
    held = memories.Memories(store)
    held.put(
        "a", "reading", 1, (np.ones((3, 4), np.float32),), Layout(bundles("xlnet", "span").manifest)
    )
    store.delete("a")
    until(lambda: held.get("a", "reading", 1) is None)
