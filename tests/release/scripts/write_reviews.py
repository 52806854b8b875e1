"""Format 2: stores with collections, corrections and a review that is still running."""

import threading
from pathlib import Path

from typer.testing import CliRunner

from unabridged.cli import app
from tests.service.harness import local_service, until
from unabridged.config.settings import Settings
from unabridged.tasks.model import Model
from unabridged_model.bundle.bundle import Bundle


def main(bundles, places, files, fields, folder):
    exact = Settings(precision="fp32", device="cpu")
    models = [Model.of(name, Bundle.open(Path(path)), exact) for name, path in bundles.items()]
    return {
        name: write(Settings(**place), models, files, fields, folder)
        for name, place in places.items()
    }


def write(settings, models, files, fields, folder):
    gate = threading.Event()
    with local_service(settings, models) as api:

        def add(name):
            query = {"name": name, "collection": "deals"}
            return api.ok(api.post("/v1/documents", params=query, content=files[name]))["id"]

        def review(ids):
            body = {"fields": fields, "document_ids": ids}
            return f"/v1/reviews/{api.ok(api.post('/v1/reviews', json=body))['id']}"

        ids = [add(name) for name in files]
        done = review(ids[:1])
        until(lambda: api.ok(api.get(done))["status"] == "done")
        said = {"document_id": ids[0], "field": "audit", "status": "found", "start": 0, "end": 7}
        api.ok(api.post(f"{done}/corrections", json=said))
        abandoned = api.begin_upload(99, collection="other", name="half.txt")
        added = ["add", str(folder), "--collection=added", f"--url={api.url}", "--no-wait"]
        assert CliRunner().invoke(app, added).exit_code == 0
        api.runners["label"].before = lambda _: gate.wait(60)
        running = review(ids)
        until(lambda: api.ok(api.get(running))["reviewed"] == 1)
        table = api.ok(api.get(done, params={"format": "json"}))
    gate.set()
    return {"ids": ids, "done": done, "running": running, "table": table, "abandoned": abandoned}
