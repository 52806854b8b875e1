"""The second reader's chat server, as both hosts reach it."""

import asyncio
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx

from unabridged.config.settings import Settings
from unabridged.engine.steps import Failure, Prompt

REST = 10  # after a failure, it is left alone for this many times as long as that took

_MAX_TOKENS = 1024
_MAX_SIZE = 2**20  # bytes of a reply


class ChatServer:
    """A failure names neither the address nor the key, and repeats nothing that the server said."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rest = 0.0, Failure("")  # when it ends, and its cause

    async def ask(self, prompt: Prompt) -> str | Failure:
        began, seconds = time.monotonic(), self._settings.second_reader_timeout
        if began < self._rest[0]:
            return self._rest[1]
        try:
            async with asyncio.timeout(seconds):
                said = await self._post(prompt)
        except TimeoutError:
            said = Failure(f"its server did not answer within {seconds:g} s")
        except (httpx.HTTPError, OSError) as error:
            said = Failure(f"the connection to its server failed ({type(error).__name__})")
        if isinstance(said, Failure):
            now = time.monotonic()
            self._rest = max(self._rest[0], now + REST * (now - began)), said
            return said
        return _content(said)

    def ask_and_wait(self, prompt: Prompt) -> str | Failure:
        """In another thread, since the caller's may run an event loop, as a notebook's does."""
        thread = ThreadPoolExecutor(1)
        try:
            return thread.submit(asyncio.run, self.ask(prompt)).result()
        finally:
            thread.shutdown(wait=False)

    async def _post(self, prompt: Prompt) -> bytes | Failure:
        settings, body = self._settings, b""
        headers = {"Accept-Encoding": "identity"}
        if key := settings.second_reader_key:
            headers["Authorization"] = f"Bearer {key.get_secret_value()}"
        request = {
            "model": settings.second_reader_model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            "temperature": 0,
            "max_tokens": _MAX_TOKENS,
        }
        url = f"{settings.second_reader}/chat/completions"
        async with (  # Passages go to this address alone: by no proxy, and by no redirect.
            httpx.AsyncClient(
                trust_env=False, follow_redirects=False, timeout=None, verify=_certificates()
            ) as client,
            client.stream("POST", url, json=request, headers=headers) as response,
        ):
            if response.status_code != 200:
                return Failure(f"its server answered with the status {response.status_code}")
            async for chunk in response.aiter_raw():
                if len(body := body + chunk) > _MAX_SIZE:
                    return Failure("its server's reply was too long")
        return body


def _content(body: bytes) -> str | Failure:
    try:
        choice = json.loads(body)["choices"][0]
        content = choice["message"]["content"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return Failure("its server's reply was not a chat completion")
    if choice.get("finish_reason") == "length":
        return Failure(f"its answer did not end within {_MAX_TOKENS:,} tokens")
    return content if isinstance(content, str) else Failure("its answer was empty")


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context()
