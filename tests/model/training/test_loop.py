import contextlib
import hashlib

import pytest
import torch

from tests.model.training.setups import asked, labelled, weights
from unabridged_client.errors import InputError, ModelError
from unabridged_model.training.folder import digest, run_folder
from unabridged_model.training.labels import LabelObjective

HEADS = ("sequence_summary", "logits_proj", "head", "classifier", "pre_classifier")


class KilledError(Exception):
    pass


@pytest.fixture
def dying(monkeypatch):
    """`with dying(after=n)`, a run stops in the step after its nth, with no chance to save."""

    @contextlib.contextmanager
    def die(after):
        learn, steps = LabelObjective.learn, iter(range(after))

        def mortal(self, examples):
            if next(steps, None) is None:
                raise KilledError
            return learn(self, examples)

        with monkeypatch.context() as patch, contextlib.suppress(KilledError):
            patch.setattr(LabelObjective, "learn", mortal)
            yield

    return die


def differing(one, other):
    return {name for name in one.keys() & other.keys() if not torch.equal(one[name], other[name])}


@pytest.mark.parametrize(
    "options", [{}, {"architecture": "bert", "warm_start_steps": 2}], ids=["plain", "warm start"]
)
def test_a_killed_run_ends_with_the_weights_of_one_that_was_not(tune, dying, tmp_path, options):
    options = options | {"max_steps": 7, "save_seconds": 0}
    whole, expected = tune(out="whole", **options)
    with dying(after=4):
        tune(**options)
    assert (tmp_path / "out" / "resume.pt").exists()
    with dying(after=3):  # enough only if it resumes
        out, record = tune(**options)
    assert record.history == expected.history
    assert not differing(weights(out), weights(whole))
    assert not (out / "resume.pt").exists()


def test_the_seed_decides_the_weights(tune):
    first, again, other = (weights(tune(out=f"{n}", seed=s)[0]) for n, s in enumerate((0, 0, 1)))
    assert not differing(first, again)
    assert differing(first, other)


def test_the_best_checkpoint_is_kept_and_not_the_last(tune, monkeypatch):
    accuracies, seen = iter([50, 80, 70, 60]), []

    def score(self, examples):
        seen.append(self.learner.head.logits.weight.clone())
        return {"loss": 1.0, "accuracy": next(accuracies)}

    monkeypatch.setattr(LabelObjective, "score", score)
    out, record = tune(validate_every=1)
    assert record.best.step == 2
    kept = weights(out)["logits_proj.weight"]
    assert [torch.equal(kept, each) for each in seen] == [False, True, False, False]


def test_without_validation_the_last_checkpoint_is_kept(tune):
    assert tune(validation_share=0, max_steps=6)[1].best.step == 6


@pytest.mark.parametrize("architecture", ["xlnet", "modernbert", "mpnet", "distilbert"])
def test_frozen_weights_stay_as_they_were(tune, architecture):
    def moved(**options):
        out, _ = tune(architecture, out=str(options), validation_share=0, **options)
        return differing(start, weights(out))

    start = weights(tune(architecture, max_steps=0)[0])
    everything, upper, head = moved(), moved(freeze=1), moved(head_only=True)
    assert head == {name for name in everything if name.startswith(HEADS)} != set()
    assert upper == head | {name for name in everything if ".1." in name} != head
    assert any("embedding" in name for name in everything)


def test_more_layers_than_there_are_cannot_be_frozen(tune):
    with pytest.raises(ModelError, match="has 2 layers"):
        tune(freeze=3)


def test_divergence_is_reported_and_the_folder_can_be_used_again(tune):
    with pytest.raises(ModelError, match="lower --learning-rate"):
        tune(learning_rate=1e30)
    assert tune()[1].is_finished


def test_a_folder_is_resumed_only_by_the_run_that_made_it(tune, dying, reviews):
    with dying(after=1):
        tune(save_seconds=0)
    with pytest.raises(InputError, match=r"differs from this one in: data, validation, seed\."):
        tune(seed=1)
    with pytest.raises(InputError, match="differs from this one in: data"):
        tune(rows=reviews[2:])
    out, record = tune(slice_tokens=64)
    stamp = (out / "model.safetensors").stat().st_mtime_ns
    assert tune()[1] == record
    assert (out / "model.safetensors").stat().st_mtime_ns == stamp


def test_a_damaged_state_is_named(tune, dying, tmp_path):
    with dying(after=1):
        tune(save_seconds=0)
    (tmp_path / "out" / "resume.pt").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"resume\.pt is damaged"):
        tune()


def test_a_folder_that_is_in_use_is_refused(tune, tmp_path):
    with run_folder(tmp_path / "out", {}), pytest.raises(InputError, match="Another run"):
        tune()
    (tmp_path / "out" / "thesis.txt").touch()
    with pytest.raises(InputError, match="holds other files"):
        tune()


def test_a_users_own_training_json_is_not_overwritten(tune, tmp_path):
    file = tmp_path / "out" / "training.json"
    file.parent.mkdir()
    file.write_text('{"data": []}')
    with pytest.raises(InputError, match="is not the record of a run"):
        tune()
    assert file.read_text() == '{"data": []}'


def test_documents_that_all_have_the_same_labels_are_refused(tune):
    with pytest.raises(InputError, match="nothing to learn"):
        tune(rows=[{"text": "a", "labels": [0, 1]}, {"text": "b", "labels": [1, 0]}])


def test_one_gap_that_makes_a_task_multi_label_is_pointed_out(tune, reviews, caplog):
    tune(rows=[*reviews, {"text": "fee", "labels": []}], max_steps=0)
    assert "line 13 has no label" in caplog.text


def test_data_has_the_digest_that_the_first_release_gave_it():
    documents = [labelled("fee", "good"), asked("the fee", "What?", "fee")]
    written = b"('fee', ('good',), [])('the fee', (), [('What?', (Span(text='fee', start=4),))])"
    assert digest(documents) == hashlib.sha256(written).hexdigest()
