"""Drafted readings give one result by every route."""

import asyncio
from dataclasses import dataclass

import pytest

from tests.drafts import with_noisy_draft
from tests.service.harness import runner_of, same_as
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.work import Tail
from unabridged.store.base import RECORD
from unabridged.store.opening import open_store
from unabridged_client.schema.qa import QAOptions

TEXT = prose(900)
DATA = TEXT.encode()
CASES = {"bert": {"questions": ["who was it"], "top_k": 5}, "label": {}}


@dataclass(frozen=True)
class Drafted(Model):
    margin: float = 1e9  # so that verifying takes several slices


@pytest.fixture
def drafting(serve, models):
    def start(name, **settings):
        model = Drafted(**vars(models[name]))
        api = serve([model], **settings)
        api.runners[name].runner, api.model = with_noisy_draft(runner_of(model), 0.2), model
        return api

    return start


@pytest.mark.parametrize("name", CASES)
def test_every_route_gives_the_same_reply(drafting, name):
    options = CASES[name]
    whole = drafting(name, slice_windows=1000).ask(text=TEXT, **options)
    assert whole["usage"]["windows_verified"] > 6

    api = drafting(name, replicas=2)
    assert api.ask(text=TEXT, **options) == same_as(whole)
    id = api.begin_upload()
    api.start(id, **options)
    api.append_all(id, [DATA[:2000], DATA[2000:]])
    assert api.ask(document_id=id, **options) == same_as(whole)  # its end is not known yet
    api.append(id, len(DATA), b"", **{"Upload-Length": str(len(DATA))})
    assert api.ended(id)[0]["result"] == same_as(whole)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("label", {"pooling": "max"}),
        ("label", {"window_scores": True}),
        ("label", {"by": "paragraph"}),
        ("bert", {"questions": ["who"], "max_windows": 2}),
        ("bert", {"questions": ["who"], "focus": True}),
    ],
)
def test_what_the_rule_cannot_verify_is_not_drafted(drafting, name, options):
    api, seen = drafting(name), []
    api.runners[name].before = seen.extend
    assert "windows_verified" not in api.ask(text=TEXT, **options)["usage"]
    assert not any(each.is_draft for each in seen)


def test_a_request_from_before_an_append_verifies_what_was_drafted_since(drafting, tmp_path):
    api, options = drafting("bert"), CASES["bert"]
    id = api.begin_upload()
    api.append_all(id, [DATA[:1000]])
    early = DocumentRecord.load(
        open_store(Settings(data_dir=tmp_path)).get(id, "status", [RECORD])[0]
    )
    api.append_all(id, [DATA[1000:]], 1000)
    [result] = api.ask(document_id=id, **options)["results"]
    [task] = Catalog([api.model], Settings()).plan(QAOptions(**options)).tasks
    [record] = asyncio.run(api.replicas["bert"].do(Tail(early, task, 1))).records
    assert record.reading.state.answers[0].start == result["answers"][0]["start"]
