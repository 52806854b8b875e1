"""A long file is extracted in turns, and nothing that was done is lost."""

import contextlib
import json

import pytest

from tests.files import parsed, report_of
from tests.rigged_parser import Rig
from tests.service.harness import assert_problem, leftovers, local_service, until
from unabridged import Client, Reader
from unabridged.config.settings import Settings
from unabridged.server.agenda import agenda
from unabridged.server.documents import extractions
from unabridged.store.base import RECORD, RowChange
from unabridged.store.opening import open_store

REPORT = report_of(4)
PAGE = "<html><body><p>The buyer pays the fee.</p></body></html>"
FIELDS = {"fee": {"clause": "A fee.", "examples": ["The buyer pays the fee."]}}
ROWS = [f"pages:{number}" for number in range(9)]


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(agenda, "LEASE_SECONDS", 1)
    monkeypatch.setattr(extractions, "SAVE_SECONDS", 0)


def status_of(api, id):
    return api.ok(api.get(f"/v1/documents/{id}"))


def send(api, data=REPORT):
    api.append_all(id := api.begin_upload(len(data)), [data])
    return id


def text_of(api, id):
    until(lambda: status_of(api, id)["status"] != "extracting")
    return api.get(f"/v1/documents/{id}/text").text


def test_a_restart_goes_on_from_the_saved_pages_and_then_drops_them(
    either_store, monkeypatch, tmp_path
):
    rig, settings = Rig(monkeypatch, tmp_path, {2: "gate"}), Settings(**either_store)
    store = open_store(settings)
    with local_service(settings, []) as api:
        id = send(api)
        until(lambda: status_of(api, id)["progress"] == 0.5 and 2 in rig.begun)
    record, saved = *store.get(id, "status", [RECORD]), store.get(id, "readings", ROWS[:2])
    assert [json.loads(row.value)["format"] for row in saved] == [1, 1]
    later = RowChange("pages:0", b'{"format": 2}')  # which only a later release can use
    assert store.append(id, record.value, record.version, [later], 99)
    rig.open(2)
    with local_service(settings, []) as api:
        text = text_of(api, id)
        assert status_of(api, id)["progress"] == 1
    assert text == parsed(REPORT).text
    assert (text.count("Annual report"), text.count("subcontractor")) == (1, 5)
    assert rig.begun == [0, 1, 2, 0, 2, 3]
    assert not any(store.get(id, "readings", ROWS))
    assert store.census().num_bytes == len(REPORT) + len(text.encode())


def test_a_short_file_goes_between_the_pages_of_its_tenants_long_one(serve, monkeypatch, tmp_path):
    for name, value in {"_AT_ONCE": 1, "TURN_SECONDS": 0, "TURN_STARTS": 0}.items():
        monkeypatch.setattr(extractions, name, value)
    rig, api = Rig(monkeypatch, tmp_path, {1: "gate", 2: "gate"}), serve([])
    long = send(api)
    until(lambda: status_of(api, long)["progress"])
    short = send(api, PAGE.encode())
    until(lambda: api.ingress._extractions._slots.is_wanted)
    rig.open(1)
    assert text_of(api, short) == "The buyer pays the fee."
    assert status_of(api, long)["progress"] == 0.5
    rig.open(2)
    assert text_of(api, long) == parsed(REPORT).text
    assert [rig.begun.count(index) for index in (0, 1)] == [1, 1]


def test_a_file_that_outlasts_the_deadline_is_kept_and_a_review_waits(serve, monkeypatch, tmp_path):
    rig, api = Rig(monkeypatch, tmp_path, {1: "gate"}), serve([], deadline=0.1)
    response = api.post("/v1/documents", content=REPORT)
    assert (response.status_code, response.json()["status"]) == (202, "extracting")
    long = response.json()["id"]
    until(lambda: status_of(api, long)["progress"])
    assert_problem(api.get(f"/v1/documents/{long}/text"), 503, "25% is done")
    with Client(api.url) as client:
        review = client.start_review(FIELDS, document_ids=[long, api.store("It is free.")])
        assert until(lambda: client.review_status(review).reviewed) == 1
        assert client.review_status(review).error is None
        rig.open(1)
        assert [row.error for row in client.review_table(review).rows] == [None, None]


@pytest.mark.parametrize("is_deleted", [True, False])
def test_no_page_stays_of_a_file_that_is_deleted_or_fails(serve, monkeypatch, tmp_path, is_deleted):
    rig = Rig(monkeypatch, tmp_path, {1: "gate"})
    id = send(api := serve([], max_tenant_size=len(REPORT) + 500))
    until(lambda: status_of(api, id)["progress"])
    if is_deleted:
        api.delete(f"/v1/documents/{id}")
    rig.open(1)
    until(lambda: not api.ingress._agenda._in_hand)
    assert is_deleted or "limit of" in status_of(api, id)["error"]
    assert "Clause" not in str([x for x in leftovers(api.ingress.settings) if "bytes" not in x])


@pytest.mark.parametrize("method", ["upload", "tag", "review"])
@pytest.mark.parametrize("is_served", [True, False])
def test_a_caller_is_told_how_far_extraction_has_come(
    serve, monkeypatch, tmp_path, is_served, method
):
    rig, told = Rig(monkeypatch, tmp_path, {2: "gate"}), []

    def on_progress(stage, share):
        told.append((stage, share))
        if (stage, share) == ("extracting", 0.5):
            rig.open(2)

    options = {"tag": {"wordings": {"fee": {"examples": ["A fee."]}}}, "review": {"fields": FIELDS}}
    with Client(serve([]).url) if is_served else contextlib.nullcontext(Reader()) as host:
        getattr(host, method)(REPORT, on_progress=on_progress, **options.get(method, {}))
    shares = [share for stage, share in told if stage == "extracting"]
    assert (0.5 in shares, shares[-1], shares) == (True, 1, sorted(shares))
