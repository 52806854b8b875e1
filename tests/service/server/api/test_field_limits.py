"""Every limit is checked before the work, and large replies are made off the event loop."""

import asyncio
import threading
import tracemalloc
from dataclasses import replace

import pytest

from tests.service.harness import TUS, assert_problem, leftovers, metadata
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.sharing import threads
from unabridged_client.schema import common
from unabridged_client.schema.documents import DocumentRequest

LONG = "fee" + " " * 100_000
SMALLEST = {
    "/v1/classify": {"text": "fee", "model": "label"},
    "/v1/qa": {"text": "fee", "questions": ["Who?"]},
    "/v1/tag": {"text": "fee"},
    "/v1/embed": {"text": "fee"},
    "/v1/rerank": {"text": "fee", "query": "fee"},
    "/v1/search": {"query": "fee", "collection": "c"},
    "/v1/embeddings": {"input": "fee"},
    "/embed": {"inputs": "fee"},
    "/rerank": {"query": "fee", "texts": ["fee"]},
    "/predict": {"inputs": "fee"},
    "/v1/documents": {"text": "fee"},
    "/v1/reviews": {"fields": {"fee": "What is the fee?"}, "collection": "c"},
    "/v1/reviews/check": {"fields": {"fee": "What is the fee?"}},
}
TEXTS = {"text", "documents", "input", "inputs", "texts"}


@pytest.fixture
def api(serve, models, bundles):
    exact = Settings(precision="fp32", device="cpu")
    others = [Model.of(x, bundles("bert", x), exact) for x in ("tokens", "vector", "one_logit")]
    return serve([models["label"], models["qa"], *others])


def fields(api):
    """Each option of each route, with the JSON types that it takes."""
    spec = api.get("/openapi.json").json()
    for path in SMALLEST:
        body = spec["paths"][path]["post"]["requestBody"]["content"]["application/json"]
        if path == "/v1/documents":  # it takes files too, so it reads its own body
            about = DocumentRequest.model_json_schema()
        else:
            about = spec["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
        for name, field in about["properties"].items():
            if name not in TEXTS:
                yield path, name, {each.get("type") for each in field.get("anyOf", [field])}


def test_every_option_has_a_limit_that_is_checked_before_any_pass(api):
    too_much = {"string": [LONG], "array": [[LONG], ["fee"] * 5000], "object": [{"key": LONG}]}
    tried = 0
    for path, name, kinds in fields(api):
        for value in (value for kind in kinds for value in too_much.get(kind, ())):
            body = SMALLEST[path] | {name: value}
            if name in ("document_id", "document_ids", "collection"):
                body = {
                    k: v for k, v in body.items() if k == name or k not in ("text", "collection")
                }
            response, tried = api.post(path, json=body), tried + 1
            assert response.status_code in (404, 422), (path, name)
            assert len(response.content) < 3000, (path, name)
    assert api.post("/embed", json={"inputs": "fee", "dimensions": 9999}).status_code == 422
    assert tried > 40
    assert sum(runner.num_passes for runner in api.runners.values()) == 0


def test_no_number_is_too_large_to_be_answered_or_refused(api):
    for path, name, kinds in fields(api):
        if "integer" in kinds:
            assert api.post(path, json=SMALLEST[path] | {name: 10**400}).status_code < 500, name


def test_labels_are_counted_before_they_go_into_the_template(serve, models):
    label = models["label"]
    names = {"labels": ["entailment", "neutral", "contradiction"], "pair_template": ["x"]}
    manifest = label.bundle.manifest.model_copy(update=names)
    api = serve([replace(label, bundle=replace(label.bundle, manifest=manifest))])
    body = {"text": "fee", "candidate_labels": list(map(str, range(20_000)))}
    tracemalloc.start()
    response = api.post("/v1/classify", json=body | {"hypothesis_template": "{}" + "x" * 10_000})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_problem(response, 422, "20000 candidate labels")
    assert peak < 20e6  # the hypotheses would take 200 MB


@pytest.mark.parametrize("path", ["/v1/qa", "/v1/documents", "/embed"])
def test_json_of_very_many_values_is_not_parsed(api, path):
    body = '{"text": "fee", "x": [' + "{}," * 200_000 + "not even JSON"
    response = api.post(path, content=body, headers={"Content-Type": "application/json"})
    assert_problem(response, 413, "too many values")
    assert api.ask(text='fee", [{\\' * 100 + " " * 200_000, model="label")["label"]


def test_too_many_readings_are_refused_before_any_is_written(serve, monkeypatch):
    api = serve(max_readings=3)
    monkeypatch.setattr(api.ingress.store, "create", None)
    readings = [{"questions": [f"Who is {number}?"]} for number in range(4)]
    assert_problem(api.post("/v1/documents", json={"text": "a", "readings": readings}), 422, "3 r")


def test_long_requests_and_metadata_count_toward_the_quota(serve, either_store):
    api = serve(**either_store, max_tenant_size=12_000)
    id, padding = api.store("the fee"), " " * 9000
    api.start(id, questions=["Who?" + padding])
    refused = api.post(f"/v1/documents/{id}/readings", json={"questions": ["What?" + padding]})
    assert_problem(refused, 403, "12,000 bytes")
    headers = TUS | {"Upload-Length": "1", "Upload-Metadata": metadata(junk=padding)}
    assert_problem(api.post("/v1/uploads", headers=headers), 403, "12,000 bytes")
    api.delete(f"/v1/documents/{id}")
    assert leftovers(api.ingress.settings) == []


def test_a_large_reply_is_built_parsed_and_written_off_the_event_loop(serve, monkeypatch):
    on_loop = []

    def note(frame, event, _):
        if event == "call" and frame.f_code is common._pause.__code__:
            on_loop.append(bool(asyncio._get_running_loop()))

    text = "\n\n".join(f"The fee is {number}." for number in range(60))
    monkeypatch.setattr(threads, "_LARGE", 200)
    monkeypatch.setattr(threads, "_COMPUTING", threads.FairThreads(1, 1, "watched"))
    threading.setprofile(note)
    try:
        api = serve(slice_windows=500)
        id = api.store(text, readings=[{"by": "paragraph", "evidence": 0}])
        [reading] = api.ended(id)
        assert len(reading["result"]["paragraphs"]) == 60
        assert api.get(f"/v1/documents/{id}/readings/{reading['id']}").json() == reading
        assert [data for _, name, data in api.events(id) if name == "done"] == [reading]
        assert api.ask(document_id=id, by="paragraph", evidence=0) == reading["result"]
    finally:
        threading.setprofile(None)
    assert on_loop.count(False) > 300
    assert not any(on_loop)
