"""Vectors and reranking, on our routes and in the shapes of OpenAI and TEI."""

import subprocess
import sys
from dataclasses import replace
from itertools import product

import cohere
import numpy as np
import openai
import pytest
import torch
from huggingface_hub import InferenceClient, constants
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.service.harness import assert_problem, read_directly, same_as
from tests.texts import prose
from unabridged import Client, Reader
from unabridged.config.settings import Settings
from unabridged.engine.model import Model

TEXT = prose(500) + "\f" + prose(200, seed=1)
DATA = TEXT.encode()
SHORT = ["the fee", "The buyer shall pay the fee within 45 days.", "a dull film", TEXT]
EMBED = {"task": "embed"}


@pytest.fixture(scope="module")
def served(bundles):
    kinds = {"vectors": ("modernbert", "vector"), "reranker": ("bert", "one_logit")}
    return [Model.of(k, bundles(*kind), Settings(precision="fp32")) for k, kind in kinds.items()]


@pytest.fixture
def api(serve, served):
    return serve(served)


def vectors_of(model, texts, **options):
    return [read_directly(model, text, **EMBED, **options)["vector"] for text in texts]


@pytest.mark.parametrize("by", ["document", "passage"])
def test_every_route_gives_the_same_vectors(serve, either_store, served, by):
    api, asked = serve(served, replicas=2, **either_store), EMBED | {"by": by}
    expected = same_as(read_directly(served[0], TEXT, **asked))
    assert api.ask(text=TEXT, **asked) == expected
    id = api.begin_upload(len(DATA), readings=[asked])
    api.append_all(id, [DATA[:700], DATA[700:2100], DATA[2100:]])
    assert api.ended(id)[0]["result"] == api.ask(document_id=id, **asked) == expected


def test_every_token_counts_toward_a_documents_vector(api):
    one, other = (api.ask(text=f"{TEXT} {end}", **EMBED) for end in ("fee " * 20, "film " * 20))
    assert one["vector"] != same_as(other["vector"])
    assert one["usage"]["windows_read"] == one["usage"]["windows"] > 10


@pytest.mark.parametrize("architecture", ["modernbert", "xlnet"])
def test_a_passages_vector_is_that_of_its_text_alone(serve, bundles, architecture):
    """Even where the model has memory, which a passage of one window leaves no room to show."""
    bundle = bundles(architecture, "vector", memory=48)
    model = Model.of("vectors", bundle, Settings(precision="fp32"))
    text = "".join(f"{n}.1 The buyer shall pay the fee{' again' * n}.\n\n" for n in range(1, 9))
    passages = serve([model]).ask(text=text, **EMBED, by="passage")["passages"]
    alone = vectors_of(model, [text[each["start"] : each["end"]] for each in passages])
    assert len(passages) == 8
    assert [each["vector"] for each in passages] == same_as(alone)


def test_short_texts_share_batches(api, served):
    sizes = []
    api.runners["vectors"].before = lambda passes: sizes.append(len(passes))
    texts = [" ".join(words) for words in product(["fee", "law"], repeat=3)]  # of about one length
    reply = api.ok(api.post("/embed", json={"inputs": texts, "normalize": False}))
    assert reply == same_as(vectors_of(served[0], texts))
    assert sizes == [8]


def test_the_openai_client_gets_vectors_of_length_1(serve, vectors):
    manifest = vectors.manifest.model_copy(update={"is_normalised": False})
    api = serve([vectors := replace(vectors, bundle=replace(vectors.bundle, manifest=manifest))])
    client = openai.OpenAI(base_url=f"{api.url}/v1", api_key="none", max_retries=0)
    raw = np.array(vectors_of(vectors, SHORT))
    lengths = np.linalg.norm(raw, axis=1, keepdims=True)
    assert not np.allclose(raw / lengths, raw, atol=1e-3)
    expected = (raw / lengths).tolist()
    for form in ({}, {"encoding_format": "float"}):
        reply = client.embeddings.create(model="vectors", input=SHORT, **form)
        assert [each.embedding for each in reply.data] == same_as(expected)
    assert reply.usage.total_tokens > 700
    [short] = client.embeddings.create(model="vectors", input=SHORT[0], dimensions=4).data
    assert np.corrcoef(short.embedding, expected[0][:4])[0, 1] == pytest.approx(1)
    assert np.linalg.norm(short.embedding) == pytest.approx(1)
    with pytest.raises(openai.UnprocessableEntityError, match="check_embedding_ctx_length"):
        client.embeddings.create(model="vectors", input=[[5, 6]])
    with pytest.raises(openai.NotFoundError, match="Served: vectors"):
        client.embeddings.create(model="text-embedding-3-small", input="fee")


