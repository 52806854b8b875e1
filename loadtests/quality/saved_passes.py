"""A runner that keeps each window's logits on disk, so that a run can be resumed or repeated."""

import hashlib
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import safetensors.numpy

from unabridged.engine.model import Model
from unabridged_client.errors import ModelError
from unabridged_model.runtime.choice import fingerprint, open_runner
from unabridged_model.runtime.passes import Output, Pass, Runner


class SavedPasses:
    batch_tokens = 0

    def __init__(self, model: Model, folder: Path) -> None:
        if model.bundle.manifest.memory:
            raise ModelError("A window's logits depend on its memory. Export with --memory 0.")
        folder.mkdir(parents=True, exist_ok=True)
        self._model = model
        file = folder / f"passes-1-{fingerprint(model.bundle, model.runtime)}.sqlite3"
        self._db = sqlite3.connect(file, isolation_level=None, timeout=600)
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute("CREATE TABLE IF NOT EXISTS passes (ids BLOB PRIMARY KEY, heads BLOB)")

    def run(self, passes: Sequence[Pass]) -> list[Output]:
        return [Output(safetensors.numpy.load(self._heads(item)), ()) for item in passes]

    def _heads(self, item: Pass) -> bytes:
        key = hashlib.sha256(item.ids.tobytes() + b"draft" * item.is_draft).digest()
        for [saved] in self._db.execute("SELECT heads FROM passes WHERE ids = ?", [key]):
            return bytes(saved)
        [output] = self._runner.run([item])
        heads = safetensors.numpy.save({name: x.copy() for name, x in output.heads.items()})
        self._db.execute("INSERT OR IGNORE INTO passes VALUES (?, ?)", [key, heads])
        return heads

    @cached_property
    def _runner(self) -> Runner:
        return open_runner(self._model.bundle, self._model.runtime)
