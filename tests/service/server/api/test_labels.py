"""Evidence, windows' scores, a label for each clause, and zero-shot labels."""

import json
from dataclasses import replace

import numpy as np
import pytest
import transformers

from tests.service.harness import assert_problem, read_directly, same_as
from tests.texts import cut_at, prose
from unabridged.config.settings import Settings
from unabridged.engine.catalog import Catalog
from unabridged.engine.model import Model
from unabridged.server.state import parts
from unabridged.server.state.records import reading_name
from unabridged_client.schema.classify import ClassifyOptions
from unabridged_export.quiet import quiet

NLI = ("contradiction", "neutral", "entailment")
CANDIDATES = ["law", "a long film", "fee"]
CLAUSES = [
    f"{number}. The {' '.join(prose(num_words, number).split())}."
    for number, num_words in enumerate([3, 150, 9, 24, 1, 60, 5, 12, 2], 1)
]
CONTRACT = "\n".join(CLAUSES[:4]) + "\n\f" + "\r\n\r\n".join(CLAUSES[4:]) + "\n"


@pytest.fixture(scope="module")
def bert(bundles):
    return Model.of("bert", bundles("bert", "single_label"), Settings(precision="fp32"))


@pytest.fixture(scope="module")
def nli(bert):
    manifest = bert.bundle.manifest.model_copy(update={"labels": NLI})
    return replace(bert, name="nli", bundle=replace(bert.bundle, manifest=manifest))


@pytest.fixture(autouse=True)
def small_rows(monkeypatch):
    monkeypatch.setattr(parts, "ROW", 4)


def test_each_window_scores_as_it_would_alone_and_evidence_is_the_best_of_them(bert):
    words = [word for word in prose(500).split() if len(list(bert.bundle.tokenizer.ids(word))) == 1]
    text = " ".join(words[:99]) + "\f" + " ".join(words[99:])
    reply = read_directly(bert, text, window_scores=True, evidence=4, pooling="mean")
    windows, label = reply["window_scores"], reply["label"]
    assert len(windows) == reply["usage"]["windows"] > 5
    assert (windows[0]["start"], windows[-1]["end"]) == (0, len(text))
    weights = {}
    for number, window in enumerate(windows):
        alone = read_directly(bert, text[window["start"] : window["end"]])
        assert window["scores"] == pytest.approx(alone["scores"], abs=1e-5)
        assert window["page"] == 1 + (window["start"] > text.index("\f"))
        logs = {name: np.log(score) for name, score in window["scores"].items()}
        num_new = alone["usage"]["tokens"] - 16 * (number > 0)
        weights[window["start"]] = num_new * (logs[label] - np.mean(list(logs.values())))
    best = sorted(windows, key=lambda window: -weights[window["start"]])[:4]
    assert reply["evidence"] == [
        {name: window[name] for name in ("start", "end", "page")}
        | {"label": label, "score": window["scores"][label]}
        | {"text": text[window["start"] : window["end"]]}
        for window in best
    ]
    odds = {name: np.exp(logit) for name, logit in reply["logits"].items()}
    assert reply["scores"] == pytest.approx({k: v / sum(odds.values()) for k, v in odds.items()})
    assert read_directly(bert, text, evidence=0)["evidence"] == []


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_each_clause_is_labelled_as_if_it_had_been_sent_alone(models, pooling):
    reply = read_directly(models["label"], CONTRACT, by="paragraph", pooling=pooling)
    alone = [read_directly(models["label"], clause, pooling=pooling) for clause in CLAUSES]
    assert [CONTRACT[each["start"] : each["end"]] for each in reply["paragraphs"]] == CLAUSES
    assert [each["page"] for each in reply["paragraphs"]] == [1] * 4 + [2] * 5
    for found, expected in zip(reply["paragraphs"], alone, strict=True):
        assert (found["label"], found["scores"]) == (expected["label"], expected["scores"])
    assert reply["usage"]["windows_read"] == sum(each["usage"]["windows"] for each in alone) > 15


