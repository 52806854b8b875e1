"""The service on real Ray and real Redis."""

import contextlib
import json
import os
import time

import pytest

from tests.service.harness import assert_problem, read_directly, same_as, until
from tests.texts import prose


def test_two_replicas_share_a_document_and_equal_direct_reading(cluster, api, models):
    text, before = prose(4000), set(cluster.keys())
    rebuilds = api.metric("memory_rebuilds_total")
    assert api.ask(text=text) == same_as(read_directly(models["label"], text))
    assert api.ask(text=text, questions=["Who?"]) == same_as(
        read_directly(models["qa"], text, questions=["Who?"])
    )
    assert api.metric("memory_rebuilds_total") == rebuilds
    assert set(cluster.keys()) <= before


def test_no_replica_loads_torch(cluster, api):
    api.ask(text="fee")
    for process in cluster.replicas() + cluster.ingresses():
        libraries = " ".join(mapped.path for mapped in process.memory_maps())
        assert "tokenizers" in libraries or process not in cluster.ingresses()
        assert "onnxruntime" in libraries or process in cluster.ingresses()
        assert "libtorch" not in libraries


def test_replicas_keep_the_priority_that_the_service_was_given(cluster, api):
    assert {each.nice() for each in cluster.replicas() + cluster.ingresses()} == {os.nice(0)}


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_client_that_is_still_sending_can_read_its_413(cluster, api, is_chunked):
    block, before = b"fee " * 2**14, set(cluster.keys())
    content = (block for _ in range(320)) if is_chunked else block * 320
    response = api.put("/v1/documents", content=content)
    assert_problem(response, 413, "tus")
    until(lambda: set(cluster.keys()) <= before)


def test_abandoned_requests_stop_and_the_next_is_answered(cluster, api, models):
    text, before = prose(30_000), set(cluster.keys())
    body, windows = json.dumps({"text": text}).encode(), api.metric("windows_total")
    for _ in range(50):
        with api.send_raw("POST /v1/classify", {"Content-Length": len(body)}, body):
            time.sleep(0.01)
    assert api.ask(text="the fee") == same_as(read_directly(models["label"], "the fee"))
    until(lambda: api.metric("open_requests") == 0 and set(cluster.keys()) <= before)
    assert api.metric("windows_total") - windows < 30_000 / 48  # less than one of the fifty


def test_logs_are_json_with_request_ids_and_hold_no_text(cluster, api):
    secret = {"text": "zebra " * 900, "questions": ["Which quagga?"]}
    response = api.post("/v1/qa", json=secret, headers={"X-Request-ID": "mine-1"})
    assert response.headers["x-request-id"] == "mine-1"
    refused = api.post("/v1/documents?readings=quagga", json=secret)
    until(lambda: refused.headers["x-request-id"] in "".join(cluster.log_lines()))
    [line] = [json.loads(line) for line in cluster.log_lines() if "mine-1" in line]
    assert (line["request_id"], line["route"], line["status"]) == ("mine-1", "/v1/qa", 200)
    assert json.loads(cluster.log_lines()[0])["message"].endswith("on CPU at fp32.")
    assert not any("zebra" in line or "quagga" in line for line in cluster.log_lines())


@pytest.mark.parametrize("name", ["X-Request-ID", "X-Request-Timeout-Seconds", "X-Session-ID"])
def test_a_header_that_ray_reads_need_not_be_utf_8(api, name):
    response = api.get("/v1/models", headers={name.encode(): b"caf\xe9"})
    assert response.status_code == 200
    assert response.headers["x-request-id"].isascii()


def test_a_listener_that_leaves_is_no_failure(cluster, api):
    id, before = api.begin_upload(), len(cluster.log_lines())
    for _ in range(10):
        with contextlib.closing(api.events(id)) as events:
            next(events)
    until(lambda: sum("/events" in line for line in cluster.log_lines()[before:]) == 10)
    assert [line for line in cluster.log_lines()[before:] if '"info"' not in line] == []


def test_a_large_patch_and_its_text_pass_through_ray(api):
    data = b"the fee " * 2**19
    id = api.begin_upload(len(data))
    api.append_all(id, [data])
    assert api.get(f"/v1/documents/{id}/text").content == data
    api.delete(f"/v1/documents/{id}")
