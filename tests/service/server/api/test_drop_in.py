import asyncio
import json
import math
import shutil

import pytest
from huggingface_hub import AsyncInferenceClient, InferenceClient, constants
from huggingface_hub.errors import HfHubHTTPError

from tests.service.harness import assert_problem, read_directly, same_as
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_model.bundle.bundle import MANIFEST_FILE, Bundle

TEXT = prose(600)
QUESTION = "Who shall pay?"
KEY = "secret"


@pytest.fixture
def api(serve, models, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)  # offline, it refuses loopback too
    folder = shutil.copytree(models["label"].bundle.path, tmp_path / "nli")
    manifest = json.loads((folder / MANIFEST_FILE).read_text())
    manifest |= {"labels": ["contradiction", "neutral", "entailment"], "source": "acme/nli"}
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest))
    nli = Model.of("nli", Bundle.open(folder), Settings(precision="fp32", device="cpu"))
    api = serve([models["label"], models["qa"], nli], api_key=[KEY])
    api.headers["Authorization"] = f"Bearer {KEY}"
    api.nli = nli
    return api


def client(api, name, kind=InferenceClient):
    return kind(model=f"{api.url}/models/{name}", token=KEY)


def pairs(elements):
    return [[element["label"], element["score"]] for element in elements]


def ranking(reply):
    return same_as([list(pair) for pair in reply["scores"].items()])


def test_text_classification_reads_the_whole_text(api, models):
    expected = ranking(read_directly(models["label"], TEXT))
    assert pairs(client(api, "label").text_classification(TEXT)) == expected
    waiting = client(api, "label", AsyncInferenceClient).text_classification(TEXT, top_k=2)
    assert pairs(asyncio.run(waiting)) == expected[:2]


def test_the_function_to_apply_is_applied_to_the_logits(api):
    logits, sigmoids, softmax = (
        dict(pairs(client(api, "label").text_classification(TEXT, function_to_apply=function)))
        for function in ("none", "sigmoid", None)
    )
    total = sum(map(math.exp, logits.values()))
    assert softmax == same_as({label: math.exp(x) / total for label, x in logits.items()})
    assert sigmoids == same_as({label: 1 / (1 + math.exp(-x)) for label, x in logits.items()})


def test_question_answering_takes_its_parameters(api, models):
    reply = read_directly(models["qa"], TEXT, questions=[QUESTION], top_k=3, max_answer_tokens=4)
    expected = [
        {"answer": TEXT[a["start"] : a["end"]], **{k: a[k] for k in ("score", "start", "end")}}
        for a in reply["results"][0]["answers"]
    ]
    ask = client(api, "qa").question_answering
    layout = {"doc_stride": 9, "max_seq_len": 32, "max_question_len": 2, "align_to_words": True}
    assert dict(ask(QUESTION, TEXT, max_answer_len=4, **layout)) == same_as(expected[0])
    assert [dict(a) for a in ask(QUESTION, TEXT, max_answer_len=4, top_k=3)] == same_as(expected)
    assert len(ask(QUESTION, TEXT, top_k=500)) == 20


def test_an_impossible_question_gets_an_empty_answer(api, models):
    def result(text):
        return read_directly(models["qa"], text, questions=[QUESTION], allow_no_answer=True)[
            "results"
        ][0]

    text = next(text for seed in range(200) if not result(text := prose(1, seed))["answers"])
    ask = client(api, "qa").question_answering
    assert ask(QUESTION, text).answer
    assert dict(ask(QUESTION, text, handle_impossible_answer=True)) == same_as(
        {"answer": "", "score": result(text)["no_answer_score"], "start": 0, "end": 0}
    )


@pytest.mark.parametrize("options", [{}, {"multi_label": True, "hypothesis_template": "Of {}."}])
def test_zero_shot_classification_works_under_the_hub_id(api, options):
    labels = ["law", "film", "music"]
    expected = read_directly(api.nli, TEXT, candidate_labels=labels, **options)
    found = client(api, "acme/nli").zero_shot_classification(TEXT, labels, **options)
    assert pairs(found) == ranking(expected)


def test_the_client_shows_the_cause_of_a_refusal(api):
    with pytest.raises(HfHubHTTPError, match="its task is not classify"):
        client(api, "qa").text_classification(TEXT)
    with pytest.raises(HfHubHTTPError, match="There is no model 'other'"):
        client(api, "other").text_classification(TEXT)
    body = {"inputs": "fee", "parameters": {"topk": 1}}
    assert_problem(api.post("/models/label", json=body), 422, "`topk`")


def test_headers_say_what_was_read_and_what_had_no_effect(api, models):
    body = {"inputs": [TEXT, "fee"], "parameters": {"truncation": True}, "options": {}}
    response = api.post("/models/label", json=body)
    num_windows = read_directly(models["label"], TEXT)["usage"]["windows"] + 1
    assert len(response.json()) == 2
    assert response.headers["x-windows-read"] == response.headers["x-windows"] == str(num_windows)
    assert "`truncation` has no effect" in json.loads(response.headers["x-warnings"])[0]


def test_predict_has_the_shapes_of_tei(api, models):
    def predict(inputs, path="/predict", **fields):
        return api.ok(api.post(path, json={"inputs": inputs, **fields}))

    long, short = (ranking(read_directly(models["label"], text)) for text in (TEXT, "fee"))
    assert pairs(predict(TEXT, truncate=True)) == pairs(predict([TEXT])) == long
    assert [pairs(row) for row in predict([[TEXT], ["fee"]])] == [long, short]
    assert pairs(predict("fee", "/models/nli/predict")) == ranking(read_directly(api.nli, "fee"))
    (_, first), (_, second), _ = pairs(predict(TEXT, raw_scores=True))
    (_, most), (_, next_most), _ = pairs(predict(TEXT))
    assert first - second == pytest.approx(math.log(most / next_most))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [(["a", "b"], "pair"), ([["a", "b"]], "pair"), (" ", "empty"), ([["a"]] * 2049, "2049 texts")],
    ids=range(4),
)
def test_predict_refuses_in_the_shape_of_tei(api, inputs, words):
    response = api.post("/predict", json={"inputs": inputs})
    assert_problem(response, 422, words)
    assert response.json()["error_type"] == "Validation"
    assert words in response.json()["error"]


@pytest.mark.parametrize("head", ["one_logit", "regression"])
def test_one_output_is_scored_as_transformers_and_tei_score_it(serve, bundles, checkpoints, head):
    from transformers import pipeline

    api, text = serve([Model.of("one", bundles("bert", head), Settings())]), "the fee is good"
    theirs = pipeline("text-classification", str(checkpoints("bert", head)))
    [usual], [raw] = theirs(text), theirs(text, function_to_apply="none")
    assert (usual == raw) == (head == "regression")
    assert api.ok(api.post("/models/one", json={"inputs": text})) == same_as([[usual]])
    assert api.ask(text=text)["value"] == pytest.approx(raw["score"], abs=1e-4)
    for raw_scores, function in ((False, "sigmoid"), (True, "none")):
        reply = api.ok(api.post("/predict", json={"inputs": text, "raw_scores": raw_scores}))
        assert reply == same_as(theirs(text, function_to_apply=function))
