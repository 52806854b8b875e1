"""Requests that schemathesis makes up from the OpenAPI document. None may cause a 5xx."""

import schemathesis
from hypothesis import HealthCheck, Phase, example, given, reject, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.errors import UnsupportedSchema

from tests.service.harness import TUS


@st.composite
def expressible(draw, cases):
    """Schemathesis cannot negate every nested model of a review. Another request is drawn then."""
    try:
        return draw(cases)
    except UnsupportedSchema:
        reject()


def test_no_request_causes_a_server_error(api):
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    statuses = set()

    def send(case):
        named = case.path_parameters or {}
        if "document_id" in named:  # a made-up id would only ever get a 404
            id = api.store("the fee", classify="label")
            real = {"document_id": id, "reading_id": api.readings(id)[0]["id"]}
            case.path_parameters = {name: real.get(name, named[name]) for name in named}
        elif "name" in named:
            case.path_parameters = {"name": "qa" if "context" in str(case.body) else "label"}
        response = case.call_and_validate(api.url, headers=TUS, checks=[not_a_server_error])
        statuses.add(response.status_code)

    quick = settings(
        max_examples=10, phases=[Phase.explicit, Phase.generate], suppress_health_check=HealthCheck
    )
    for operation in schema.get_all_operations():
        for mode in GenerationMode:
            if mode.is_positive or operation.ok().body:
                cases = operation.ok().as_strategy(generation_mode=mode)
                sending = given(expressible(cases))(send)
                if operation.ok().path.endswith("/readings"):  # few made-up ones suit a model
                    sending = example(
                        operation.ok().Case(body={}, path_parameters={"document_id": ""})
                    )(sending)
                quick(sending)()
    assert {200, 201, 202, 204, 422} <= statuses
