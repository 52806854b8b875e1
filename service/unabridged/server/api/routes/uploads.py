"""Resumable uploads. An upload is a document: the last part of its URL is the document's id."""

import json
from email.utils import format_datetime

from fastapi import APIRouter, Request, Response

from unabridged.server.api import tus
from unabridged.server.api.context import (
    IdempotencyKey,
    TheDocument,
    TheIngress,
    document_options,
    ignored,
)
from unabridged.server.ingress import Ingress
from unabridged.server.state.records import DocumentRecord
from unabridged_client.errors import BadRequestError, ConflictError, MediaTypeError, TooLargeError
from unabridged_client.schema.documents import DocumentOptions

router = APIRouter(prefix=tus.PREFIX, tags=["uploads"])


@router.options("", status_code=204)
@router.options("/", status_code=204, include_in_schema=False)
@router.options("/{document_id}", status_code=204, include_in_schema=False)
async def describe_uploads(ingress: TheIngress) -> Response:
    """The tus extensions and limits of this server."""
    headers = {
        "Tus-Version": tus.VERSION,
        "Tus-Extension": ",".join(tus.EXTENSIONS),
        "Tus-Max-Size": str(int(ingress.settings.max_document_size)),
        "Tus-Checksum-Algorithm": ",".join(tus.ALGORITHMS),
    }
    return Response(status_code=204, headers=headers)


@router.post("", status_code=201)
@router.post("/", status_code=201, include_in_schema=False)
async def create_upload(
    request: Request, ingress: TheIngress, idempotency_key: IdempotencyKey = None
) -> Response:
    """Start an upload. `Upload-Metadata` may hold the options of POST /v1/documents."""
    length = tus.count(request, "Upload-Length")
    if request.headers.get("upload-defer-length") != ("1" if length is None else None):
        raise BadRequestError("Send either Upload-Length, or `Upload-Defer-Length: 1`.")
    if tus.count(request, "Content-Length"):
        _check_media_type(request)
    metadata = request.headers.get("upload-metadata", "")
    fields = {**request.query_params, **tus.parse_metadata(metadata)}
    options = document_options(fields, fields.get("filetype"), fields.get("filename"))
    ingress.documents.check_size(length or 0)
    async with tus.body(request) as chunks:
        id, document = await ingress.create(
            options,
            chunks,
            is_all=False,
            key=idempotency_key,
            length=length,
            metadata=metadata,
        )
    headers = {"Location": f"{tus.PREFIX}/{id}"}
    if warnings := ignored(request.query_params, DocumentOptions.model_fields):
        headers["X-Warnings"] = json.dumps(warnings)
    return await _position(ingress, document, 201, headers)


@router.head("/{document_id}")
async def get_upload_offset(document: TheDocument, ingress: TheIngress) -> Response:
    """How many bytes are stored."""
    document = await ingress.documents.confirmed(document.id)
    headers = {"Upload-Metadata": document.metadata} if document.metadata else {}
    return await _position(ingress, document, 200, headers | {"Cache-Control": "no-store"})


@router.patch("/{document_id}", status_code=204)
async def append_to_upload(
    request: Request, document: TheDocument, ingress: TheIngress
) -> Response:
    """Add bytes at `Upload-Offset`. They are acknowledged once stored; no model is waited for."""
    _check_media_type(request)
    offset = tus.count(request, "Upload-Offset")
    if offset is None:
        raise BadRequestError("Send Upload-Offset.")
    if offset != document.size:
        raise ConflictError(f"Upload-Offset is {offset}, but {document.size} bytes are stored.")
    declared = tus.count(request, "Upload-Length")
    length = document.length if declared is None else declared
    end = offset + (tus.count(request, "Content-Length") or 0)
    ingress.documents.check_size(end)
    if end > offset and length is not None and end > length:
        raise TooLargeError(f"These bytes go past the document's length, {length} bytes.")
    async with tus.body(request) as chunks:
        if declared is not None:
            document = await ingress.receiver.declare_length(document, declared)
        document = await ingress.receiver.receive(document, offset, chunks)
    if document.size == offset:  # it wrote nothing, and its reply still counts those bytes
        document = await ingress.documents.confirmed(document.id)
    if document.is_only_placing:
        document = await ingress.documents.extracted(document)
        document.check_has_text()
    return await _position(ingress, document, 204, {})


@router.delete("/{document_id}", status_code=204)
async def delete_upload(document_id: str, ingress: TheIngress) -> None:
    """Remove the document."""
    await ingress.documents.delete(document_id)


def _check_media_type(request: Request) -> None:
    if not tus.has_bytes(request):
        raise MediaTypeError(f"Send the bytes with `Content-Type: {tus.MEDIA_TYPE}`.")


async def _position(
    ingress: Ingress, document: DocumentRecord, status: int, extra: dict[str, str]
) -> Response:
    headers = {
        "Upload-Offset": str(document.size),
        "Upload-Expires": format_datetime(await ingress.documents.expiry(document), usegmt=True),
    }
    if document.length is None:
        headers["Upload-Defer-Length"] = "1"
    else:
        headers["Upload-Length"] = str(document.length)
    return Response(status_code=status, headers=headers | extra)
