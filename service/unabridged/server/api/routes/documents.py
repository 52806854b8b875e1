"""Stored documents."""

import contextlib
import json
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from unabridged.server.api import tus
from unabridged.server.api.context import (
    IdempotencyKey,
    TheDocument,
    TheIngress,
    as_json,
    check_json,
    document_options,
    from_json,
    ignored,
)
from unabridged.server.api.streams import text_response
from unabridged.server.documents.receiver import chunks_of
from unabridged.server.sharing.threads import compute
from unabridged_client.errors import InputError
from unabridged_client.schema.common import validated
from unabridged_client.schema.documents import (
    DocumentList,
    DocumentOptions,
    DocumentRequest,
    DocumentStatus,
    Filter,
)

router = APIRouter(prefix="/v1/documents", tags=["documents"])

Offset = Annotated[int, Query(ge=0, description="In the document's text.")]

# A body that starts so is a request, and any other is a file. `curl -d` calls everything a form.
_FORM, _NAMES = "application/x-www-form-urlencoded", "|".join(DocumentRequest.model_fields)
_JSON_STARTS = {
    "application/json": re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]"),
    _FORM: re.compile(rf'(\xef\xbb\xbf)?\s*{{\s*"({_NAMES})"\s*:'.encode()),
}
_NEARLY_A_REQUEST = re.compile(rf'({_NAMES})=|\s*{{.{{0,4096}}"text"\s*:'.encode(), re.DOTALL)
_TAKEN_FOR_A_FILE = (
    "The body was stored as a file. To send options, use JSON that starts with `text`."
)
_FILE = {"type": "string", "format": "binary"}
_PNG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": {"schema": _FILE}}}}
_LATER: dict[int | str, dict[str, Any]] = {
    202: {"model": DocumentStatus, "description": "Stored, and still being extracted."}
}
_CREATION: dict[str, Any] = {
    "parameters": [
        {
            "name": name,
            "in": "query",
            "description": field.description,
            "schema": {"type": "string"},
        }
        for name, field in DocumentOptions.model_fields.items()
    ],
    "requestBody": {
        "content": {
            "text/plain": {"schema": {"type": "string"}},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
            "application/json": {
                "schema": {"type": "object", "properties": {"text": {"type": "string"}}}
            },
        }
    },
}


@router.post("", status_code=201, responses=_LATER, openapi_extra=_CREATION)
@router.put("", name="put_document", status_code=201, responses=_LATER, openapi_extra=_CREATION)
async def create_document(
    request: Request,
    response: Response,
    ingress: TheIngress,
    idempotency_key: IdempotencyKey = None,
) -> DocumentStatus:
    """Store a raw body, a multipart file, or JSON with `text`. Readings start as bytes arrive."""
    warnings = ignored(request.query_params, DocumentOptions.model_fields)
    async with _content(request, warnings) as (options, chunks, length):
        _, document = await ingress.create(
            options, chunks, is_all=True, key=idempotency_key, length=length
        )
    response.headers["Location"] = f"{router.prefix}/{document.id}"
    if document.status == "extracting":
        response.status_code = 202
    status = await ingress.status(document)
    return status.model_copy(update={"warnings": status.warnings + warnings})


@router.get("")
async def list_documents(
    ingress: TheIngress,
    after: Annotated[str, Query(pattern="^[0-9a-f]*$")] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    name: str | None = None,
    collection: str | None = None,
    where: Annotated[str | None, Query(description="Metadata that they have, as JSON.")] = None,
) -> DocumentList:
    """Your documents, in the order of their ids."""
    wanted = {"name": name, "collection": collection, "where": where and from_json("where", where)}
    return await ingress.page(after, limit, validated(Filter, wanted))


@router.get("/{document_id}", response_model=DocumentStatus)
async def get_document(document: TheDocument, ingress: TheIngress) -> Response:
    """A document's status, and its readings' progress and results."""
    return await as_json(await ingress.status(document))


@router.delete("/{document_id}", status_code=204)
async def delete_document(document_id: str, ingress: TheIngress) -> None:
    """Remove a document with its readings and their memory."""
    await ingress.documents.delete(document_id)


@router.get("/{document_id}/text", response_class=StreamingResponse)
async def get_text(request: Request, document: TheDocument, ingress: TheIngress) -> Response:
    """The text that offsets refer to, as far as it has arrived. `Range` counts bytes of UTF-8."""
    text = await ingress.documents.stored_text(document)
    return text_response(text, request.headers, request.app.state.downloads)


@router.get("/{document_id}/pages/{page}", response_class=Response, responses=_PNG)
async def get_page_picture(
    document_id: str, page: int, ingress: TheIngress, start: Offset = 0, end: Offset = 0
) -> Response:
    """A PDF's page, with `text[start:end]` marked. `X-Marked` says where, if it could be placed."""
    picture = await ingress.pictures.draw(document_id, page, start, end)
    headers = {"X-Marked": json.dumps(picture.marked), "Cache-Control": "no-store"}
    return Response(picture.png, headers=headers, media_type="image/png")


@contextlib.asynccontextmanager
async def _content(
    request: Request, warnings: list[str]
) -> AsyncIterator[tuple[DocumentOptions, AsyncIterable[bytes], int | None]]:
    """What is asked for, the bytes, and their number if it is known."""
    content_type = request.headers.get("content-type", "")
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type in _JSON_STARTS:
        data = await request.body()
        options = document_options(request.query_params, content_type)
        if _JSON_STARTS[media_type].match(data):
            body = await compute(data, _parse, data, options)
            options, data = body.model_copy(update={"verbatim": True}), body.text.encode()
        elif media_type == _FORM and _NEARLY_A_REQUEST.match(data):
            warnings.append(_TAKEN_FOR_A_FILE)
        yield options, chunks_of(data), len(data)
    elif media_type == "multipart/form-data":
        async with request.form(max_files=16, max_fields=64) as form:
            files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
            if len(files) != 1:
                raise InputError(f"The form holds {len(files)} files. Send one: -F file=@NAME.")
            fields = (name for name, value in form.items() if isinstance(value, str))
            warnings += ignored(fields, DocumentOptions.model_fields)
            options = document_options(
                {**request.query_params, **form}, files[0].content_type, files[0].filename
            )
            yield options, tus.blocks(files[0]), files[0].size
    else:
        options = document_options(request.query_params, content_type)
        yield options, request.stream(), tus.count(request, "Content-Length")


def _parse(body: bytes, defaults: DocumentOptions) -> DocumentRequest:
    check_json(body)
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The JSON is not valid: {error}.") from None
    return validated(DocumentRequest, dict(defaults) | fields if type(fields) is dict else fields)
