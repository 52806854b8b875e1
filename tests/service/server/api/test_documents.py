import json
import shutil
import subprocess
import threading

import pytest

from tests.needs import need
from tests.service.harness import TUS, assert_problem, leftovers, read_directly, same_as, until
from tests.texts import prose

TEXT = prose(400)


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"text": TEXT}},
        {"content": TEXT.encode()},
        {"content": TEXT.encode("utf-8-sig")},
        {"files": {"file": ("any.name", TEXT.encode())}},
    ],
    ids=["json", "raw", "byte order mark", "multipart"],
)
def test_a_document_is_stored_whole_and_read_on_creation(api, models, body):
    response = api.post("/v1/documents?classify=label", **body)
    assert response.status_code == 201
    document = api.get(response.headers["location"]).json()
    assert (document["status"], document["characters"]) == ("complete", len(TEXT))
    assert api.get(f"/v1/documents/{document['id']}/text").content == TEXT.encode()
    [reading] = api.ended(document["id"])
    assert reading["result"] == same_as(read_directly(models["label"], TEXT))


def test_curl_streams_a_document_and_reading_starts_before_it_ends(api, models):
    need(shutil.which("curl"), "needs curl")
    command = ["curl", "-sS", "--noproxy", "*", "-T", "-", f"{api.url}/v1/documents?classify="]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as curl:
        text = prose(15_000)  # more than curl's buffer
        curl.stdin.write(text.encode())
        curl.stdin.flush()
        [listed] = until(lambda: api.get("/v1/documents").json()["documents"])
        assert listed["status"] == "uploading"
        until(lambda: any(reading["result"] for reading in api.readings(listed["id"])))
        assert json.loads(curl.communicate(b" end")[0])["id"] == listed["id"]
    assert api.get(f"/v1/documents/{listed['id']}/text").text == text + " end"


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": b" \n"}, 422, "blank"),
        ({"content": b"caf\xe9" * 9, "params": {"charset": "utf-8"}}, 422, "not UTF-8"),
        ({"content": b"x" * 1001}, 413, "limit of 1000"),
        ({"json": {"txt": "a"}}, 422, "`text`"),
        ({"json": [1]}, 422, "The request"),
        ({"json": {"text": "a", "classify": "nope"}}, 404, "no model"),
        ({"json": {"text": "a", "readings": [{"questions": []}]}}, 422, "questions"),
        ({"json": {"text": "a", "ttl": 10**12}}, 422, "`ttl`"),
        ({"content": b"a", "params": {"readings": "[{"}}, 422, "JSON list"),
        ({"content": b"{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
        ({"files": [("a", b"x"), ("b", b"y")]}, 422, "2 files"),
    ],
)
def test_a_refused_document_names_the_cause_and_leaves_nothing(serve, request_, status, words):
    api = serve(max_document_size=1000)
    assert_problem(api.post("/v1/documents", **request_), status, words)
    assert leftovers(api.ingress.settings) == []


def test_a_creation_that_is_dropped_leaves_nothing(api):
    with api.send_raw("PUT /v1/documents", {"Content-Length": 999}, b"half"):
        until(lambda: leftovers(api.ingress.settings))
    until(lambda: not leftovers(api.ingress.settings))


def test_an_idempotency_key_makes_one_document(serve, either_store):
    api, key = serve(**either_store), {"Idempotency-Key": "k"}
    first, again = (api.post("/v1/documents?classify=", content=TEXT, headers=key) for _ in "12")
    assert first.json()["id"] == again.json()["id"]
    assert len(again.json()["readings"]) == 1
    for other in (TEXT + "x", TEXT[:-1], "x" + TEXT[1:]):
        response = api.post("/v1/documents?classify=", content=other, headers=key)
        assert_problem(response, 422, "Idempotency-Key")
    assert_problem(api.post("/v1/documents", content=TEXT, headers=key), 422, "Idempotency-Key")
    assert api.get(f"/v1/documents/{first.json()['id']}/text").text == TEXT
    assert len(api.get("/v1/documents").json()["documents"]) == 1


