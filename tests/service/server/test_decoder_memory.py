"""A decoder's memory in the store: written a block at a time, and rebuilt exactly."""

import numpy as np
import pytest

from tests.chat import chat_server
from tests.decoders import Whole
from tests.export.test_decoders import TEXT, close
from tests.service.harness import assert_problem, read_directly, same_as, until
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_model.reading.memory import stored_size

BOOK = prose(1400).encode()
PERPLEXITY = {"task": "perplexity", "by": "passage"}


def test_an_upload_cut_anywhere_gives_what_transformers_does(serve, decoder, checkpoints):
    api, data = serve([decoder], slice_windows=2), TEXT.encode()
    readings = [PERPLEXITY, {"task": "judge", "statements": ["The fee is $5."]}]
    id = api.begin_upload(len(data), readings=readings)
    api.append_all(id, [data[start : start + 97] for start in range(0, len(data), 97)])
    results = {each["request"]["task"]: each["result"] for each in api.ended(id)}
    losses = Whole(checkpoints("llama", "language"), "language").losses(TEXT)
    assert np.log(results["perplexity"]["perplexity"]) == close(losses.mean().item())
    assert results["judge"] == same_as(api.ask(text=TEXT, **readings[1]))
    assert api.ingress.store.memory_bytes() == 0


def test_a_slice_writes_only_its_own_windows_and_memory_stays_flat(serve, either_store, decoder):
    api, writes = serve([decoder], **either_store, slice_windows=2), []
    store = api.replicas["lm"].workers[0]._store
    put_memory = store.put_memory

    def watched(document, reading, blocks):
        new = blocks.keys() - store.get_memory(document, reading).keys()
        assert put_memory(document, reading, blocks)
        writes.append((sum(len(blocks[name]) for name in new), store.memory_bytes()))

    store.put_memory = watched
    api.ask(document_id=api.store(BOOK.decode()), task="perplexity")
    written, held = np.array(writes[10:]).T
    a_window = 32 * 2 * decoder.manifest.memory_width * 4
    assert len(written) > 20
    assert 2 * a_window < written.min() <= written.max() < 2.2 * a_window
    assert 16 * a_window < held.min() == held.max() <= stored_size(decoder.manifest)


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("asked", [PERPLEXITY, {"candidate_labels": ["law"], "by": "paragraph"}])
def test_another_replica_goes_on_exactly(serve, redis_url, decoder, is_lost, asked):
    first, cut = serve([decoder], redis=redis_url, slice_windows=16), len(BOOK) * 3 // 4
    task, data = asked.get("task", "classify"), b"Title.\n\n" + BOOK
    if task == "classify":  # a paragraph is read once it is whole, so stop a reading within one
        first.runners["lm"].before = lambda _: first.runners["lm"].num_passes < 70 or 1 / 0
        id = first.store(data.decode())
        assert first.post("/v1/classify", json={"document_id": id, **asked}).status_code == 500
    else:
        first.append_all(id := first.begin_upload(len(data)), [data[:cut]])
        first.ask(document_id=id, **asked)
    store = until(lambda: first.ingress.store.memory_bytes() and first.ingress.store)
    if is_lost:
        store._call("shed_memory")

    other = serve([decoder], redis=redis_url, slice_windows=16)
    if task != "classify":
        other.append_all(id, [data[cut:]], cut)
    reply, expected = (
        other.ask(document_id=id, **asked),
        read_directly(decoder, data.decode(), **asked),
    )
    assert reply | {"document": None} == expected
    assert other.metric("memory_rebuilds_total") == is_lost
    assert other.runners["lm"].num_passes <= reply["usage"]["windows"] - 64 + 34 * is_lost


def test_reranking_reads_the_layout_of_qwen3_reranker(serve, decoder, checkpoints):
    before = (
        "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query "
        'and the Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n'
        "<|im_start|>user\n"
    )
    task = "Given a web search query, retrieve relevant passages that answer the query"
    after = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
    whole, documents = Whole(checkpoints("llama", "language"), "language"), ["the fee", TEXT]
    api, asked = serve([decoder]), {"query": "Who signed?", "documents": documents}
    assert_problem(api.post("/v1/rerank", json=asked), 422, "known to be a reranker")
    reply = api.ask(task="rerank", model="lm", **asked)
    for result in reply["results"]:
        body = f"<Instruct>: {task}\n<Query>: Who signed?\n<Document>: {documents[result['index']]}"
        expected = whole.next_scores([before, body, after], "yes", "no")[0]
        assert result["relevance_score"] == close(expected)
    assert len(reply["results"]) == 2


def test_a_model_that_was_trained_for_a_task_comes_before_a_language_model(serve, decoder, bundles):
    exact = Settings(precision="fp32")
    nli, label = (Model.of(x, bundles("bert", x), exact) for x in ("nli", "single_label"))
    api = serve([decoder, nli, label])
    assert api.ask(text="The fee.")["model"] == "single_label"
    assert api.ask(text="The fee.", candidate_labels=["law"])["model"] == "nli"
    assert api.ask(text="The fee.", task="judge", statements=["It is free."])["model"] == "nli"
    assert api.ask(text="The fee.", candidate_labels=["law"], model="lm")["label"] == "law"


def test_a_job_asks_the_second_reader_once_it_has_read_all(serve, decoder):
    with chat_server() as chat:
        chat.say(None, None)
        api = serve([decoder], slice_windows=16, **chat.settings)
        id = api.store(BOOK.decode(), readings=[{"task": "judge", "statements": ["It is free."]}])
        assert api.ended(id)[0]["result"]["usage"]["windows"] > 3 * 16
        assert len(chat.requests) == 1
