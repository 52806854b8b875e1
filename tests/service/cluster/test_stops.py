"""Processes killed during uploads. Every acknowledged byte stays, and no result changes."""

import contextlib
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.service.cluster.processes import family, is_gone, patiently, titled
from tests.service.harness import TUS, assert_problem, eventually, read_directly, same_as, until
from tests.texts import prose

TEXT = prose(2000)
DATA = TEXT.encode()
ASK = {"questions": ["Who signed?", "What is the fee?"], "top_k": 2}
CHUNK = 100


def kill_a_replica_of_each_model(cluster):
    for model in ("label", "qa", "lm"):
        cluster.replicas(model)[0].kill()


def kill_the_ingress(cluster):
    cluster.ingresses()[0].kill()


def kill_redis(cluster):
    cluster.redis.process.kill()
    cluster.redis.process.wait()
    for response in (cluster.api.get("/readyz"), cluster.api.post("/v1/documents", content="fee")):
        assert_problem(response, 503, "Redis is not available")
        assert response.headers["retry-after"]
    cluster.start_redis()


def kill_the_whole_service(cluster):
    """Only its first process. The others and Ray's folder must go with it."""
    processes = family(cluster.service.process)
    [janitor] = titled(cluster.service.process, "cluster.janitor")
    assert (folder := Path(janitor.cmdline()[-1])).exists()
    cluster.service.process.kill()
    eventually(lambda: all(map(is_gone, processes)))
    assert not folder.exists()
    cluster.start()


def upload(api, id, acknowledged):
    """Send the bytes as a tus client would, resuming wherever the service says."""
    while acknowledged[-1] < len(DATA):
        head = patiently(lambda: api.head(f"/v1/uploads/{id}", headers=TUS))
        offset = int(head.headers["upload-offset"])
        assert offset >= acknowledged[-1]
        response = patiently(lambda at=offset: api.append(id, at, DATA[at : at + CHUNK]))
        assert response.status_code in (204, 409), response.text  # 409: stored, but reply lost
        acknowledged.append(int(response.headers.get("upload-offset", offset)))


@pytest.mark.parametrize(
    "kill", [kill_a_replica_of_each_model, kill_the_ingress, kill_redis, kill_the_whole_service]
)
def test_a_kill_during_an_upload_loses_nothing(cluster, api, models, decoder, kill):
    readings = [{"model": "label"}, ASK, {"task": "perplexity"}]
    id, acknowledged = api.begin_upload(len(DATA), readings=readings), [0]
    stranded = api.store(TEXT, readings=readings)  # no client touches this one again
    with ThreadPoolExecutor() as threads:
        uploading = threads.submit(upload, api, id, acknowledged)
        until(lambda: all(reading["result"] for reading in api.readings(stranded)))
        assert acknowledged[-1] < len(DATA)
        assert "running" in [reading["status"] for reading in api.readings(stranded)]
        kill(cluster)
        uploading.result()

    expected = {
        "label": read_directly(models["label"], TEXT),
        "qa": read_directly(models["qa"], TEXT, **ASK),
        "lm": read_directly(decoder, TEXT, task="perplexity"),
    }
    for document in (id, stranded):
        assert api.get(f"/v1/documents/{document}/text").content == DATA
        results = {each["request"]["model"]: each["result"] for each in api.ended(document)}
        assert results == same_as(expected)
    assert cluster.keys("*:memory:*") == []


def test_ctrl_c_finishes_open_requests_and_leaves_no_process(cluster, api, models):
    processes, events = family(cluster.service.process), api.events(api.begin_upload())
    next(events)
    with ThreadPoolExecutor() as threads:
        with contextlib.ExitStack() as paused:  # or the request might end before the signal
            for replica in cluster.replicas("label"):
                replica.suspend()
                paused.callback(replica.resume)
            reply = threads.submit(api.ask, text=TEXT * 2)
            until(lambda: api.metric("open_requests"))
            os.killpg(cluster.service.process.pid, signal.SIGINT)  # as a terminal does
        assert reply.result() == same_as(read_directly(models["label"], TEXT * 2))
    assert list(events) == []
    assert cluster.service.process.wait(60) == 0
    assert [process for process in processes if not is_gone(process)] == []