@pytest.mark.parametrize("options", [{"by": "paragraph"}, {"window_scores": True}], ids=str)
def test_parts_survive_any_route_and_the_stored_reading_holds_few(
    serve, either_store, models, options
):
    api, data = serve(replicas=2, **either_store), CONTRACT.encode()
    expected = same_as(read_directly(models["label"], CONTRACT, **options))
    assert api.ask(text=CONTRACT, **options) == expected

    id, cut = api.begin_upload(len(data), readings=[options]), data.index(b"\f")
    api.append_all(id, cut_at(data[:cut], [7, 300, 301]))
    so_far = read_directly(models["label"], data[:cut].decode(), **options)
    assert api.ask(document_id=id, **options) == same_as(so_far)
    api.append_all(id, [data[cut:]], cut)
    assert api.ended(id)[0]["result"] == api.ask(document_id=id, **options) == expected

    [task] = Catalog([models["label"]], Settings()).plan(ClassifyOptions(**options)).tasks
    name = reading_name(models["label"].fingerprint, task)
    [row, filed] = api.ingress.store.get(id, "readings", [name, f"{name}:0"])
    assert len(json.loads(row.value)["reading"]["parts"]) <= 4
    api.ingress.store.put(id, "readings", f"{name}:0", b"{", filed.version)
    assert_problem(api.post("/v1/classify", json={"document_id": id} | options), 410, "again")


def test_memory_lost_inside_a_long_clause_is_rebuilt(api, models, monkeypatch):
    monkeypatch.setattr("unabridged.server.replica.memories.Memories.get", lambda *_: None)
    expected = read_directly(models["label"], CONTRACT, by="paragraph")
    assert api.ask(text=CONTRACT, by="paragraph") == same_as(expected)
    assert api.runners["label"].num_passes > expected["usage"]["windows"]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (CANDIDATES, {}),
        (CANDIDATES, {"multi_label": True, "hypothesis_template": "It is the {} text."}),
        (CANDIDATES[:1], {}),
    ],
)
def test_zero_shot_scores_are_those_of_the_transformers_pipeline(nli, checkpoints, labels, options):
    with quiet():
        folder = str(checkpoints("bert", "single_label"))
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
        model.config.label2id = {label: number for number, label in enumerate(NLI)}
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        pipeline = transformers.ZeroShotClassificationPipeline(
            model=model, tokenizer=tokenizer, device="cpu"
        )
        expected = pipeline(CLAUSES[2], labels, **options)
    reply = read_directly(nli, CLAUSES[2], candidate_labels=labels, **options)
    assert list(reply["scores"]) == expected["labels"]
    assert list(reply["scores"].values()) == pytest.approx(expected["scores"], abs=1e-5)


def test_zero_shot_takes_the_most_entailing_window_under_max_pooling(nli):
    options = {"multi_label": True, "pooling": "max", "window_scores": True}
    reply = read_directly(nli, CONTRACT, candidate_labels=CANDIDATES, **options)
    for label in CANDIDATES:
        windows = [each for each in reply["window_scores"] if label in each["scores"]]
        assert windows[-1]["end"] == len(CONTRACT.rstrip())
        assert reply["scores"][label] == max(each["scores"][label] for each in windows)


def test_zero_shot_labels_clauses_on_any_route_and_finds_its_model(serve, bert, nli):
    api, options = serve([bert, nli]), {"candidate_labels": CANDIDATES, "by": "paragraph"}
    id = api.store(CONTRACT, readings=[options])
    reply = api.ask(text=CONTRACT, **options)
    assert api.ended(id)[0]["result"] == same_as(reply)
    for found, clause in zip(reply["paragraphs"], CLAUSES, strict=True):
        alone = read_directly(nli, clause, candidate_labels=CANDIDATES)
        assert found["scores"] == same_as(alone["scores"])
    assert (reply["model"], api.ask(text="fee")["model"]) == ("nli", "bert")
    assert [each["zero_shot"] for each in api.get("/v1/models").json()["models"]] == [False, True]


def test_bad_options_name_their_cause(serve, bert, nli):
    api = serve([bert, nli])
    for options, words in [
        ({"candidate_labels": []}, "`candidate_labels`"),
        ({"candidate_labels": ["a", " "]}, "label is empty"),
        ({"candidate_labels": ["a", "a "]}, "twice"),
        ({"candidate_labels": ["a", "fee " * 50]}, "Candidate label 2: The hypothesis has"),
        ({"candidate_labels": list(map(str, range(65)))}, "65 candidate labels"),
        ({"candidate_labels": ["a"], "hypothesis_template": "No slot"}, "needs a `{}`"),
        ({"candidate_labels": ["a"], "model": "bert"}, "NLI model, one of whose labels"),
        ({"multi_label": True}, "need `candidate_labels`"),
        ({"by": "paragraph", "window_scores": True}, "either"),
        ({"by": "sentence"}, "'paragraph'"),
        ({"evidence": 6}, "`evidence`"),
    ]:
        assert_problem(api.post("/v1/classify", json={"text": "fee"} | options), 422, words)
