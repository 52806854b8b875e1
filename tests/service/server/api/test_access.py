import re

import pytest

from tests.service.harness import BYTES, TUS, Api, assert_problem
from unabridged.config.loading import load_settings
from unabridged.server.api.middleware.access import PUBLIC, PUBLIC_PREFIX
from unabridged_client.errors import InputError

KEYS = ["acme:old-key", "acme:new-key", "other-key==", "acme"]
BODIES = {"/v1/classify": {}, "/v1/qa": {"questions": ["Who?"]}}


@pytest.fixture
def api(serve, either_store):
    return serve(**either_store, api_key=KEYS, max_tenant_documents=2, max_tenant_size=100)


def holding(key, api):
    return Api(api.url, headers={"Authorization": f"Bearer {key}"})


def operations(api):
    paths = api.get("/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def test_no_route_lets_one_tenant_reach_anothers_document(api):
    with holding("old-key", api) as owner:
        id = owner.begin_upload()
        owner.append_all(id, [b"the fee"])
        job, before = owner.start(id), owner.get(f"/v1/documents/{id}").json()
        routes = [each for each in operations(api) if "{document_id}" in each[1]]
        assert len(routes) >= 11
        for key in ("other-key==", "acme"):  # a key is not the tenant that shares its spelling
            with holding(key, api) as other:
                for method, path in routes:
                    url, headers = path.format(document_id=id, reading_id=job, page=1), BYTES.copy()
                    response = other.request(
                        method, url, content="{}", headers=headers | {"Upload-Offset": "7"}
                    )
                    assert response.status_code == 404, (method, path)
                for path, body in BODIES.items():
                    for accept in ("*/*", "text/event-stream"):
                        asked = body | {"document_id": id}
                        response = other.post(path, json=asked, headers={"Accept": accept})
                        assert_problem(response, 404, "no document")
                assert other.get("/v1/documents").json()["documents"] == []
        assert owner.get(f"/v1/documents/{id}").json() == before


def test_every_route_but_the_public_ones_needs_a_key(api):
    for method, path in operations(api):
        url = re.sub(r"{\w+}", "x", path)
        for authorization in ("", "Bearer", "Bearer old-ke", "Bearer acme:old-key", "Basic acme"):
            response = api.request(method, url, headers=TUS | {"Authorization": authorization})
            is_public = path in PUBLIC or path.startswith(PUBLIC_PREFIX) or method == "OPTIONS"
            assert (response.status_code == 401) != is_public, (method, path)
            assert ("tus-resumable" in response.headers) == ("uploads" in path), (method, path)
    overridden = api.options("/v1/uploads/x", headers=TUS | {"X-HTTP-Method-Override": "DELETE"})
    assert overridden.status_code == 401
    assert api.get("/v1/models").headers["www-authenticate"] == "Bearer"


def test_keys_of_one_name_share_documents_and_others_share_no_idempotency_key(api):
    def create(key):
        with holding(key, api) as client:
            response = client.post("/v1/documents", content="fee", headers={"Idempotency-Key": "k"})
            return client.ok(response)["id"]

    assert create("old-key") == create("new-key") != create("other-key==")


def test_each_tenant_has_its_own_quota(api):
    with holding("old-key", api) as owner, holding("other-key==", api) as other:
        first = owner.store("x" * 90)
        assert_problem(owner.post("/v1/documents", content="x" * 11), 403, "100 bytes")
        owner.store("x" * 10)
        assert_problem(owner.post("/v1/documents", content="x"), 403, "2 documents")
        other.store("x" * 100)
        assert owner.ask(text="the fee " * 200)["label"]  # a request stores nothing that counts
        owner.delete(f"/v1/documents/{first}")
        owner.store("x" * 90)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Proxy.example"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "["}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://proxy.example"}, 200),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_on_loopback_foreign_hosts_and_origins_are_refused(serve, headers, status):
    api = serve(allowed_hosts="proxy.example")
    assert api.get("/v1/models", headers=headers).status_code == status


def test_only_an_allowed_origin_gets_cors_and_it_can_read_the_proxys_refusals(serve):
    api = serve(is_proxied=True, allowed_origins="HTTPS://App.example:443/", max_request_size=9)
    page, other = {"Origin": "https://app.example"}, {"Origin": "https://app.example:8"}
    asks = {"Access-Control-Request-Method": "PATCH", "Access-Control-Request-Headers": "upload-x"}
    for response, status in [
        (api.options("/v1/uploads/0", headers=page | asks), 200),
        (api.head("/v1/uploads/0", headers=page | TUS), 404),
        (api.put("/v1/documents", content="x" * 10, headers=page), 413),
    ]:
        assert response.status_code == status
        assert response.headers.get_list("access-control-allow-origin") == [page["Origin"]]
    assert api.options("/v1/uploads/0", headers=other | asks).status_code == 400
    refused = api.head("/v1/uploads/0", headers=other | TUS)
    assert (refused.status_code, refused.headers["tus-resumable"]) == (403, "1.0.0")
    assert "access-control-allow-origin" not in refused.headers


@pytest.mark.parametrize("origin", ["*", "app.example", "https://app.example/page", "null"])
def test_an_origin_is_written_in_full(origin):
    with pytest.raises(InputError, match=r"https://app\.example\.com"):
        load_settings(allowed_origins=origin)
