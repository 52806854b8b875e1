"""The command, against replies that the tests get for themselves."""

import math
import shutil
from dataclasses import replace

import pytest
import torch

from tests.checkpoints import LABELS
from tests.decoders import Whole
from tests.service.harness import read_directly
from tests.texts import prose
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import InputError, ModelError
from unabridged_model.bundle.bundle import Bundle

TEXTS = [prose(60 + 9 * seed, seed) for seed in range(8)]
QUESTIONS = ["Who signed?", "What is the fee?", "Which law?"]


def copy_of(model, folder, **changes):
    shutil.copytree(model.bundle.path, folder)
    manifest = model.bundle.manifest.model_copy(update=changes)
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    return reopen(replace(model, bundle=Bundle.open(folder)))


def reopen(model):
    return Model.of(model.name, model.bundle, Settings(precision="fp32"))


def asked(model):
    """Of each text's questions, the model gets the first right and the second in part."""
    records = []
    for text in TEXTS:
        results = read_directly(model, text, questions=QUESTIONS)["results"]
        first, second = (result["answers"][0] for result in results[:2])
        longer = text[max(second["start"] - 40, 0) : second["end"] + 40]
        answers = [[first["text"]], [longer], []]
        questions = [{"question": q, "answers": a} for q, a in zip(QUESTIONS, answers, strict=True)]
        records.append({"text": text, "questions": questions})
    return records


def test_accuracy_and_confusion_come_from_the_served_labels(run, models):
    said = [read_directly(models["label"], text)["label"] for text in TEXTS]
    right = [*said[:6], *(LABELS[LABELS.index(label) - 1] for label in said[6:])]
    records = [{"text": t, "label": x.upper()} for t, x in zip(TEXTS, right, strict=True)]
    figures, lines = run(models["label"], records)
    assert (figures["accuracy"], figures["count"]) == (75, 8)
    assert figures["accuracy_error"] == pytest.approx(100 * (0.75 * 0.25 / 7) ** 0.5)
    pairs = list(zip(right, said, strict=True))
    assert figures["confusion"] == {a: {b: pairs.count((a, b)) for b in LABELS} for a in LABELS}
    assert [line["predicted"] for line in lines] == [[label] for label in said]
    assert "75.0 ± 16.4" in run(models["label"], records, as_json=False)[0]


def test_compare_reads_with_memory_without_it_and_only_the_first_window(run, models):
    model = models["label"]
    figures, lines = run(model, [{"text": text, "label": "neutral"} for text in TEXTS], "--compare")
    ways = {way["reading"]: way for way in figures["compare"]}
    assert list(ways) == ["memory", "windows", "truncation", "memory, max pooling"]
    for way in ways.values():
        assert way["difference"] == pytest.approx(way["accuracy"] - figures["accuracy"])
    memory, windows, truncation, by_max = (line["scores"] for line in lines[:4])
    served = read_directly(model, TEXTS[0], window_scores=True)
    assert memory == pytest.approx(served["scores"])
    assert windows != pytest.approx(memory, abs=1e-4)
    assert truncation == pytest.approx(served["window_scores"][0]["scores"])
    assert by_max == pytest.approx(read_directly(model, TEXTS[0], pooling="max")["scores"])
    assert ways["windows"]["windows_per_example"] == figures["windows_per_example"] > 2


def test_a_decoder_without_its_memory_is_judged_on_every_window(run, bundles, checkpoints):
    bundle = bundles("mistral", "single_label", window=32, overlap=0, memory=512)
    model = Model.of("decoder", bundle, Settings(precision="fp32", device="cpu"))
    _, lines = run(model, [{"text": TEXTS[0], "label": bundle.manifest.labels[0]}], "--compare")
    scores = {
        line["reading"]: [line["scores"][x] for x in bundle.manifest.labels] for line in lines
    }
    whole = Whole(checkpoints("mistral", "single_label"), "single_label")
    opening, *ids = whole.tokenizer.encode(TEXTS[0])
    windows = [ids[start : start + 32] for start in range(0, len(ids), 32)]
    logits = [whole.model(torch.tensor([[opening, *each]])).logits[0] for each in windows]
    mean = sum(len(own) * each for own, each in zip(windows, logits, strict=True)) / len(ids)
    assert len(windows) > 2
    assert scores["windows"] == pytest.approx(mean.softmax(0).tolist(), abs=1e-4)
    assert scores["truncation"] == pytest.approx(logits[0].softmax(0).tolist(), abs=1e-4)


def test_answers_are_scored_and_split_by_whether_there_is_one(run, models):
    records = asked(models["bert"])
    figures, lines = run(models["bert"], records, "--compare")
    whole = [line for line in lines if line["reading"] == "windows"]
    assert [line["exact_match"] for line in whole] == [True, False, False] * 8
    assert figures["exact_match"] == pytest.approx(100 / 3)
    assert (figures["answerable"]["exact_match"], figures["unanswerable"]["f1"]) == (50, 0)
    assert 50 < figures["answerable"]["f1"] < 100
    assert figures["f1"] == pytest.approx(figures["answerable"]["f1"] * 2 / 3)
    windows = {way["reading"]: way["windows_per_example"] for way in figures["compare"]}
    assert (windows["truncation"], windows["max_windows 2"]) == (1, 2)
    two = read_directly(models["bert"], TEXTS[0], questions=QUESTIONS, max_windows=2)["results"]
    found = [line["predicted"] for line in lines if line["reading"] == "max_windows 2"]
    assert found[:3] == [result["answers"][0] for result in two]


