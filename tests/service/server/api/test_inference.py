import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import redis

from tests.service.harness import assert_problem, leftovers, read_directly, same_as, until
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.readings.dispatcher import Dispatcher
from unabridged_model.bundle.calibration import Calibration

QUESTIONS = ["Who signed?", "What is the fee?"]


@pytest.mark.parametrize("num_words", [1, 15, 600])
def test_a_request_equals_direct_reading_and_leaves_nothing(serve, either_store, models, num_words):
    api, text = serve(**either_store), "\ufeff" + prose(num_words)
    assert api.ask(text=text) == same_as(read_directly(models["label"], text))
    reply = api.ask(text=text, questions=QUESTIONS, top_k=3)
    assert reply == same_as(read_directly(models["qa"], text, questions=QUESTIONS, top_k=3))
    assert reply["usage"]["windows"] == reply["usage"]["windows_read"]
    for answer in reply["results"][0]["answers"]:
        assert text[answer["start"] : answer["end"]] == answer["text"]
    assert leftovers(api.ingress.settings) == []


def test_two_replicas_take_turns_through_redis_and_memory_does_not_grow(
    serve, redis_url, models, monkeypatch
):
    monkeypatch.setattr(Dispatcher, "num_idle", lambda *_: 1)  # a range would replay windows
    api, text, sizes = serve(redis=redis_url, replicas=2), prose(1200), []
    with redis.Redis.from_url(redis_url) as client:
        api.runners["label"].before = lambda _: sizes.extend(
            sum(map(len, client.hvals(key))) for key in client.keys("*:memory:*")
        )
        reply = api.ask(text=text)
    assert reply == same_as(read_directly(models["label"], text))
    assert reply["usage"]["windows"] > 50
    assert api.runners["label"].num_passes == reply["usage"]["windows"]  # so nothing was replayed
    assert sizes[:3] == [0, 0, 0]
    assert len(set(sizes[3:])) == 1
    assert sizes[-1] > 48 * 64 * 4 * 2


def test_each_kind_of_classifier_has_its_reply(serve, bundles):
    heads = ("multi_label", "regression")
    api = serve([Model.of(head, bundles("xlnet", head), Settings()) for head in heads])
    reply = api.ask(text=prose(99), model="multi_label", pooling="max")
    assert reply["labels"] == [label for label, score in reply["scores"].items() if score >= 0.5]
    mean = api.ask(text=prose(99), model="multi_label")["scores"]
    assert all(mean[label] < score for label, score in reply["scores"].items())
    reply = api.ask(text=prose(99), model="regression")
    assert (reply["label"], reply["scores"]) == (None, {"value": reply["value"]})
    assert_problem(api.post("/v1/classify", json={"text": "x"}), 422, "multi_label or regression")
    asked = {"text": "x", "questions": ["y"]}
    assert_problem(api.post("/v1/qa", json=asked), 422, "No model here answers questions")


def test_a_fitted_threshold_leaves_out_weak_answers_unless_told_not_to(serve, models):
    request = {"text": prose(30), "questions": QUESTIONS[:1], "top_k": 20}

    def spans(reply):
        return [each | {"status": None} for each in reply["results"][0]["answers"]]

    everything = spans(read_directly(models["qa"], **request))
    between = (everything[4]["score"] + everything[5]["score"]) / 2
    api = serve(
        [
            replace(models["qa"], name=name, calibration=Calibration(**fields))
            for name, fields in {
                "fitted": {"threshold": between, "num_examples": 99},
                "strict": {"threshold": 1, "num_examples": 99},
                "unfitted": {"shift": -99},
            }.items()
        ]
    )

    def answers(**options):
        return spans(api.ask(**request, **options))

    assert answers(model="fitted") == same_as(everything[:5])
    assert answers(model="fitted", allow_no_answer=False) == same_as(everything)
    assert answers(model="strict", allow_no_answer=True) == []
    assert api.ask(**request, model="strict")["results"][0]["status"] == "unsure"  # by its words
    assert len(answers(model="unfitted")) == 20
    assert answers(model="unfitted", allow_no_answer=True) == []


def test_text_lost_to_unknown_tokens_is_a_warning(api):
    assert "3 characters" in api.ask(text="the fee ☃☃☃")["warnings"][0]


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("classify", '{"text": ""}', 422, "empty"),
        ("classify", r'{"text": " \u200b\n"}', 422, "blank"),
        ("classify", '{"text": "abc', 422, "JSON is not valid"),
        ("classify", b"\xff\xfe{", 400, "pars"),
        ("classify", "", 422, "required"),
        ("classify", "[1]", 422, "object"),
        ("classify", "{}", 422, "either `text` or `document_id`"),
        ("classify", '{"text": 5}', 422, "`text`"),
        ("classify", r'{"text": "a \ud83d"}', 422, "lone surrogate"),
        ("classify", r'{"text": "a", "\ud83d": 1}', 422, "unicode"),
        ("classify", r'{"text": "a", "model": "\ud83d"}', 404, "no model"),
        ("classify", '{"text": "a", "polling": "max"}', 422, "`polling`"),
        ("classify", '{"text": "a", "model": "../x"}', 404, "Served: label, qa"),
        ("classify", '{"text": "a", "model": "qa"}', 422, "answers questions"),
        ("classify", '{"document_id": "}:status"}', 404, "no document"),
        ("qa", '{"text": "a", "questions": []}', 422, "`questions`"),
        ("qa", '{"text": "a", "questions": [" "]}', 422, "question is empty"),
        ("qa", '{"text": "a", "questions": ["%s"]}' % ("the " * 600), 422, "limit of 256"),
        ("qa", '{"text": "a", "questions": ["b", "%s"]}' % ("the " * 50), 422, "Question 2"),
        ("qa", '{"text": "a", "questions": [%s"b"]}' % ('"b",' * 64), 422, "limit is 64"),
        ("qa", '{"text": "a", "questions": ["b"], "top_k": 0}', 422, "`top_k`"),
        ("nowhere", "{}", 404, "/docs"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_cause_and_the_service_lives(api, route, body, status, words):
    assert_problem(api.post(f"/v1/{route}", content=body), status, words)
    assert api.post("/v1/classify", content='{"text": "fee"}').status_code == 200


def test_classify_and_qa_run_at_once_on_shared_tokenizers(api):
    requests = [{"text": prose(200)}, {"text": prose(200), "questions": QUESTIONS}]
    expected = [api.ask(**request) for request in requests]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda request: api.ask(**request), requests * 8)) == expected * 8


def test_a_request_past_its_deadline_stops_and_points_to_readings(serve):
    api, gate = serve(deadline=0.2), threading.Event()
    api.runners["label"].before = lambda _: gate.wait()
    assert_problem(api.post("/v1/classify", json={"text": prose(2000)}), 504, "readings")
    gate.set()
    until(lambda: not leftovers(api.ingress.settings))
    assert api.runners["label"].num_passes <= 1


def test_the_service_describes_itself(api):
    api.ask(text="fee")
    label, qa = api.get("/v1/models").json()["models"]
    assert (label["task"], label["memory"], qa["task"], qa["device"]) == (
        "classify",
        48,
        "qa",
        "cpu",
    )
    assert api.get("/healthz").json() == {"status": "ok"}
    assert api.get("/readyz").json()["store"] == "embedded"
    assert "/openapi.json" in api.get("/docs").text
    assert "/v1/uploads/{document_id}" in api.get("/openapi.json").json()["paths"]
    assert api.metric("requests_total", route="/v1/classify", status="200") == 1
    assert api.metric("windows_total", model="label") == 1
