import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from tests.service.harness import assert_problem
from unabridged.api.problems import problem
from unabridged.cluster.proxy import AbsentIngress


@pytest.mark.parametrize("status", [404, 500, 503])
def test_rays_own_failure_tells_a_client_to_try_again(status):
    client = TestClient(AbsentIngress(PlainTextResponse("Path not found.", status)))
    response = client.patch("/v1/uploads/0")
    assert_problem(response, 503, "starting")
    assert {"retry-after", "tus-resumable"} <= response.headers.keys()
    assert client.get("/another/application").status_code == status


def test_an_ingress_that_dies_under_a_request_tells_a_client_to_try_again():
    async def silent(scope, receive, send):
        await receive()

    assert_problem(TestClient(AbsentIngress(silent)).patch("/v1/uploads/0"), 503, "restarting")


def test_the_services_own_failure_passes():
    response = TestClient(AbsentIngress(problem(404, "No document."))).get("/v1/documents/0")
    assert_problem(response, 404, "No document")
