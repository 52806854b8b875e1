import asyncio
import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest
from huggingface_hub import InferenceClient, constants

from tests.service.harness import assert_problem, read_directly, same_as
from tests.texts import prose
from unabridged import AsyncClient, Client, Reader
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.server.state.records import reading_name
from unabridged_export.cache import resolve
from unabridged_model.tasks.tag import Tag

TEXT = prose(400) + "\f" + prose(300, seed=1)
DATA = TEXT.encode()
TAG = {"task": "tag"}


@pytest.fixture(scope="module")
def tagger(bundles):
    return Model.of("entities", bundles("xlnet", "tokens"), Settings(precision="fp32"))


@pytest.fixture(scope="module")
def expected(tagger):
    return read_directly(tagger, TEXT, **TAG)


@pytest.fixture
def api(serve, models, tagger):
    return serve([models["label"], tagger])


def test_every_route_gives_the_same_spans(serve, either_store, tagger, expected):
    api = serve([tagger], replicas=2, **either_store)
    assert {span["page"] for span in expected["spans"]} == {1, 2}
    assert api.ok(api.post("/v1/tag", json={"text": TEXT})) == same_as(expected)

    id, cut = api.begin_upload(len(DATA), readings=[TAG]), DATA.index(b"\f")
    api.append_all(id, [DATA[:7], DATA[7:cut]])
    so_far = read_directly(tagger, DATA[:cut].decode(), **TAG)
    assert api.ask(document_id=id, **TAG) == same_as(so_far)
    api.append_all(id, [DATA[cut:]], cut)
    *_, (_, name, last) = api.events(id)
    assert (name, last["task"], last["result"]) == ("done", "tag", same_as(expected))
    status = api.ok(api.get(f"/v1/documents/{id}"))
    assert status["readings"] == [last]

    name = reading_name(tagger.fingerprint, Tag())
    [row] = api.ingress.store.get(id, "readings", [name])
    assert len(json.loads(row.value)["reading"]["parts"]) <= 64 < len(expected["spans"]) / 2


def test_options_filter_and_page_the_spans(api, expected):
    id, every = api.store(TEXT), expected["spans"]

    def spans(**options):
        return api.ask(document_id=id, **TAG, **options)["spans"]

    assert spans(labels=["ORG"]) == same_as([x for x in every if x["label"] == "ORG"])
    assert spans(threshold=0.8) == same_as([x for x in every if x["score"] >= 0.8])
    best = [max(x["score"] for x in every if x["label"] == label) for label in ("ORG", "PER")]
    assert sorted(x["score"] for x in spans(top_k=1)) == same_as(sorted(best))
    paged, after = [], 0
    while after is not None:
        reply = api.ask(document_id=id, **TAG, limit=50, after=after)
        paged, after = paged + reply["spans"], reply["next"]
    assert paged == same_as(every)
    assert api.runners["entities"].num_passes == expected["usage"]["windows"]


def test_a_threshold_of_zero_gives_each_label_however_weak_and_no_overlaps(api):
    weak = api.ask(text="fee", **TAG, threshold=0, top_k=1)["spans"]
    assert Counter(span["label"] for span in weak) == {"ORG": 1, "PER": 1}
    spans = api.ask(text=TEXT, **TAG, threshold=0, labels=["PER"])["spans"]
    assert len(spans) > len(api.ask(text=TEXT, **TAG, labels=["PER"])["spans"])
    assert all(one["end"] <= other["start"] for one, other in pairwise(spans))


def test_mistakes_are_named(api, serve):
    assert_problem(api.post("/v1/tag", json={"text": "a", "labels": ["B-PER"]}), 422, "PER, ORG")
    assert_problem(api.post("/v1/tag", json={"text": "a", "model": "label"}), 422, "Use entities")
    readings = f"/v1/documents/{api.store('fee')}/readings"
    assert_problem(api.post(readings, json={"model": "entities"}), 422, "not classify, but tag")
    assert_problem(api.post(readings, json={"task": "tga"}), 422, "'tag'")
    assert_problem(serve().post("/v1/tag", json={"text": "a"}), 422, "--model entities=")


def test_the_clients_and_the_reader_tag(api, tagger, expected):
    async def waiting():
        async with AsyncClient(api.url) as client:
            return await client.tag(TEXT)

    with Client(api.url) as client:
        document = client.upload(DATA)
        replies = [client.tag(DATA), client.wait(document, client.start(document, **TAG))]
        assert [model.task for model in client.models()] == ["classify", "tag"]
        assert list(client.events(document))[-1].data.result == replies[1]
    reader = Reader({"entities": tagger.bundle.path}, precision="fp32")
    for reply in [*replies, asyncio.run(waiting()), reader.tag(TEXT)]:
        assert reply.model_dump(mode="json") == same_as(expected)


def test_the_command_tags_a_folder_and_keeps_its_results_apart(api, expected, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_bytes(DATA)

    def run(*words):
        command = [sys.executable, "-m", "unabridged", *words, tmp_path / "in", "--url", api.url]
        return subprocess.run(command, capture_output=True, text=True)

    out = tmp_path / "spans.jsonl"
    assert run("tag", "--out", out).returncode == 0
    assert json.loads(out.read_text())["spans"] == same_as(expected["spans"])
    assert "other than this request's results" in run("classify", "--out", out).stderr
    first = next(span for span in expected["spans"] if span["label"] == "ORG")
    _, line, more = run("tag", "--label", "ORG", "--limit", "1").stdout.splitlines()
    assert line.startswith("ORG")
    assert line.endswith(f"page 1, characters {first['start']} to {first['end']})")
    assert "--after 1" in more


def test_hugging_faces_client_gets_the_spans(api, expected, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # offline, it refuses loopback too
    client = InferenceClient(model=f"{api.url}/models/entities", token="none")
    found = client.token_classification(TEXT, ignore_labels=["PER"], stride=8)
    assert [[x.entity_group, x.word, x.start, x.end, x.score] for x in found] == same_as(
        [
            [span[name] for name in ("label", "text", "start", "end", "score")]
            for span in expected["spans"]
            if span["label"] != "PER"
        ]
    )


def test_real_weights_equal_transformers_on_one_window():
    from transformers import pipeline

    source = "dslim/bert-base-NER"
    text = (
        "The Bundesanstalt für Finanzdienstleistungsaufsicht, in Bonn, wrote to the U.S. Treasury "
        "and to Lloyd's of London about a €5 million loan from Rotterdam-based lenders.\n\n"
        "Microsoft® and Nestlé S.A. (Vevey) signed under English law, in São Paulo and 東京."
    )
    model = Model.of("ner", resolve(source), Settings(precision="fp32"))
    theirs = pipeline("token-classification", source, aggregation_strategy="first")(text)
    assert len(theirs) > 8
    ours = read_directly(model, text, **TAG)["spans"]
    assert [[x["label"], x["start"], x["end"], x["score"]] for x in ours] == same_as(
        [[x["entity_group"], x["start"], x["end"], float(x["score"])] for x in theirs]
    )
