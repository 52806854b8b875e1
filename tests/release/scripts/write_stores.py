"""Stores as the release leaves them when it is stopped in the middle of its work."""

import asyncio
from pathlib import Path

from tests.service.harness import local_service, until
from unabridged.catalog import Model
from unabridged.engine import driver
from unabridged.engine.records import Bookmark, reading_name
from unabridged.requests import ClassifyOptions, QAOptions
from unabridged.settings import Settings
from unabridged_model.reading.bundle import Bundle
from unabridged_model.reading.layout import Layout


def main(bundles, stores):
    driver.LEASE_SECONDS = 1  # the next service waits this long for the half-read document
    exact = Settings(precision="fp32", device="cpu")
    models = [Model.of(name, Bundle.open(Path(path)), exact) for name, path in bundles.items()]
    written = {}
    for name, (place, case) in stores.items():
        settings = Settings(**place, slice_windows=10, slice_seconds=600, memory_ttl=3600)
        with local_service(settings, models) as api:
            written[name] = write(api, **case)
    return written


def write(api, request, text, cut, slices):
    kind = QAOptions if "questions" in request else ClassifyOptions
    plan = api.engine.catalog.plan(kind(**request))
    runner, store = api.runners[plan.model.name], api.engine.store
    names = [reading_name(plan.model.fingerprint, task) for task in plan.tasks]

    def bookmarks(id):
        return [Bookmark.at(row) for row in store.get(id, "readings", names)]

    def spent(id):
        passes, runner.num_passes = runner.num_passes, 0
        assert passes == sum(mark.reading.num_windows for mark in bookmarks(id))
        return {"id": id, "passes": passes}

    id = api.store(text, readings=[request])
    [job] = api.ended(id)
    assert job["status"] == "done", job
    finished = spent(id)

    api.headers["Idempotency-Key"] = "upload"
    id = api.begin_upload(len(text.encode()), readings=[request])
    del api.headers["Idempotency-Key"]
    api.append_all(id, [text.encode()[:cut]])
    document = asyncio.run(api.engine.documents.get(id))
    until(lambda: not any(mark.is_behind(document) for mark in bookmarks(id)))
    for name in names:  # as happens to an idle upload, so this reading needs a replay
        store.release_memory(id, name)
    half_sent = spent(id)

    is_stuck = limit(api.replicas[plan.model.name], dict(zip(plan.tasks, slices, strict=True)))
    id = api.store(text, readings=[request])
    until(is_stuck)
    half_read = spent(id)
    reading = bookmarks(id)[0].reading
    assert reading.num_filed or not plan.tasks[0].parts
    assert reading.paragraph.num_windows or plan.tasks[0].parts != "paragraphs"

    layouts = [Layout(plan.model.bundle.manifest, task.question) for task in plan.tasks]
    return {
        "reading": job["id"],
        "reply": job["result"],
        "replay": 0 if "max_windows" in request else sum(x.num_replay_windows for x in layouts),
        "finished": finished,
        "half_read": half_read,
        "half_sent": half_sent,
    }


def limit(replicas, slices_left):
    """Let each task have its number of slices. The next one never comes back."""
    do, held = replicas.do, []

    async def limited(work):
        if not slices_left[work.task]:
            held.append(work)
            await asyncio.Future()
        outcome = await do(work)
        slices_left[work.task] -= 1
        return outcome

    replicas.do = limited
    return lambda: held and not any(slices_left.values())
