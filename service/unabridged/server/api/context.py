"""What routes are given."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders

from unabridged.server.ingress import Ingress
from unabridged.server.sharing.threads import compute
from unabridged.server.state.records import DocumentRecord
from unabridged_client.errors import InputError, TooLargeError
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import DocumentOptions

# `file --mime` says "binary" or "unknown-8bit" when it does not know.
_CHARSET = re.compile(r';\s*charset="?(?!binary|unknown)([^";\s]+)', re.IGNORECASE)
# A string, an opening bracket, or a stretch of numbers and the like.
_JSON_PIECE = re.compile(rb""""(?:[^"\\]++|\\.)*+"?|[\[{]|[^"\[{]{1,64}""", re.DOTALL)
_MAX_PIECES = 100_000
_IN_JSON = {"readings": "a JSON list of requests"} | dict.fromkeys(
    ["metadata", "where"], "a JSON object"
)


async def _ingress(request: Request) -> Ingress:
    ingress: Ingress = request.app.state.ingress
    return ingress


TheIngress = Annotated[Ingress, Depends(_ingress)]


async def _document(document_id: str, ingress: TheIngress) -> DocumentRecord:
    return await ingress.documents.open(document_id)


TheDocument = Annotated[DocumentRecord, Depends(_document)]

IdempotencyKey = Annotated[
    str | None, Header(description="Repeating the request with this key makes no second document.")
]


class JsonRoute(APIRoute):
    """Reads the body as JSON whatever its Content-Type, since `curl -d` calls it a form."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            request = Request(request.scope, request.receive)
            await compute(body := await request.body(), check_json, body)
            return await handle(request)

        return handle_as_json


def check_json(body: bytes) -> None:
    """Parsing millions of values would take seconds and gigabytes, and no request needs them."""
    if len(body) > _MAX_PIECES and any(islice(_JSON_PIECE.finditer(body), _MAX_PIECES, None)):
        raise TooLargeError("The JSON holds too many values. Send them in several requests.")


async def as_json(reply: BaseModel, status: int = 200, **headers: str) -> Response:
    """For a reply that grows with its document."""
    return Response(
        await compute(reply, reply.model_dump_json), status, headers, "application/json"
    )


def ignored(names: Iterable[str], known: Collection[str] = ()) -> list[str]:
    """Warnings about options in a query or a form that mean nothing there."""
    unknown = [name for name in names if name not in known][:10]
    others = f" These exist: {', '.join(sorted(known))}." if known else ""
    return [f"The option {x[:40]!r} is not known here, and was ignored.{others}" for x in unknown]


def document_options(
    fields: Mapping[str, Any], content_type: str | None = None, file_name: str | None = None
) -> DocumentOptions:
    """The options among the strings of a query, a form or tus metadata, and the file's own."""
    chosen = {name: fields[name] for name in DocumentOptions.model_fields if name in fields}
    if declared := _CHARSET.search(content_type or ""):
        chosen.setdefault("charset", declared[1])
    if name := chosen.pop("name", None) or (file_name or "").strip()[-1000:]:
        chosen["name"] = name
    chosen |= {name: from_json(name, chosen[name]) for name in chosen.keys() & _IN_JSON}
    return validated(DocumentOptions, chosen)


def from_json(name: str, value: str) -> Any:
    try:
        check_json(str(value).encode(errors="replace"))
        return json.loads(value)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"`{name}` must be {_IN_JSON[name]}: {error}.") from None
