import pytest
import torch
from transformers import AutoModelForSequenceClassification

from tests.agreements import TRAIN
from tests.checkpoints import LABELS
from tests.model.training.setups import weights
from unabridged_client.errors import InputError, ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.export import export
from unabridged_export.plan import LayoutSettings, plan
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.tasks.classify import Classify


@pytest.mark.parametrize("architecture", ["xlnet", "modernbert"])
def test_export_picks_up_the_layout_that_was_trained(tune, architecture):
    out, _ = tune(architecture, window=40, overlap=6, memory=20, pooling="max")
    manifest = plan(Checkpoint.load(str(out)), LayoutSettings())
    assert (manifest.window, manifest.overlap, manifest.memory) == (40, 6, 20)
    assert (manifest.pooling, manifest.labels) == ("max", ("bad", "good"))


def test_learned_pooling_finds_where_the_label_stands_and_serving_pools_alike(tune, tmp_path):
    out, _ = tune("bert", rows=TRAIN, pooling="learned", max_steps=1)
    bundle = export(str(out), tmp_path / "bundle", precision="fp32")
    assert (bundle.manifest.pooling, bundle.manifest.reach) == ("mean", 40)
    reader = WindowReader(bundle, open_runner(bundle, REFERENCE, 1))
    reading = reader.read(TRAIN[0]["text"], Classify(lists_windows=True))
    weights = [part.votes.weight for part in reading.parts]
    assert weights == sorted(weights, reverse=True)
    assert sum(weights) == reading.state.votes.weight < 2 * weights[0]


@pytest.mark.parametrize("architecture", ["albert", "deberta-v2", "electra", "roberta"])
def test_other_encoders_give_a_standard_checkpoint(tune, architecture):
    out, _ = tune(architecture, max_steps=1)
    _, report = AutoModelForSequenceClassification.from_pretrained(out, output_loading_info=True)
    assert not any(report.values())


def test_several_labels_are_learnt_at_once(tune):
    names = {"fox": "animal", "fee": "money"}
    texts = ["the fox", "the fee", "the fee of the fox", "the day"]
    rows = [
        {"text": f"{text} {n}", "labels": [label for word, label in names.items() if word in text]}
        for n in range(10)
        for text in texts
    ]
    out, record = tune("bert", rows=rows, max_steps=80, batch_size=8, learning_rate=5e-3)
    assert record.best.scores["f1"] >= 95
    assert Checkpoint.load(str(out)).head == "multi_label"


@pytest.mark.parametrize(
    ("labels", "is_kept"), [(("POSITIVE", "Negative", "neutral"), True), (("a", "b", "c"), False)]
)
@pytest.mark.parametrize(
    ("architecture", "last"), [("xlnet", "logits_proj"), ("bert", "classifier")]
)
def test_a_head_is_kept_only_for_the_labels_that_it_knows(
    tune, checkpoints, reviews, architecture, last, labels, is_kept
):
    rows = [row | {"label": labels[n % 3]} for n, row in enumerate(reviews)]
    out, _ = tune(architecture, "single_label", rows=rows, max_steps=0)
    before = weights(checkpoints(architecture, "single_label"))[f"{last}.weight"]
    assert torch.equal(weights(out)[f"{last}.weight"], before) == is_kept
    if is_kept:
        names = plan(Checkpoint.load(str(out)), LayoutSettings()).labels
        assert tuple(name.lower() for name in names) == LABELS


def test_the_permutation_loss_follows_the_layers_being_tuned(tune):
    _, record = tune(reports_permutation_loss=True, max_steps=None, epochs=2)
    assert [each.epoch for each in record.history] == [1, 2]
    first, second = (each.scores["permutation_loss"] for each in record.history)
    assert 0 < first != second > 0
    _, plain = tune(out="plain", max_steps=None, epochs=2)
    assert record.history[-1].scores["loss"] == plain.history[-1].scores["loss"]


def test_a_validation_file_must_suit_the_data(tune, data_file):
    def validate_on(**row):
        return tune(validation=load_dataset(data_file([{"text": "fee", **row}], "held.jsonl")))

    with pytest.raises(InputError, match="line 1: the label 'ugly' is not in"):
        validate_on(label="ugly")
    with pytest.raises(InputError, match="another task"):
        validate_on(question="What?", answers=[])
    assert validate_on(label="good")[1].best.scores["accuracy"] in (0, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": [{"text": "a", "label": "b"}]}, "labelled alike"),
        ({"architecture": "bert", "memory": 8}, "cannot use memory"),
        ({"architecture": "bert", "reports_permutation_loss": True}, "Only an XLNet"),
        ({"architecture": "albert", "freeze": 1}, "Leave out --freeze"),
        ({"architecture": "modernbert", "warm_start_steps": 1}, "cannot be turned into an XLNet"),
        ({"overlap": 48}, "no step forward"),
    ],
)
def test_what_cannot_be_trained_is_refused(tune, options, message):
    with pytest.raises((InputError, ModelError), match=message):
        tune(**options)