def test_teis_embed_normalises_and_takes_a_prompt(api, served):
    reply = api.ok(api.post("/embed", json={"inputs": SHORT[1], "prompt_name": "query"}))
    [prompted] = np.array(vectors_of(served[0], SHORT[1:2], prompt_name="query"))
    assert reply == same_as([(prompted / np.linalg.norm(prompted)).tolist()])
    assert reply != same_as(api.ok(api.post("/embed", json={"inputs": SHORT[1]})))
    assert_problem(api.post("/embed", json={"inputs": "a", "prompt_name": "q"}), 422, "query")
    assert_problem(api.post("/embed", json={"inputs": " "}), 422, "blank")


@pytest.mark.parametrize("blank", ["", " \n\u200b"])
def test_a_blank_text_does_not_fail_its_batch(api, blank):
    first, second = api.ok(api.post("/embed", json={"inputs": SHORT[:2]}))
    response = api.post("/v1/embeddings", json={"input": [SHORT[0], blank, SHORT[1]]})
    vectors = [each["embedding"] for each in api.ok(response)["data"]]
    assert vectors[::2] == same_as([first, second])
    assert np.linalg.norm(vectors[1]) == pytest.approx(1)
    assert "index 1 is blank" in response.headers["x-warnings"]
    assert api.ok(api.post("/embed", json={"inputs": [blank]})) == same_as(vectors[1:2])

    reply = api.ok(api.post("/v1/rerank", json={"query": "fee", "documents": [blank, "a fee"]}))
    assert [(x["index"], x["relevance_score"] > 0) for x in reply["results"]] == [(1, 1), (0, 0)]
    assert "index 0 is blank" in reply["warnings"][0]
    tei = api.ok(api.post("/rerank", json={"query": "fee", "texts": [blank]}))
    assert tei == [{"index": 0, "score": 0}]
    labels = api.ok(api.post("/predict", json={"inputs": [[blank], ["fee"]]}))
    assert labels == [[], same_as(api.ok(api.post("/predict", json={"inputs": "fee"})))]
    assert api.ok(api.post("/models/reranker", json={"inputs": [blank]})) == [[]]


def test_coheres_clients_rerank(api):
    ours = api.ok(api.post("/v1/rerank", json={"query": "fee", "documents": SHORT}))["results"]
    expected = same_as([[each["index"], each["relevance_score"]] for each in ours])
    asked = {"model": "reranker", "query": "fee"}
    first, second = (x("none", base_url=api.url) for x in (cohere.Client, cohere.ClientV2))
    objects = [{"title": "a film", "body": text} for text in SHORT]
    replies = [
        first.rerank(**asked, documents=SHORT, return_documents=True, max_chunks_per_doc=1),
        first.rerank(**asked, documents=[{"text": text} for text in SHORT], top_n=None),
        first.rerank(**asked, documents=objects, rank_fields=["body"]),
        second.rerank(**asked, documents=SHORT, max_tokens_per_doc=4, priority=1),
    ]
    for reply in replies:
        assert [[each.index, each.relevance_score] for each in reply.results] == expected
    assert [x.document.text for x in replies[0].results] == [SHORT[x["index"]] for x in ours]
    assert "`max_tokens_per_doc` has no effect" in replies[-1].warnings[-1]
    with pytest.raises(cohere.UnprocessableEntityError, match="index 0 has no text 'text'"):
        first.rerank(**asked, documents=objects)


