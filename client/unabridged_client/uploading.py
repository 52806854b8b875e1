"""A resumable upload, by tus."""

import base64
import hashlib
import io
import secrets
from asyncio import to_thread
from collections.abc import AsyncGenerator, Mapping
from typing import BinaryIO, NamedTuple

import httpx

from unabridged_client.connection import Connection
from unabridged_client.errors import ConflictError

_TUS = {"Tus-Resumable": "1.0.0"}
_BYTES = _TUS | {"Content-Type": "application/offset+octet-stream"}


class Position(NamedTuple):
    id: str  # of the document
    share: float


async def upload(
    connection: Connection,
    file: BinaryIO,
    name: str | None,
    fields: Mapping[str, object],
    key: str | None,
    part_size: int,
) -> AsyncGenerator[Position]:
    """Send a file part by part. Under one `key`, the same bytes always go to the same document."""
    length = file.seek(0, io.SEEK_END)

    async def part(offset: int) -> bytes:
        file.seek(offset)
        data = await to_thread(file.read, min(part_size, length - offset))
        if offset < length and not data:
            raise ConflictError("The file shrank while it was being sent.")
        return data

    metadata = ",".join(
        f"{field} {base64.b64encode(str(value).encode()).decode()}"
        for field, value in fields.items()
        if value is not None
    )
    identity = secrets.token_hex(16)
    if key is not None:
        identity = await to_thread(sha256, file, f"{key}\n{metadata}\n")
    headers = {
        "Upload-Length": str(length),
        "Upload-Metadata": metadata,
        "Idempotency-Key": identity,
    }
    # Apart from the metadata, so that an upload resumes whatever its file is called by then.
    query = {"name": name.encode(errors="replace").decode()} if name else {}
    response, backoff = None, connection.backoff()
    while not response:
        try:
            response = await connection.request(
                "POST", "/v1/uploads", params=query, headers=_BYTES | headers, content=await part(0)
            )
        except ConflictError as error:  # a try that seemed lost is still being stored
            await backoff.wait(error)
    id = response.headers.get("location", "").rpartition("/")[2]
    path = f"/v1/uploads/{id}"
    while (offset := _offset(connection, response)) < length:
        yield Position(id, offset / length)
        data = await part(offset)
        try:
            headers = _BYTES | {"Upload-Offset": str(offset)}
            response = await connection.request("PATCH", path, headers=headers, content=data)
            backoff = connection.backoff()
        except ConflictError as error:  # some of a try that seemed lost had arrived
            await backoff.wait(error)
            response = await connection.request("HEAD", path, headers=_TUS)
    yield Position(id, 1)


def _offset(connection: Connection, response: httpx.Response) -> int:
    if not (offset := response.headers.get("upload-offset", "")).isdecimal():
        raise connection.stranger()
    return int(offset)


def sha256(file: BinaryIO, prefix: str = "") -> str:
    digest = hashlib.sha256(prefix.encode(errors="backslashreplace"))
    file.seek(0)
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()
