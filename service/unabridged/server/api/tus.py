"""The headers of tus 1.0, the resumable upload protocol: https://tus.io/protocols/resumable-upload."""

import base64
import contextlib
import hashlib
import re
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import BinaryIO, cast

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders, UploadFile
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unabridged.server.api.problems import problem
from unabridged.server.documents.receiver import APPEND_SIZE, chunks_of
from unabridged_client.errors import BadRequestError, ChecksumError, StoreFullError, TooLargeError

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
_IN_MEMORY = 2**20  # bytes that wait for their checksum. More go to a temporary file.


@dataclass(frozen=True)
class TusHeaders:
    """The method override, and the version in every reply. It comes before any refusal."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not is_upload(scope):
            return await self.app(scope, receive, send)

        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Tus-Resumable"] = VERSION
            await send(message)

        override = Headers(scope=scope).get("x-http-method-override")
        scope["method"] = (override or scope["method"]).upper()
        return await self.app(scope, receive, send_with_version)


@dataclass(frozen=True)
class TusVersionCheck:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, needs_version = self.app, is_upload(scope) and scope["method"] != "OPTIONS"
        if needs_version and Headers(scope=scope).get("tus-resumable") != VERSION:
            detail = f"This route speaks tus. Send the header `Tus-Resumable: {VERSION}`."
            app = problem(412, detail, {"Tus-Version": VERSION})
        await app(scope, receive, send)


def is_upload(scope: Scope) -> bool:
    return bool(scope["type"] == "http" and scope["path"].startswith(PREFIX))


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


@contextlib.asynccontextmanager
async def body(request: Request) -> AsyncIterator[AsyncIterator[bytes]]:
    """The body as it arrives or, if it has a checksum, once all of it has been verified."""
    header = request.headers.get("upload-checksum")
    if not has_bytes(request) or header is None:
        yield request.stream() if has_bytes(request) else chunks_of(b"")
        return
    algorithm, _, encoded = header.partition(" ")
    if algorithm not in ALGORITHMS:
        raise BadRequestError(f"Upload-Checksum must use one of {', '.join(ALGORITHMS)}.")
    expected = _decode(encoded, "Upload-Checksum")
    found = hashlib.new(algorithm, usedforsecurity=False)
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as spool:
        file = UploadFile(cast(BinaryIO, spool))
        async for chunk in request.stream():
            found.update(chunk)
            try:
                await file.write(chunk)
            except OSError as error:
                raise StoreFullError(
                    f"The bytes cannot wait for their checksum: {error.strerror}. Send fewer."
                ) from error
        if found.digest() != expected:
            raise ChecksumError(
                "The bytes do not match Upload-Checksum, and were not stored. Resend."
            )
        await file.seek(0)
        yield blocks(file)


async def blocks(file: UploadFile) -> AsyncIterator[bytes]:
    while block := await file.read(APPEND_SIZE):
        yield block


def _decode(value: str, name: str) -> bytes:
    try:
        return base64.b64decode(value, validate=True)
    except ValueError:
        raise BadRequestError(f"{name} is not Base64.") from None
