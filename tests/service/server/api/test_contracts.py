"""What a program can rely on: a pinned version, and the names of options and operations."""

import re

import pytest

from tests.service.harness import assert_problem
from unabridged import Client
from unabridged_client.errors import ServiceError
from unabridged_client.schema.qa import QAOptions

OTHER = "0123456789abcdef"


def test_a_pinned_request_gets_409_from_another_version_before_any_work(serve, models, vectors):
    api = serve([models["label"], models["qa"], vectors])
    id, asked = api.store("the fee"), {"questions": ["Who pays?"]}
    for name, path, body in [
        ("label", "/v1/classify", {"text": "fee"}),
        ("qa", "/v1/qa", asked | {"document_ids": [id]}),
        ("qa", f"/v1/documents/{id}/readings", asked),
        ("vectors", "/v1/embeddings", {"input": "fee"}),
        ("vectors", "/models/vectors", {"inputs": "fee"}),
        ("label", "/models/label", {"inputs": "fee"}),
        ("label", "/predict", {"inputs": "fee"}),
    ]:
        own = api.ingress.catalog.named(name).fingerprint
        before = api.runners[name].num_passes
        assert_problem(api.post(path, json=body | {"fingerprint": OTHER}), 409, own)
        assert api.runners[name].num_passes == before
        api.ok(api.post(path, json=body | {"fingerprint": own}))
    creation = {"text": "fee", "readings": [{"fingerprint": OTHER}]}
    assert_problem(api.post("/v1/documents", json=creation), 409, OTHER)
    with Client(api.url) as client:
        with pytest.raises(ServiceError, match=OTHER) as refusal:
            client.classify(b"the fee", fingerprint=OTHER)
        assert refusal.value.status == 409
        assert client.classify(b"the fee", fingerprint=models["label"].fingerprint).label
        assert len(client.documents().documents) == 1


def test_a_pin_does_not_make_another_reading(api, models):
    asked, id = {"questions": ["Who pays?"]}, api.store("the fee")
    assert QAOptions(**asked, fingerprint=OTHER).identity() == asked
    assert api.start(id, **asked, fingerprint=models["qa"].fingerprint) == api.start(id, **asked)
    assert "fingerprint" not in api.readings(id)[0]["request"]


def test_an_unknown_option_is_answered_with_those_that_exist(api):
    response = api.post("/v1/qa", json={"text": "fee", "question": "Who pays?"})
    assert_problem(response, 422, "`question`: no such option. These exist:")
    assert {"questions", "top_k", "text"} <= set(re.findall(r"\w+", response.json()["detail"]))
    nested = api.post("/v1/documents", json={"text": "fee", "readings": [{"evidenc": 1}]})
    assert_problem(nested, 422, "evidenc`: no such option. These exist: task, model")
    [warning] = api.ok(api.post("/v1/documents?colection=a", content="fee"))["warnings"]
    assert " collection," in warning


def test_operations_have_plain_names(api):
    paths = api.ok(api.get("/openapi.json"))["paths"]
    names = [each["operationId"] for methods in paths.values() for each in methods.values()]
    assert len(set(names)) == len(names)
    assert {"classify", "qa", "search", "create_document", "start_review"} <= set(names)
    assert [x for x in names if not re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", x)] == []
