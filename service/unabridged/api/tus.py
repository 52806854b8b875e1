"""The headers of tus 1.0, the resumable upload protocol: https://tus.io/protocols/resumable-upload."""

import base64
import hashlib
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.api.problems import problem
from unabridged.errors import BadRequestError, ChecksumError, TooLargeError
from unabridged.ingress.documents import chunks_of

PREFIX = "/v1/uploads"
VERSION = "1.0.0"
MEDIA_TYPE = "application/offset+octet-stream"
ALGORITHMS = ("sha1", "sha256", "md5")
EXTENSIONS = (
    "creation",
    "creation-with-upload",
    "creation-defer-length",
    "checksum",
    "expiration",
    "termination",
)

_MAX_METADATA = 2**18  # bytes


@dataclass(frozen=True)
class TusMiddleware:
    """What tus asks of every request and response: its version, and the method override."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(PREFIX):
            return await self.app(scope, receive, send)

        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        headers = Headers(scope=scope)
        scope["method"] = headers.get("x-http-method-override", scope["method"]).upper()
        app = self.app
        if scope["method"] != "OPTIONS" and headers.get("tus-resumable") != VERSION:
            detail = f"This route speaks tus. Send the header `Tus-Resumable: {VERSION}`."
            app = problem(412, detail, {"Tus-Version": VERSION})
        return await app(scope, receive, send_with_version)


def count(request: Request, name: str) -> int | None:
    """A header that holds a number of bytes."""
    value = request.headers.get(name)
    if value is not None and not re.fullmatch(r"[0-9]{1,18}", value):
        raise BadRequestError(f"{name} must be a whole number of bytes.")
    return None if value is None else int(value)


def parse_metadata(header: str) -> dict[str, str]:
    if len(header) > _MAX_METADATA:
        raise TooLargeError(f"Upload-Metadata is longer than the limit of {_MAX_METADATA:,} bytes.")
    fields: dict[str, str] = {}
    for pair in filter(None, map(str.strip, header.split(","))):
        key, _, value = pair.partition(" ")
        if key in fields:
            raise BadRequestError(f"Upload-Metadata has the key {key!r} twice.")
        fields[key] = _decode(value, f"The value of {key!r} in Upload-Metadata").decode(
            errors="replace"
        )
    return fields


def has_bytes(request: Request) -> bool:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower() == MEDIA_TYPE


async def body(request: Request) -> AsyncIterator[bytes]:
    """The body as it arrives or, if it has a checksum, once all of it has been verified."""
    header = request.headers.get("upload-checksum")
    if header is None:
        return request.stream()
    algorithm, _, encoded = header.partition(" ")
    if algorithm not in ALGORITHMS:
        raise BadRequestError(f"Upload-Checksum must use one of {', '.join(ALGORITHMS)}.")
    expected = _decode(encoded, "Upload-Checksum")
    data = await request.body()
    if hashlib.new(algorithm, data, usedforsecurity=False).digest() != expected:
        raise ChecksumError("The bytes do not match Upload-Checksum, and were not stored. Resend.")
    return chunks_of(data)


def _decode(value: str, name: str) -> bytes:
    try:
        return base64.b64decode(value, validate=True)
    except ValueError:
        raise BadRequestError(f"{name} is not Base64.") from None
