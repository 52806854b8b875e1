"""`evaluate` on spans, against replies that the tests get for themselves."""

import pytest

from tests.service.evaluation.test_evaluate import TEXTS
from tests.service.harness import read_directly
from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import InputError


@pytest.fixture
def tagger(bundles):
    return Model.of("tagger", bundles("xlnet", "tokens"), Settings(precision="fp32"))


@pytest.fixture
def served(tagger):
    return [read_directly(tagger, text, task="tag")["spans"] for text in TEXTS]


def test_span_f1_counts_exact_spans_and_labels_that_the_data_lacks(run, tagger, served):
    people = [[span for span in spans if span["label"] == "PER"] for spans in served]
    records = [
        {
            "text": text,
            "spans": [[0, len(text), "who"], *([x["start"], x["end"], "who"] for x in own[1:])],
        }
        for text, own in zip(TEXTS, people, strict=True)
    ]
    figures, lines = run(tagger, records, "--label", "who=PER", "--compare")
    num_said, num_right = sum(map(len, served)), sum(map(len, people))
    hits = num_right - len(TEXTS)
    assert 0 < hits < num_right < num_said
    assert figures["f1"] == pytest.approx(200 * hits / (num_said + num_right))
    assert figures["precision"] == pytest.approx(100 * hits / num_said)
    assert figures["recall"] == pytest.approx(100 * hits / num_right)
    assert figures["f1_error"] > 0
    assert figures["labels"]["PER"]["f1"] == pytest.approx(100 * hits / num_right)
    assert figures["labels"]["ORG"]["num_predicted"] == num_said - num_right
    assert [x["predicted"] for x in lines if x["reading"] == "memory"] == served
    ways = {way["reading"]: way for way in figures["compare"]}
    assert list(ways) == ["memory", "windows", "truncation"]
    change = ways["truncation"]["f1"] - figures["f1"]
    assert ways["truncation"]["difference"] == pytest.approx(change)
    assert change < 0


def test_a_models_own_spans_score_100_in_a_sample_and_are_printed(run, tagger, served):
    records = [{"text": t, "label": "x", "spans": s} for t, s in zip(TEXTS, served, strict=True)]
    printed, lines = run(tagger, records, "--task", "tag", "--limit", "3", as_json=False)
    assert len(lines) == 3
    assert "3 documents" in printed
    assert printed.count("100.0 ± 0.0") == 3 * 4  # all, ORG and PER
    with pytest.raises(InputError, match="add --task tag"):
        run(tagger, records)


def test_what_cannot_be_measured_on_spans_is_refused(run, tagger):
    records = [{"text": TEXTS[0], "spans": [[0, 9, "PER"], [0, 9, "LAW"]]}]
    with pytest.raises(InputError, match=r"no label 'LAW'.+Its labels are 'PER', 'ORG', 'O'"):
        run(tagger, records)
    assert run(tagger, records, "--label", "LAW=O")[0]["num_expected"] == 1
    with pytest.raises(InputError, match="cannot be calibrated"):
        run(tagger, records, "--calibrate")
