import itertools
import json
import threading

import pytest

from tests.service.harness import assert_problem, read_directly, same_as
from tests.texts import prose
from unabridged_client.errors import ModelError
from unabridged_model.search import index
from unabridged_model.search.words import REVISION

ASKED = {"questions": ["Who watches the fox?", "What is the fee?"], "top_k": 2, "max_windows": 3}
TEXT = prose(400) + " The dog watches the fox.\f" + prose(300, seed=1)


@pytest.fixture(autouse=True)
def indexed(monkeypatch):
    """Where each block that has been made starts. Blocks are small here."""
    starts, make = [], index.Block.of

    def watched(pieces):
        starts.append(pieces[0].start.char)
        return make(pieces)

    monkeypatch.setattr(index, "BLOCK", 500)
    monkeypatch.setattr(index.Block, "of", watched)
    return starts


def stream(api, **body):
    with api.stream("POST", "/v1/qa", json=body, headers={"Accept": "text/event-stream"}) as reply:
        for line in reply.raise_for_status().iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                yield name, json.loads(line.removeprefix("data: "))


def test_every_route_reads_the_same_few_windows_and_says_so(serve, either_store, models):
    api = serve([models["bert"]], replicas=2, **either_store)
    expected, id = read_directly(models["bert"], TEXT, **ASKED), api.store(TEXT)
    everything = read_directly(models["bert"], TEXT, **ASKED | {"max_windows": None})["usage"]
    assert expected["usage"] == everything | {"windows_read": 6}
    assert api.ask(document_id=id, **ASKED) == same_as(expected)
    assert api.runners["bert"].num_passes == 6
    assert api.ask(text=TEXT, **ASKED) == same_as(expected)
    api.start(id, **ASKED)
    assert api.ended(id)[0]["result"] == same_as(expected)


def test_the_index_is_built_once_whichever_replica_is_asked(serve, models, indexed):
    api = serve([models["bert"]], replicas=2)
    id = api.store(TEXT)
    for question in ("Who?", "Who shall pay the fee?", "Where is the fox?"):
        api.ask(document_id=id, questions=[question], max_windows=1)
    assert len(indexed) == len(set(indexed)) > 5


def test_the_index_grows_with_an_upload(serve, models, indexed):
    api, data = serve([models["bert"]]), TEXT.encode()
    half = data.index(b"The dog")
    id = api.begin_upload(len(data), readings=[ASKED])
    api.append_all(id, [data[:half]])
    early = api.ask(document_id=id, **ASKED)
    settled = set(indexed) - {max(indexed)}
    indexed.clear()
    api.append_all(id, [data[half:]], half)
    late, job = api.ask(document_id=id, **ASKED), api.ended(id)[0]
    assert settled
    assert not settled & set(indexed)
    assert early == same_as(read_directly(models["bert"], data[:half].decode(), **ASKED))
    assert late == job["result"] == same_as(read_directly(models["bert"], TEXT, **ASKED))


def test_a_damaged_block_is_built_again(serve, models, indexed):
    api = serve([models["bert"]])
    id, store = api.store(TEXT), api.ingress.store
    api.ask(document_id=id, **ASKED)
    name = f"index:1:{REVISION}:{models['bert'].bundle.manifest.content_hash[:16]}:2"
    [row] = store.get(id, "readings", [name])
    store.put(id, "readings", name, row.value[:-1], row.version)
    other = ASKED | {"questions": ["Who pays?"]}
    assert api.ask(document_id=id, **other) == same_as(read_directly(models["bert"], TEXT, **other))
    assert store.get(id, "readings", [name])[0].value == row.value


def test_an_approximate_reading_warns_and_never_stands_in_for_the_full_one(api, models):
    id, full = api.store(TEXT), ASKED | {"max_windows": None}
    skimmed = api.ask(document_id=id, **ASKED)
    assert "without memory" in skimmed["warnings"][-1]
    assert skimmed["usage"]["windows_read"] == api.runners["qa"].num_passes == 6
    assert api.ingress.store.memory_bytes() == 0
    assert api.ask(document_id=id, **full) == same_as(read_directly(models["qa"], TEXT, **full))
    assert api.ask(document_id=id, **ASKED) == skimmed


@pytest.mark.parametrize("loses_memory", [False, True])
@pytest.mark.parametrize("is_complete", [True, False])
def test_many_windows_are_read_slice_by_slice(
    serve, models, monkeypatch, is_complete, loses_memory
):
    api, asked = serve(replicas=2), {"questions": ["Who shall pay?"], "max_windows": 20}
    if loses_memory:
        monkeypatch.setattr("unabridged.server.replica.memories.Memories.get", lambda *_: None)
    id = api.begin_upload(len(TEXT.encode()) + (not is_complete), verbatim=True)
    api.append_all(id, [TEXT.encode()])
    do, counts = api.replicas["qa"].do, [0]

    async def watched(work):
        outcome = await do(work)
        counts.append(outcome.records[0].reading.num_windows)
        return outcome

    api.replicas["qa"].do = watched
    assert api.ask(document_id=id, **asked) == same_as(read_directly(models["qa"], TEXT, **asked))
    assert max(after - before for before, after in itertools.pairwise(counts)) <= 3
    assert (api.runners["qa"].num_passes > 20) == loses_memory
    assert api.ingress.store.memory_bytes() == 0


def test_a_stream_answers_before_the_rest_is_read_and_ends_with_the_full_reading(serve, models):
    api, gate, asked = serve([models["bert"]]), threading.Event(), {"questions": ["Who signed?"]}
    runner = api.runners["bert"]
    runner.before = lambda _: runner.num_passes < 4 or gate.wait(60)
    events = stream(api, text=TEXT, **asked)
    first = read_directly(models["bert"], TEXT, **asked, max_windows=4)
    assert next(events) == ("first", same_as(first))
    assert runner.num_passes == 4
    gate.set()
    assert list(events) == [("done", same_as(read_directly(models["bert"], TEXT, **asked)))]


def test_a_stream_reads_a_short_text_once(api):
    [(_, first), (name, last)] = stream(api, text="The fee is $5.", questions=["Fee?"])
    assert (name, last, api.runners["qa"].num_passes) == ("done", first, 1)


def test_a_stream_fails_with_a_status_at_first_and_with_an_event_later(api):
    body, headers = (
        {"document_id": "0" * 32, "questions": ["Who?"]},
        {"Accept": "text/event-stream"},
    )
    assert_problem(api.post("/v1/qa", json=body, headers=headers), 404, "no document")

    def fail_later(passes):
        if api.runners["qa"].num_passes:
            raise ModelError("The model broke.")

    api.runners["qa"].before = fail_later
    [_, (name, problem)] = stream(api, text=TEXT, questions=["Who?"], max_windows=1)
    assert (name, problem["status"], problem["detail"]) == ("error", 500, "The model broke.")


def test_best_windows_meet_a_deadline_that_the_whole_text_is_refused_for(serve, models):
    api = serve([models["bert"]], deadline=60)
    body = {"document_id": api.store(TEXT), "questions": ["Who?"]}
    api.ingress._readings._dispatcher.paces["bert"] = 0.2  # seconds a token
    assert_problem(api.post("/v1/qa", json=body), 422, "max_windows")
    assert api.ask(**body, max_windows=2)["usage"]["windows_read"] == 2
