import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.service.harness import (
    BYTES,
    TUS,
    assert_problem,
    metadata,
    read_directly,
    same_as,
    until,
)
from tests.texts import awkward_texts, cut_at, prose

ASK = {"questions": ["Who signed?"], "top_k": 3}


def checksum(data, algorithm="sha1"):
    digest = base64.b64encode(hashlib.new(algorithm, data).digest()).decode()
    return {"Upload-Checksum": f"{algorithm} {digest}"}


@pytest.mark.parametrize(
    "name", ["bert", "roberta", "qa"], ids=["wordpiece", "bpe", "sentencepiece"]
)
def test_any_cutting_of_the_bytes_gives_the_result_of_one_request(serve, models, name):
    api = serve([models[name]], slice_windows=7)

    @settings(max_examples=12, suppress_health_check=[HealthCheck.too_slow])
    @given(text=awkward_texts, cuts=st.lists(st.integers(0, 20_000), min_size=1, max_size=12))
    def check(text, cuts):
        data = text.encode()
        id, offset = api.begin_upload(len(data), readings=[ASK]), 0
        for number, chunk in enumerate(cut_at(data, cuts)):
            api.append_all(id, [chunk], offset)
            offset += len(chunk)
            if number % 3 == 1:
                api.ask(document_id=id, **ASK)  # asking half way must leave no trace
        [reading] = api.ended(id)
        assert reading["result"] == same_as(api.ask(text=text, **ASK))
        assert reading["result"] == same_as(read_directly(models[name], text, **ASK))

    check()


def test_an_upload_cut_at_every_byte(serve, either_store, models):
    api, text = serve(**either_store), "é\r\n😀 供应商 e\u0301 " + prose(55)
    data = text.encode("utf-8-sig")
    id = api.begin_upload(len(data), readings=[ASK])
    api.append_all(id, cut_at(data, range(len(data))))
    assert api.ended(id)[0]["result"] == same_as(read_directly(models["qa"], text, **ASK))
    assert api.get(f"/v1/documents/{id}/text").content == text.encode()
    assert api.ingress.store.read(id, 0, len(data)) == data


def test_a_patch_dropped_half_way_is_resumed(api, models):
    text = prose(400)
    data = text.encode()
    id, half = api.begin_upload(len(data), classify="label"), data.index("é".encode(), 900) + 1
    headers = BYTES | {"Upload-Offset": 0, "Content-Length": len(data)}
    with api.send_raw(f"PATCH /v1/uploads/{id}", headers, data[:half]):
        until(lambda: api.offset(id) == half)
    api.append_all(id, [data[half:]], api.offset(id))
    assert api.ended(id)[0]["result"] == same_as(read_directly(models["label"], text))


def test_options_name_the_extensions(api):
    headers = api.options("/v1/uploads").headers
    assert headers["tus-version"] == "1.0.0"
    assert headers["tus-max-size"] == str(256 * 2**20)
    assert "sha1" in headers["tus-checksum-algorithm"].split(",")
    assert set(headers["tus-extension"].split(",")) == {
        *("creation", "creation-with-upload", "creation-defer-length"),
        *("checksum", "expiration", "termination"),
    }


def test_creation_with_upload_then_head_then_termination(api):
    sent = metadata(filename="é.txt", ttl="500") + ",flag"
    headers = BYTES | {"Upload-Length": "9", "Upload-Metadata": sent} | checksum(b"fee")
    created = api.post("/v1/uploads", content=b"fee", headers=headers)
    assert (created.status_code, created.headers["upload-offset"]) == (201, "3")
    url = created.headers["location"]
    head = api.head(url, headers=TUS).headers
    assert (head["upload-offset"], head["upload-length"], head["upload-metadata"]) == (
        "3",
        "9",
        sent,
    )
    assert (head["cache-control"], head["tus-resumable"]) == ("no-store", "1.0.0")
    lifetime = parsedate_to_datetime(head["upload-expires"]) - parsedate_to_datetime(head["date"])
    assert 400 < lifetime.total_seconds() < 600
    assert api.post(url, headers=TUS | {"X-HTTP-Method-Override": "DELETE"}).status_code == 204
    gone = api.head(url, headers=TUS)
    assert (gone.status_code, gone.headers["tus-resumable"]) == (404, "1.0.0")