def test_a_retry_with_the_key_finishes_a_creation_that_hangs(api):
    key, data = {"Idempotency-Key": "k"}, TEXT.encode()
    with api.send_raw("PUT /v1/documents", key | {"Content-Length": len(data)}, data[:500]):
        until(lambda: [d for d in api.get("/v1/documents").json()["documents"] if d["size"]])
        id = api.put("/v1/documents", content=data, headers=key).json()["id"]
    until(lambda: api.metric("requests_total", method="PUT") == 2)
    assert api.get(f"/v1/documents/{id}/text").text == TEXT


def test_documents_are_listed_a_page_at_a_time(api):
    ids = sorted(api.store("fee") for _ in range(5))
    first = api.get("/v1/documents?limit=3").json()
    second = api.get(f"/v1/documents?limit=3&after={first['next']}").json()
    assert [document["id"] for document in first["documents"] + second["documents"]] == ids
    assert second["next"] is None


def test_a_document_expires_after_its_last_use(serve, either_store):
    api = serve(**either_store)
    brief, kept = api.store("fee", ttl=1), api.store("fee", ttl=500)
    before = api.get(f"/v1/documents/{kept}").json()["expires_at"]
    until(lambda: api.get(f"/v1/documents/{brief}").status_code == 404)
    api.ask(document_id=kept)
    assert api.get(f"/v1/documents/{kept}").json()["expires_at"] > before
    assert [document["id"] for document in api.get("/v1/documents").json()["documents"]] == [kept]


def test_deleting_during_a_slice_removes_every_key(serve, either_store):
    api, reached, gate = serve(**either_store), threading.Event(), threading.Event()
    runner = api.runners["label"]
    runner.before = lambda _: runner.num_passes == 4 and (reached.set(), gate.wait())
    id = api.store(TEXT, classify="label")
    reached.wait()
    assert api.ingress.store.memory_bytes() > 0
    assert api.delete(f"/v1/documents/{id}").status_code == 204
    gate.set()
    until(lambda: not api.ingress._agenda._in_hand)
    assert leftovers(api.ingress.settings) == []
    assert_problem(api.delete(f"/v1/documents/{id}"), 404, "no document")


FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends


@pytest.mark.parametrize("first", ['"verbatim": true', '"charset": "utf-8"', '"ttl": 60'])
def test_a_request_by_curl_may_start_with_any_option(api, first):
    made = api.ok(api.post("/v1/documents", content=f'{{{first}, "text": "hi"}}', headers=FORM))
    assert (api.get(f"/v1/documents/{made['id']}/text").text, made["warnings"]) == ("hi", [])


@pytest.mark.parametrize("body", ['{"tll": 60, "text": "hi"}', "text=hi&ttl=60"])
def test_a_file_that_may_have_been_meant_as_a_request_is_warned_of(api, body):
    made = api.ok(api.post("/v1/documents", content=body, headers=FORM))
    assert api.get(f"/v1/documents/{made['id']}/text").text == body
    assert "stored as a file" in made["warnings"][0]


def test_unknown_options_in_a_query_or_a_form_are_warned_of(api):
    def named(warnings):
        return [warning.split("'")[1] for warning in warnings]

    parts = {"files": {"file": ("a.txt", b"fee")}, "data": {"clasify": "", "charset": "utf-8"}}
    made = api.ok(api.post("/v1/documents?tll=5&ttl=50", **parts))
    assert (named(made["warnings"]), made["ttl"]) == (["tll", "clasify"], 50)
    upload = api.post("/v1/uploads?tll=5", headers=TUS | {"Upload-Length": "3"})
    assert named(json.loads(upload.headers["x-warnings"])) == ["tll"]
    reply = api.ok(api.post("/v1/classify?pooling=max", json={"text": "fee"}))
    assert named(reply["warnings"]) == ["pooling"]