def test_a_limit_draws_a_seeded_sample_that_a_larger_one_contains(run, models):
    records = asked(models["bert"])

    def sample(*flags):
        return {(x["document"], x["question"]) for x in run(models["bert"], records, *flags)[1]}

    five = sample("--limit", "5")
    assert len(five) == 5
    assert five < sample("--limit", "9")
    assert five != sample("--limit", "5", "--seed", "1")


def test_a_calibration_is_saved_with_the_bundle_and_then_served(run, models, tmp_path):
    model = copy_of(models["bert"], tmp_path / "bundle")
    records = asked(model)
    printed, before = run(model, records, "--calibrate", as_json=False)
    assert "over always answering" in printed
    assert f"--model NAME={model.bundle.path}" in printed
    fitted = reopen(model)
    assert fitted.fingerprint != model.fingerprint
    assert fitted.info().calibrated
    figures, after = run(fitted, records)
    for old, new in zip(before, after, strict=True):
        score = old["predicted"]["score"]
        expected = fitted.calibration.score(math.log(score / (1 - score)))
        assert 1 - new["no_answer_score"] == pytest.approx(expected)
        assert (new["predicted"] is None) == (expected < fitted.calibration.threshold)
    assert figures["f1"] >= max(run(fitted, records, "--always-answer")[0]["f1"], 100 / 3)

    with pytest.raises(ModelError, match="fitted for another model"):
        copy_of(fitted, tmp_path / "other", content_hash="another")
    (model.bundle.path / "calibration.json").write_text('{"format": 2}')
    with pytest.raises(ModelError, match="Delete it"):
        reopen(model)


def test_a_threshold_that_withholds_every_answer_is_pointed_out(run, models, tmp_path):
    model = copy_of(models["bert"], tmp_path / "bundle")
    questions = [{"question": each, "answers": []} for each in QUESTIONS]
    records = [{"text": text, "questions": questions} for text in TEXTS]
    assert "now withholds every answer" in run(model, records, "--calibrate", as_json=False)[0]


def test_zero_shot_offers_the_datas_labels(run, models, tmp_path):
    model = copy_of(models["label"], tmp_path / "nli", labels=("no", "neutral", "entailment"))
    records = [{"text": TEXTS[0], "label": "0"}, {"text": TEXTS[1], "label": "law"}]
    _, lines = run(model, records, "--zero-shot", "--label", "0=film")
    expected = read_directly(model, TEXTS[0], candidate_labels=["film", "law"])["scores"]
    assert (lines[0]["expected"], lines[0]["scores"]) == (["film"], pytest.approx(expected))


def test_several_labels_are_right_only_together(run, models, tmp_path):
    model = copy_of(models["label"], tmp_path / "multi", head="multi_label")
    said = [read_directly(model, text)["labels"] for text in TEXTS[:2]]
    right = [said[0], sorted({*said[1]} ^ {"neutral"})]
    figures, _ = run(model, [{"text": TEXTS[n], "labels": right[n]} for n in (0, 1)])
    neutral = figures["confusion"]["neutral"]
    assert (figures["accuracy"], neutral["false_positives"] + neutral["false_negatives"]) == (50, 1)


def test_an_unknown_label_shows_how_to_map_it_and_the_cure_works(run, models):
    records = [{"text": "good", "label": "pos"}, {"text": "dull", "label": "neg"}]
    with pytest.raises(InputError, match=r"--label neg=negative --label pos=positive$") as error:
        run(models["label"], records)
    _, lines = run(models["label"], records, *str(error.value).split()[-4:])
    assert [line["expected"] for line in lines] == [["positive"], ["negative"]]


LABELLED = {"text": "fee", "label": "neutral"}
ANSWERED = {"text": "fee", "question": "What?", "answer": "fee"}


@pytest.mark.parametrize(
    ("model", "record", "flags", "words"),
    [
        ("label", ANSWERED, [], "holds questions"),
        ("bert", LABELLED, [], "holds labels"),
        ("bert", ANSWERED | {"question": "fee " * 50}, [], "line 1: The question has 50 tokens"),
        ("bert", ANSWERED, ["--calibrate"], "needs 20 examples"),
        ("bert", ANSWERED, ["--zero-shot"], "is for labels"),
        ("label", LABELLED, ["--max-windows", "2"], "are for questions"),
        ("label", LABELLED, ["--label", "good=positive"], "not DATA=MODEL"),
        ("label", LABELLED, ["--label", "neutral=good"], "no label 'good'"),
        ("label", LABELLED, ["--zero-shot"], "need an NLI model"),
        ("label", LABELLED, ["--hypothesis-template", "x"], "needs --zero-shot"),
        ("label", LABELLED, ["--predictions", "."], "Cannot write"),
        ("label", {"text": "fee", "labels": ["neutral", "positive"]}, [], "gives one label"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_names_its_cause(run, models, model, record, flags, words):
    with pytest.raises(InputError, match=words):
        run(models[model], [record], *flags)


def test_predictions_never_overwrite_the_data(run, models, tmp_path):
    with pytest.raises(InputError, match="overwrite the data"):
        run(models["label"], [LABELLED], "--predictions", str(tmp_path / "data.jsonl"))