def test_a_deferred_length_is_given_once(api):
    id = api.begin_upload()
    api.append_all(id, [b"the fee"])
    assert api.head(f"/v1/uploads/{id}", headers=TUS).headers["upload-defer-length"] == "1"
    assert_problem(api.append(id, 7, b"", **{"Upload-Length": "3"}), 400, "7 already")
    assert api.append(id, 7, b"s", **{"Upload-Length": "9"}).headers["upload-length"] == "9"
    assert_problem(api.append(id, 8, b"", **{"Upload-Length": "8"}), 400, "9 already")
    api.append_all(id, [b"."], 8)
    assert api.get(f"/v1/documents/{id}").json()["status"] == "complete"


@pytest.mark.parametrize(
    ("offset", "data", "headers", "status", "words"),
    [
        (0, b"x", {}, 409, "3 bytes are stored"),
        (-1, b"x", {}, 400, "whole number"),
        (3, b"x" * 7, {}, 413, "9 bytes"),
        (3, b"x", {"Content-Type": "text/plain"}, 415, "offset+octet-stream"),
        (3, b"x", {"Tus-Resumable": "0.2.2"}, 412, "1.0.0"),
        (3, b"x", checksum(b"y"), 460, "not stored"),
        (3, b"x", checksum(b"x", "sha512"), 400, "sha1"),
        (3, b"x", {"Upload-Checksum": "sha1 !"}, 400, "Base64"),
    ],
)
def test_a_refused_patch_changes_nothing(api, offset, data, headers, status, words):
    id = api.begin_upload(9)
    api.append_all(id, [b"fee"])
    assert_problem(api.append(id, offset, data, **headers), status, words)
    assert api.append(id, 3, b"s", **checksum(b"s", "sha256")).headers["upload-offset"] == "4"


@pytest.mark.parametrize(
    ("headers", "status", "words"),
    [
        ({}, 400, "Upload-Length"),
        ({"Upload-Defer-Length": "2"}, 400, "Upload-Defer-Length"),
        ({"Upload-Length": "5", "Upload-Defer-Length": "1"}, 400, "either"),
        ({"Upload-Length": str(2**40)}, 413, "256.0 MiB"),
        ({"Upload-Length": "5", "Upload-Metadata": "a !"}, 400, "Base64"),
        ({"Upload-Length": "5", "Upload-Metadata": metadata(classify="qa")}, 422, "not classify"),
    ],
)
def test_a_refused_creation_names_its_cause(api, headers, status, words):
    assert_problem(api.post("/v1/uploads", headers=TUS | headers), status, words)


def test_of_concurrent_appends_one_wins_and_the_rest_get_409(serve, either_store):
    ingresses = [serve(**either_store) for _ in range(2)]
    id = ingresses[0].begin_upload()
    with ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda n: ingresses[n % 2].append(id, 0, str(n) * 99), range(8))
        statuses = [reply.status_code for reply in replies]
    assert sorted(statuses) == [204] + [409] * 7
    assert ingresses[1].get(f"/v1/documents/{id}/text").text == str(statuses.index(204)) * 99


def test_a_blank_upload_fails_its_readings_with_the_cause(api):
    [reading] = api.ended(api.begin_upload(0, classify="label"))
    assert reading["status"] == "failed"
    assert "empty" in reading["error"]


def test_a_patch_with_a_wrong_checksum_does_not_fix_the_length(api):
    id = api.begin_upload()
    refused = api.append(id, 0, b"fee", **checksum(b"x"), **{"Upload-Length": "3"})
    assert_problem(refused, 460, "not stored")
    api.append_all(id, [b"a longer text"])


def test_one_patch_can_hold_a_whole_document_and_a_checksum_still_comes_first(serve):
    api = serve(is_proxied=True, max_request_size=1000, max_document_size=3_000_000)
    data = b"the fee " * 300_000
    plain, checked = api.begin_upload(len(data)), api.begin_upload(len(data))
    assert_problem(api.append(checked, 0, data[:-1] + b"!", **checksum(data)), 460, "not stored")
    assert api.offset(checked) == 0
    for id, headers in [(plain, {}), (checked, checksum(data))]:
        assert api.append(id, 0, data, **headers).headers["upload-offset"] == str(len(data))
        assert api.get(f"/v1/documents/{id}/text").content == data
    for endless in (data * 2, iter([data, data])):
        assert_problem(api.append(api.begin_upload(), 0, endless), 413, "2.9 MiB")
