import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.service.harness import assert_problem, leftovers, until
from tests.texts import prose
from unabridged.config.logs import JsonFormatter


def test_a_full_queue_gives_429_for_that_model_alone_and_recovers(serve):
    api, gate = serve(max_queue=2), threading.Event()
    api.runners["label"].before = lambda _: gate.wait()
    with ThreadPoolExecutor() as threads:
        queued = [threads.submit(api.ask, text="fee") for _ in range(2)]
        until(lambda: api.metric("open_requests", model="label") == 2)
        refused = api.post("/v1/classify", json={"text": "fee"})
        assert api.ask(text="fee", questions=["Who?"])["results"]
        gate.set()
    assert_problem(refused, 429, "2 requests")
    assert refused.headers["retry-after"] == "1"
    assert [reply.result() for reply in queued] == [api.ask(text="fee")] * 2


def test_large_bodies_in_flight_are_bounded_and_small_ones_still_pass(serve):
    api = serve(max_request_size=200_000, max_size_in_flight=200_000)
    with api.send_raw("PUT /v1/documents", {"Content-Length": 200_000}, b"x" * 190_000):
        until(lambda: api.metric("stored_bytes") == 190_000)
        assert_problem(api.put("/v1/documents", content=b"x" * 70_000), 429, "large requests")
        assert api.put("/v1/documents", content=b"x" * 20_000).status_code == 201
    until(lambda: api.put("/v1/documents", content=b"x" * 70_000).status_code == 201)


def test_a_request_that_cannot_meet_the_deadline_is_told_so_at_once(serve):
    api = serve(deadline=60)
    runner = api.runners["label"]
    runner.before = lambda _: time.sleep(0.02)
    for _ in range(2):  # the first takes one slice to learn the model's pace, the second none
        response = api.post("/v1/classify", json={"text": prose(200_000)})
        assert_problem(response, 422, "start a reading")
        assert runner.num_passes <= 3
    assert leftovers(api.ingress.settings) == []
    assert api.ask(text="the fee" + " " * 1_000_000)["usage"]["windows"]  # large, but few tokens


def test_the_forecast_counts_the_windows_that_max_windows_allows(serve):
    api = serve(deadline=60)
    api.runners["qa"].before = lambda _: time.sleep(0.02)
    body = {"text": prose(200_000), "questions": ["Who?"]}
    assert api.ask(**body, max_windows=2)["usage"]["windows_read"] == 2
    assert_problem(api.post("/v1/qa", json=body), 422, "max_windows")
    assert_problem(api.post("/v1/qa", json=body | {"max_windows": 4500}), 422, "max_windows")


def test_an_unexpected_error_is_logged_without_its_message(api, monkeypatch):
    def choke(options):
        raise KeyError(options.text)

    lines, handler = [], logging.Handler()
    handler.emit = lambda record: lines.append(JsonFormatter().format(record))
    monkeypatch.setattr(logging.getLogger("unabridged"), "handlers", [handler])
    monkeypatch.setattr(api.ingress.catalog, "plan", choke)
    assert_problem(api.post("/v1/classify", json={"text": "zebra"}), 500, "KeyError")
    assert "choke" in lines[0]
    assert "zebra" not in "".join(lines)
    until(lambda: api.metric("requests_total", status="500") == 1)
