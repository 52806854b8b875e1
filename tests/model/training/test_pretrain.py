from pydoc_data.topics import topics

import pytest
import torch
from transformers import AutoModelForMaskedLM, XLNetLMHeadModel

from tests.model.training.setups import labelled, walk
from tests.texts import prose
from unabridged_client.errors import ModelError
from unabridged_export.base import open_base
from unabridged_model.training.examples import examples_of, passages_of
from unabridged_model.training.language import draw_targets
from unabridged_model.training.pretrain import language_objective, pretrain
from unabridged_model.training.recipe import Recipe, Resources

MANUAL = [labelled(" ".join(topics["execmodel"].split()))]  # real prose: Python's own reference


def run(base, out, memory=0, **recipe):
    return pretrain(
        MANUAL,
        base,
        out,
        layout={"window": 32, "memory": memory},
        recipe=Recipe(batch_size=2, learning_rate=1e-2, **recipe),
        resources=Resources(device="cpu", bf16=False),
    )


@pytest.mark.parametrize(
    ("architecture", "memory", "kind"),
    [
        ("xlnet", 16, XLNetLMHeadModel),
        ("mpnet", 0, AutoModelForMaskedLM),
        ("modernbert", 16, AutoModelForMaskedLM),
    ],
)
def test_held_out_loss_falls_on_real_text_and_stays_down_when_saved(
    bases, tmp_path, architecture, memory, kind
):
    record = run(bases(architecture), tmp_path / "out", memory, max_steps=15)
    assert record.history[0].step == 0
    assert record.best.scores["loss"] < record.history[0].scores["loss"] - 1
    assert not any(kind.from_pretrained(tmp_path / "out", output_loading_info=True)[1].values())
    adapted = open_base(str(tmp_path / "out"))
    recorded = {"format": 1, "window": 32, "memory": memory, "keep_layout": False}
    assert adapted.config.unabridged == recorded
    saved = run(adapted, tmp_path / "again", memory, max_steps=0)
    assert saved.best.scores == pytest.approx(record.best.scores, abs=1e-5)


def test_passages_hold_each_window_once(bases):
    _, bundle, _ = language_objective(bases("xlnet"), {"window": 32}, walk())
    [whole], passages = examples_of(MANUAL, bundle), passages_of(MANUAL, bundle)
    assert {each.num_windows for each in passages[:-1]} == {8}
    windows = [window.ids.tolist() for each in passages for window in each.windows()]
    assert windows == [window.ids.tolist() for window in whole.windows()]


@pytest.mark.parametrize("span", [1, 5])
def test_targets_are_a_share_of_each_windows_document_tokens(bases, span):
    _, bundle, _ = language_objective(bases("mpnet"), {"window": 128}, walk())
    examples = examples_of([labelled(prose(30)), labelled(prose(10)), labelled("fee")], bundle)
    [[(batch, _)]] = walk().slices(examples, lambda batch, past: (None, ()))
    targets = draw_targets(batch, span, salt=1)
    for turns, positions, framed in zip(
        targets.turns, targets.positions, batch.passes, strict=True
    ):
        count = max(1, round(0.15 * (len(framed.ids) - 2)))
        assert turns[positions].tolist() == [*range(1, count + 1)] + [0] * (len(positions) - count)
        assert turns[framed.document].count_nonzero() == turns.count_nonzero() == count
    assert not torch.equal(targets.turns, draw_targets(batch, span, salt=2).turns)


def test_other_architectures_are_refused(bases, tmp_path):
    with pytest.raises(ModelError, match="takes an XLNet, an MPNet or a ModernBERT"):
        run(bases("bert"), tmp_path)
