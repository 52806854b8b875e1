"""Replies that stay open: each holds a place, and a text can be asked for in ranges."""

import re
from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from unabridged.server.api.middleware.flow import WINDOW
from unabridged.server.api.problems import problem
from unabridged.server.sharing.room import Room
from unabridged.server.state.text import StoredText

MAX_DOWNLOADS = 128  # of texts that are larger than the window

_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))", re.IGNORECASE)


class Holding(Response):
    """Another response, which holds a place for as long as it is being sent."""

    def __init__(self, response: Response, place: AbstractContextManager[None]) -> None:
        super().__init__()
        self._response, self._place = response, place

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._place:
            await self._response(scope, receive, send)


def text_response(text: StoredText, asked: Headers, downloads: Room) -> Response:
    """All of the text, or one range of its bytes. As HTTP allows, any other `Range` is ignored."""
    size, status = text.document.text_size, 200
    start, end = 0, size
    headers = {"Accept-Ranges": "bytes", "X-Content-Type-Options": "nosniff"}
    if "if-range" not in asked and (match := _RANGE.fullmatch(asked.get("range", ""))):
        first, last, tail = match.groups()
        start = max(size - int(tail), 0) if tail else int(first)
        end, status = min(int(last) + 1, size) if last else size, 206
        if start >= end:
            detail = f"That range holds none of the text's {size:,} bytes."
            return problem(416, detail, {"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"

    async def blocks() -> AsyncIterator[bytes]:
        stored, left = text.blocks(start), end - start
        while left > 0:
            yield (block := await to_thread(next, stored, b""))[:left]
            left -= len(block) or left

    headers["Content-Length"] = str(end - start)
    response = StreamingResponse(blocks(), status, headers, "text/plain")
    if end - start <= WINDOW:
        return response
    refusal = "You have too many large texts open. Try again shortly, or ask for a Range."
    return Holding(response, downloads.place(refusal))