@pytest.mark.parametrize("path", ["", "/models/vectors"])
def test_the_inference_client_gets_vectors_and_hears_of_the_model(api, served, monkeypatch, path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # offline, it refuses loopback too
    client = InferenceClient(model=api.url + path, token="none", provider="hf-inference")
    found = client.feature_extraction(SHORT[1], normalize=False, prompt_name="query", truncate=True)
    assert found.tolist() == same_as(vectors_of(served[0], SHORT[1:2], prompt_name="query"))
    assert np.linalg.norm(client.feature_extraction(SHORT), axis=1) == pytest.approx(1)
    assert client.health_check()
    info = client.get_endpoint_info()
    assert (info["model_id"], *info["model_type"]) == (served[0].manifest.source, "embedding")
    assert list(api.ok(api.get("/models/reranker/info"))["model_type"]) == ["reranker"]


def test_of_teis_routes_only_health_needs_no_key(serve, served):
    api = serve(served, api_key=["secret"])
    assert [api.get(path).status_code for path in ("/health", "/", "/info")] == [200, 200, 401]
    assert {api.post(x, json={"inputs": "a"}).status_code for x in ("/", "/tokenize")} == {401}


def test_tokenize_gives_the_tokens_of_transformers(api, checkpoints):
    tokenizer, text = AutoTokenizer.from_pretrained(checkpoints("bert", "one_logit")), "Zoë pays €5"
    [tokens] = api.ok(api.post("/models/reranker/tokenize", json={"inputs": text}))
    theirs = tokenizer(text, return_offsets_mapping=True)
    assert [each["id"] for each in tokens] == theirs["input_ids"]
    assert [x["text"] for x in tokens if x["special"]] == [tokenizer.cls_token, tokenizer.sep_token]
    words = [text[start:end] for start, end in theirs["offset_mapping"][1:-1]]
    assert [text.encode()[x["start"] : x["stop"]].decode() for x in tokens[1:-1]] == words
    bare = api.post("/tokenize", json={"inputs": ["", "fee"], "add_special_tokens": False})
    assert ["".join(x["text"] for x in each) for each in api.ok(bare)] == ["", "fee"]
    assert_problem(api.post("/tokenize", json={"inputs": "a " * 200_000}), 422, "limit")


def test_a_document_scores_as_its_best_window_does_in_transformers(api, checkpoints):
    folder, query = checkpoints("bert", "one_logit"), "who shall pay"
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
    texts = [*SHORT[:3], "the fee is good " * 40 + "a dull long film " * 40]
    best = []
    for text in texts:
        cutting = {"max_length": 64, "stride": 16, "truncation": "only_second", "padding": True}
        more = {"return_overflowing_tokens": True, "return_offsets_mapping": True}
        inputs = tokenizer(query, text, **cutting, **more, return_tensors="pt")
        offsets, _ = inputs.pop("offset_mapping"), inputs.pop("overflow_to_sample_mapping")
        with torch.no_grad():
            logit, window = model(**inputs).logits[:, 0].max(0)
        own = offsets[window][[kind == 1 for kind in inputs.sequence_ids(int(window))]]
        best.append([logit.item(), logit.sigmoid().item(), int(own[0, 0]), int(own[-1, 1])])

    reply = api.ok(api.post("/v1/rerank", json={"query": query, "documents": texts}))
    order = sorted(range(4), key=lambda number: -best[number][0])
    names = ("index", "logit", "relevance_score", "start", "end")
    found = [[result[name] for name in names] for result in reply["results"]]
    assert found == same_as([[number, *best[number]] for number in order])
    assert reply["usage"]["windows_read"] == reply["usage"]["windows"] > 8

    tei = api.ok(api.post("/rerank", json={"query": query, "texts": texts, "return_text": True}))
    assert tei == same_as([{"index": n, "score": best[n][1], "text": texts[n]} for n in order])
    assert api.ask(text="fee", model="reranker")["value"] is not None


def test_the_client_and_the_reader_embed_and_rerank(api, served):
    reader = Reader({model.name: model.bundle.path for model in served}, precision="fp32")
    with Client(api.url) as client:
        ours, theirs = (
            [x.embed(DATA, by="passage").model_dump(), x.rerank("fee", SHORT, top_n=2).model_dump()]
            for x in (client, reader)
        )
    assert ours == same_as(theirs)
    assert len(ours[1]["results"]) == 2


def test_the_command_embeds(api, served):
    command = [sys.executable, "-m", "unabridged", "embed", "-", "--url", api.url]
    [[first, *_]] = vectors_of(served[0], ["the fee"])
    assert subprocess.check_output(command, input="the fee", text=True)[3:9] == f"{first:+.4f}"[:6]


def test_a_text_that_has_no_tokens_does_not_fail_its_batch(api):
    results = api.ok(api.post("/rerank", json={"query": "fee", "texts": ["\ufffd", "?"]}))
    assert [(x["index"], x["score"] > 0) for x in results] == [(1, True), (0, False)]
