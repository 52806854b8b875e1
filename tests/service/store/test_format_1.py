"""What format 1 stored must open whole in every later release. Never rewrite format_1/."""

import contextlib
import json
import sqlite3
import time
from pathlib import Path

import pytest
import redis

from tests.service.harness import Api, assert_problem, read_directly, same_as
from unabridged.server.state.records import ReadingRecord
from unabridged.store.base import Row
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.calibration import Calibration
from unabridged_model.tasks.qa import QA

SAMPLES = Path(__file__).with_name("format_1")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def restore_sqlite(folder):
    with contextlib.closing(sqlite3.connect(folder / "store.sqlite3")) as db, db:
        db.executescript((SAMPLES / "embedded.sql").read_text())
        db.execute("UPDATE documents SET expires_at = ?", [time.time() + 3600])


def restore_redis(url):
    """Bytes are written there as Latin-1."""
    with redis.Redis.from_url(url) as client:
        for command in json.loads((SAMPLES / "redis.json").read_text()):
            client.execute_command(*(word.encode("latin-1") for word in command))
            if command[0] != "ZADD" and ("{" in command[1] or ":alias:" in command[1]):
                client.expire(command[1], 3600)
        for id in client.zrange("unabridged:1:expiry", 0, -1):
            client.zadd("unabridged:1:expiry", {id: 1000 * (time.time() + 3600)})


@pytest.fixture
def api(serve, either_store):
    if "redis" in either_store:
        restore_redis(either_store["redis"])
    else:
        restore_sqlite(either_store["data_dir"])
    url = serve(**either_store, api_key=["acme:key", "other"]).url
    with Api(url, headers={"Authorization": "Bearer key"}) as api:
        yield api


def test_documents_keep_their_text_results_owner_and_key(api):
    assert len(api.get("/v1/documents").json()["documents"]) == len(EXPECTED)
    for document in EXPECTED.values():
        path = f"/v1/documents/{document['id']}"
        status = api.ok(api.get(path))
        assert api.get(f"{path}/text").content.decode() == document["text"]
        assert {name: status[name] for name in document["status"]} == document["status"]
        assert_problem(api.get(path, headers={"Authorization": "Bearer other"}), 404, "no document")
    text = EXPECTED["text"]
    [reading] = api.readings(text["id"])
    assert text["result"].items() <= reading["result"].items()
    body, key = {"text": text["text"], "classify": "label"}, {"Idempotency-Key": "first"}
    assert api.ok(api.post("/v1/documents", json=body, headers=key))["id"] == text["id"]


def test_an_upload_goes_on_with_its_reading(api, models):
    upload, rest = EXPECTED["upload"], " Signed in Zürich."
    offset, data = api.offset(upload["id"]), rest.encode("cp1252")
    api.append(upload["id"], offset, data, **{"Upload-Length": str(offset + len(data))})
    expected = read_directly(models["qa"], upload["text"] + rest, questions=["Who pays?"])
    assert api.ended(upload["id"])[0]["result"] == same_as(expected)


def test_a_reading_keeps_its_place():
    reading = ReadingRecord.at(Row(1, (SAMPLES / "bookmark.json").read_bytes()), QA()).reading
    assert reading.num_windows > 0
    assert reading.state.answers[0].text in EXPECTED["upload"]["text"]


def test_a_bundle_and_its_calibration_open():
    bundle = Bundle.open(SAMPLES / "bundle")
    assert (bundle.manifest.task, bundle.manifest.window, bundle.manifest.memory) == ("qa", 64, 48)
    assert Calibration.of(bundle).threshold == 0.25
