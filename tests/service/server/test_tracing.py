"""Traces, as a collector on loopback receives them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.service.harness import until
from tests.texts import prose
from unabridged.config import tracing
from unabridged.config.settings import Settings

TRACE, CALLER, SECRET = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7", "Quillfeather"


class Collector(ThreadingHTTPServer):
    def __init__(self):
        self.bodies = bodies = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                bodies.append(self.rfile.read(int(self.headers["content-length"])))
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/traces"

    def spans(self):
        batches = [
            x for y in self.bodies for x in ExportTraceServiceRequest.FromString(y).resource_spans
        ]
        return [span for x in batches for scope in x.scope_spans for span in scope.spans]


@pytest.fixture
def collector():
    with Collector() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_trace_goes_through_ingress_replica_and_store_without_text(
    serve, either_store, collector
):
    api = serve(is_proxied=True, traces_url=collector.url, **either_store)
    id = api.store(f"{SECRET} {prose(300)}", name=SECRET)
    body = {"document_id": id, "questions": [f"Who is {SECRET}?"]}
    api.post(
        "/v1/qa", json=body | {"top_k": 2}, headers={"traceparent": f"00-{'1' * 32}-{CALLER}-00"}
    )
    body["questions"] = [f"Where is {SECRET}?"]
    reply = api.ok(
        api.post("/v1/qa", json=body, headers={"traceparent": f"00-{TRACE}-{CALLER}-01"})
    )
    api.get("/healthz")
    api.get(f"/v1/documents/{SECRET}?name={SECRET}", headers={"traceparent": SECRET})
    until(lambda: any(x.name == "GET /v1/documents/{document_id}" for x in collector.spans()))

    spans = {x.span_id: x for x in collector.spans() if x.trace_id.hex() == TRACE}
    [root] = [x for x in spans.values() if x.parent_span_id not in spans]
    assert (root.name, root.parent_span_id.hex()) == ("POST /v1/qa", CALLER)
    links = {(spans[x.parent_span_id].name, x.name) for x in spans.values() if x is not root}
    assert {(root.name, "replica qa"), ("replica qa", "store put")} <= links
    assert any(above == root.name and name.startswith("store ") for above, name in links)
    counts = [y.value.int_value for x in spans.values() for y in x.attributes if "windows" in y.key]
    assert sum(counts) == reply["usage"]["windows_read"]

    requests = [x.name for x in collector.spans() if not x.parent_span_id or x == root]
    assert requests == ["POST /v1/documents", root.name, "GET /v1/documents/{document_id}"]
    assert b"\x11" * 16 not in {x.trace_id for x in collector.spans()}  # its caller kept none
    for private in (SECRET, id):
        assert private.encode() not in b"".join(collector.bodies)


def test_without_an_address_no_tracer_is_made(serve, monkeypatch):
    monkeypatch.setattr(tracing, "Tracer", None)
    headers = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
    assert serve().post("/v1/classify", json={"text": "fee"}, headers=headers).is_success


def test_the_standard_variables_give_the_address(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318/")
    assert Settings().traces_url == "http://127.0.0.1:4318/v1/traces"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://127.0.0.1:4318/own")
    assert Settings().traces_url == "http://127.0.0.1:4318/own"
    with pytest.raises(ValueError, match="write it as in http://"):
        Settings(traces_url="collector:4318")
