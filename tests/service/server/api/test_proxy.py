import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from tests.service.harness import assert_problem, until
from unabridged.cluster import shedding
from unabridged.cluster.proxy import AbsentIngress
from unabridged.server.api.problems import problem


@pytest.mark.parametrize("status", [404, 500, 503])
def test_rays_own_failure_tells_a_client_to_try_again(status):
    client = TestClient(AbsentIngress(PlainTextResponse("Path not found.", status)))
    response = client.patch("/v1/uploads/0")
    assert_problem(response, 503, "starting")
    assert {"retry-after", "tus-resumable"} <= response.headers.keys()
    for path in ("/", "/health", "/info", "/tokenize"):
        assert_problem(client.post(path), 503, "starting")
    assert client.get("/another/application").status_code == status


def test_an_ingress_that_dies_under_a_request_tells_a_client_to_try_again():
    async def silent(scope, receive, send):
        await receive()

    assert_problem(TestClient(AbsentIngress(silent)).patch("/v1/uploads/0"), 503, "restarting")


def test_the_services_own_failure_passes():
    response = TestClient(AbsentIngress(problem(404, "No document."))).get("/v1/documents/0")
    assert_problem(response, 404, "No document")


def test_the_proxy_repeats_a_429_by_itself_and_each_is_counted(serve, models, monkeypatch):
    monkeypatch.setattr(shedding, "_HOLDS_SECONDS", 600)
    api, gate = serve([models["qa"], models["bert"]], True, max_queue=2), threading.Event()
    api.runners["qa"].before = lambda _: gate.wait()
    body = {"text": 'the "model": "bert"', "questions": ["Who?"], "model": "qa"}
    with ThreadPoolExecutor() as threads:
        queued = [threads.submit(api.ask, **body) for _ in range(2)]
        try:
            until(lambda: api.metric("open_requests") == 2)
            refused = [api.post("/v1/qa", json=body) for _ in range(10)]
            assert api.ask(**body | {"model": "bert"})["results"]
        finally:
            gate.set()
    for response in refused:
        assert_problem(response, 429, "'qa'")
        assert response.headers["retry-after"] == "1"
    assert [reply.result() for reply in queued] == [api.ask(**body)] * 2
    assert api.metric("requests_total", route="/v1/qa", status="429") == 10
    until(lambda: api.metric("request_seconds_count", route="/v1/qa") == 5)  # one of the ten


def test_a_body_that_the_proxy_refuses_is_counted(serve):
    api = serve(is_proxied=True, max_request_size=100)
    assert_problem(api.put("/v1/documents", content=b"x" * 101), 413, "limit")
    assert api.metric("requests_total", status="413") == 1
