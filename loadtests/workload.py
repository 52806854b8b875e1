"""What locust is told to do, and what it reports back. Both travel as JSON files."""

from typing import Any, Literal

from pydantic import BaseModel

Kind = Literal["short", "long", "uploads", "questions"]
Json = dict[str, Any]

MIX: dict[Kind, int] = {"short": 12, "long": 1, "uploads": 2, "questions": 1}


class Ask(BaseModel):
    request: Json
    expected: Json


class Case(BaseModel):
    kind: Kind
    text: str
    asks: list[Ask]


class Workload(BaseModel):
    format: Literal[1] = 1
    cases: list[Case]
    tolerance: float = 1e-4  # on scores
    rate: float | None = None  # visits begun a second; without it, users go as fast as they can
    patience: float = 0  # seconds for which to repeat a request through an outage
    chunk_size: int = 2000  # bytes, on average
    chunk_pause: float = 0.05


class Request(BaseModel):
    ended: float  # Unix time
    seconds: float
    method: str
    route: str
    status: int  # 0 if there was no reply


class Visit(BaseModel):
    """One case from start to end: a single request, or an upload with all that follows it."""

    ended: float
    seconds: float
    kind: Kind
    outcome: Literal["right", "refused", "wrong", "failed"]
    num_windows: int = 0
    detail: str = ""


def route_of(request: Json) -> str:
    return "/v1/qa" if "questions" in request else "/v1/classify"


def difference(reply: Any, expected: Any, tolerance: float, place: str = "reply") -> str | None:
    """Where a reply departs from the expected one, whichever document it is about."""
    if isinstance(reply, dict) and isinstance(expected, dict) and reply.keys() == expected.keys():
        parts = [(key, reply[key], expected[key]) for key in expected if key != "document"]
    elif isinstance(reply, list) and isinstance(expected, list) and len(reply) == len(expected):
        parts = list(zip(range(len(reply)), reply, expected, strict=True))
    else:
        are_scores = isinstance(reply, float) and isinstance(expected, float)
        is_same = abs(reply - expected) <= tolerance if are_scores else reply == expected
        return None if is_same else f"{place} is {reply!r:.80}, not {expected!r:.80}"
    found = (difference(one, other, tolerance, f"{place}.{key}") for key, one, other in parts)
    return next(filter(None, found), None)
