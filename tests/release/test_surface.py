"""The release's routes, fields, flags, functions and arguments are all still there."""

import copy
from pathlib import Path

import pytest

import unabridged
from tests.release import surface
from tests.service.harness import local_service
from unabridged.cli import app
from unabridged.settings import Settings

RELEASED = surface.parse(Path(__file__).with_name("surface.txt").read_text())


@pytest.fixture(scope="module")
def openapi(tmp_path_factory):
    with local_service(Settings(data_dir=tmp_path_factory.mktemp("store")), []) as api:
        return api.ok(api.get("/openapi.json"))


def faults(openapi):
    python = surface.of_python(name for name in RELEASED if name.startswith("unabridged"))
    today = surface.of_commands(app) | surface.of_routes(openapi) | python
    return list(surface.faults(RELEASED, today))


def test_all_that_was_released_is_there(openapi):
    assert faults(openapi) == []


def test_a_lost_route_field_or_command_is_noticed(openapi, monkeypatch):
    openapi = copy.deepcopy(openapi)
    schemas = openapi["components"]["schemas"]
    del openapi["paths"]["/predict"], schemas["Answer"]["properties"]["page"]
    openapi["paths"]["/v1/documents"]["get"]["parameters"].clear()
    schemas["QARequest"]["required"].append("top_k")
    monkeypatch.setattr(app, "registered_commands", app.registered_commands[1:])
    assert set(faults(openapi)) >= {
        "http post /predict is gone",
        "http post /v1/qa gives.results.answers has lost page",
        "http get /v1/documents has lost limit",
        "http post /v1/qa takes now requires top_k",
        "cli classify is gone",
    }


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        (lambda self, after="", limit=100, collection=None: None, []),
        (lambda self, limit=100, after="": None, ["no longer begins with after, limit"]),
        (lambda self, after="", *, limit=100: None, ["no longer begins with after, limit"]),
        (lambda self, after, limit=100: None, ["now requires after"]),
        (lambda self, after="", limit=100, *, tenant: None, ["now requires tenant"]),
        (lambda self, after="": None, ["has lost limit", "no longer begins with after, limit"]),
    ],
)
def test_a_changed_signature_is_noticed_unless_old_calls_work(documents, expected, monkeypatch):
    name = "unabridged:Client.documents"
    monkeypatch.setattr(unabridged.Client, "documents", documents)
    found = surface.faults({name: RELEASED[name]}, surface.of_python([name]))
    assert list(found) == [f"{name} {fault}" for fault in expected]
