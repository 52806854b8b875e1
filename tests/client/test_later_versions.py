"""A client takes what a later service says, though it knows neither the task nor the field."""

import asyncio
import json

import httpx
import pytest

from unabridged_client import AsyncClient
from unabridged_client.schema.qa import QAOptions, QAReply
from unabridged_client.schema.tasks import TASKS

COMMON = {"model": "m", "fingerprint": "f", "warnings": [], "mood": "new"}
COMMON["usage"] = {"tokens": 1, "windows": 1, "windows_read": 1, "joules": 3}
RHYME = {"id": "1", "status": "done", "request": {"task": "rhyme", "scheme": "abab"}}
RHYME["result"] = COMMON | {"results": [{"line": "cat"}]}
ASK = {"id": "2", "status": "done", "request": {"task": "qa", "questions": ["Who?"], "loud": True}}
ASK["result"] = COMMON | {"results": [{"question": "Who?", "answers": [], "no_answer_score": 1}]}
WHEN = {"created_at": "2026-01-01T00:00:00Z", "expires_at": "2026-01-02T00:00:00Z"}
DOCUMENT = {"id": "d", "status": "complete", "size": 1, "characters": 1, "ttl": 1, "warnings": []}
TABLE = {"id": "r", "status": "done", "documents": 1, "fields": {"verse": {"rhyme": "cat"}}}
TABLE["rows"] = [{"file": "a", "cells": {"verse": {"status": "found", "kind": "rhyme", "x": 1}}}]
EVENTS = f"id: 1\nevent: sung\ndata: 7\n\nid: 2\nevent: done\ndata: {json.dumps(RHYME)}\n\n"


def later_service(request):
    if not request.url.path.endswith("events"):
        replies = {"d": DOCUMENT | {"readings": [RHYME, ASK]}, "r": TABLE, "readings": RHYME}
        return httpx.Response(200, json=replies[request.url.path.rpartition("/")[2]] | WHEN)
    status = 204 if request.headers["last-event-id"] == "2" else 200
    return httpx.Response(status, text=EVENTS, headers={"content-type": "text/event-stream"})


def test_unknown_tasks_options_fields_and_events_are_accepted(tmp_path):
    async def visit():
        async with AsyncClient("http://127.0.0.1:1") as client:
            client._connection.http._transport = httpx.MockTransport(later_service)
            started = await client.start("d", task="rhyme", scheme="abab")
            events = [event async for event in client.events("d")]
            return started, events, await client.document("d"), await client.review_table("r")

    started, [event], document, table = asyncio.run(visit())
    rhyme, ask = document.readings
    assert started == event.data == rhyme
    assert (rhyme.task, rhyme.request.scheme) == ("rhyme", "abab")
    assert rhyme.result.results == [{"line": "cat"}]
    assert (ask.task, ask.request.questions, type(ask.result)) == ("qa", ["Who?"], QAReply)
    table.save(tmp_path / "t.csv")
    assert "found" in (tmp_path / "t.csv").read_text()


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("classify", {}),
        ("classify", {"model": "m", "by": "paragraph"}),
        ("qa", {"questions": ["Who?"], "focus": True}),
        ("tag", {"task": "tag", "top_k": 2}),
        ("embed", {"task": "embed"}),
        ("rerank", {"task": "rerank", "query": "fee"}),
    ],
)
def test_the_identity_that_names_stored_jobs_is_what_it_always_was(task, options):
    assert TASKS[task].options(**options | {"task": task}).identity() == options


def test_an_option_at_its_default_is_no_part_of_the_identity():
    assert QAOptions(questions=["Who?"], focus=False, top_k=1).identity() == {"questions": ["Who?"]}
