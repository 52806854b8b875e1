"""One request, carried out on one text or file after another: by the command, or by a Ray actor."""

import contextlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from unabridged.local.corpus.locations import cause_of
from unabridged_client.errors import InputError
from unabridged_client.methods import OnProgress
from unabridged_client.schema.common import Options, Reply
from unabridged_client.sources import File


@dataclass(frozen=True)
class Job:
    options: Options
    model: str | None
    charset: str | None
    settings: dict[str, object]  # those that were given as options
    folder: Path  # in which a model's relative path starts


class Worker:
    def __init__(
        self,
        job: Job,
        loading: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext,
    ) -> None:
        """The model is loaded inside a `loading` block."""
        from unabridged.local.reader import Reader

        self._job, self._loading, self._is_ready = job, loading, False
        path = job.folder / (name := job.model or "")
        models = {name: str(path) if path.exists() else name} if name else None
        self._reader = Reader(models, **job.settings)

    def read(self, source: str | File, on_progress: OnProgress | None = None) -> Reply | str:
        """The reply, or what is wrong with this source. A fault that all would meet is raised."""
        reader, options = self._reader, self._job.options
        try:  # first, since a wrong name should not have to wait for a model's download
            document = reader.upload(source, charset=self._job.charset, on_progress=on_progress)
        except InputError as error:
            return str(error)
        except OSError as error:  # as when a remote file's server goes away
            return f"Cannot read the file: {cause_of(error)}."
        if not self._is_ready:
            with self._loading():
                reader.prepare(options)
            self._is_ready = True
        try:
            reply = reader.read(document, options, on_progress=on_progress)
        except InputError as error:
            return str(error)
        finally:
            reader.delete(document)
        return reply.model_copy(update={"document": None})
