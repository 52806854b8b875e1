"""A collection of invented contracts, and the requests that search it."""

from tests.service.harness import (
    until,
)
from tests.texts import prose

FOX = "The fox watches the warehouse."
QUERY = "Who watches the fox?"


def contract(count, seed=0, fox_at=None):
    """Of clauses that are one passage each, and so short that a window holds several."""
    clauses = (
        FOX if n == fox_at else f"The {prose(3, 999 * seed + n).strip()}." for n in range(count)
    )
    return "".join(
        f"{n + 1}.1 {text}\n{chr(12) * (n % 9 == 8)}\n" for n, text in enumerate(clauses)
    )


def indexed(api, name="deals"):
    def status():
        found = api.ok(api.get(f"/v1/collections/{name}"))
        return found["indexed"] + found["failed"] == found["documents"] and found

    return until(status)


def search(api, query=QUERY, **options):
    where = {} if "document_ids" in options else {"collection": "deals"}
    return api.ok(api.post("/v1/search", json={"query": query} | where | options))


def found_in(api, **options):
    return {hit["document_id"] for hit in search(api, top_k=100, **options)["hits"]}
