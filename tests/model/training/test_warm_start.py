import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, XLNetForSequenceClassification

from tests.export.oracles import cut
from tests.model.training.setups import labelled, prepare, walk
from tests.texts import folded, prose
from unabridged_client.errors import InputError, ModelError
from unabridged_export.base import open_base
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.training import transfer
from unabridged_model.training.labels import LabelObjective


@pytest.mark.parametrize(
    "family", ["bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta"]
)
@torch.no_grad()
def test_all_but_position_carries_over(bases, monkeypatch, family):
    monkeypatch.setattr(transfer, "RIDGE", 0)
    base = bases(family)
    encoder, _ = base.load(AutoModel)
    for name, weight in encoder.named_parameters():
        if "position" in name or "relative" in name:
            weight.zero_()
    moved = transfer.transfer(encoder, base.family.layer_parts, base.tokenizer, 64)
    ids = torch.randint(10, 100, (2, 20))
    theirs = encoder(ids, output_hidden_states=True).hidden_states[1:]
    ours = moved.model.transformer(ids, output_hidden_states=True).hidden_states[1:]
    for one, other, shift in zip(ours, theirs, moved.shifts, strict=True):
        torch.testing.assert_close(one - shift, other, atol=2e-3, rtol=0)


def test_distillation_brings_the_xlnet_nearer_its_teacher(tune):
    out, _ = tune("bert", warm_start_steps=40, max_steps=1, memory=32)
    history = json.loads((out / "warm-start" / "training.json").read_text())["history"]
    assert history[-1]["scores"]["loss"] < 0.9 * history[0]["scores"]["loss"]
    again = open_base(str(out / "warm-start"))
    assert (again.config.model_type, again.config.unabridged["memory"]) == ("xlnet", 32)


@pytest.mark.parametrize("family", ["bert", "roberta"])
@torch.no_grad()
def test_transformers_loads_the_result_and_agrees(tune, family):
    with torch.enable_grad():
        out, _ = tune(family, warm_start_steps=2, memory=32)
    model, report = XLNetForSequenceClassification.from_pretrained(out, output_loading_info=True)
    assert not any(report.values())
    tokenizer, text = AutoTokenizer.from_pretrained(out), prose(90)
    ids = tokenizer(folded(text), add_special_tokens=False)["input_ids"]
    assert tokenizer(folded(text))["input_ids"] == [
        *ids,
        tokenizer.sep_token_id,
        tokenizer.cls_token_id,
    ]

    model.transformer.mem_len, model.transformer.reuse_len = 32, 38
    mems, total = None, 0
    for number, window in enumerate(cut(ids, 46, 8)):
        outputs = model(
            torch.tensor([[*window, tokenizer.sep_token_id, tokenizer.cls_token_id]]),
            token_type_ids=torch.tensor([[0] * (len(window) + 1) + [2]]),
            mems=mems,
        )
        mems, total = outputs.mems, total + outputs.logits[0] * (len(window) - 8 * (number > 0))

    learner, manifest, examples = prepare(
        open_base(str(out)), "single_label", [labelled(text)], ("bad", "good"), window=48, overlap=8
    )
    [votes] = LabelObjective(learner, walk(), manifest).votes(examples)
    assert votes.logits("mean") == pytest.approx((total / len(ids)).tolist(), abs=1e-4)


def test_what_fine_tuning_would_refuse_is_refused_before_any_distillation(
    tune, data_file, tmp_path
):
    short, long = ([{"text": "fee", "question": x, "answers": []}] for x in ("Who?", prose(60)))
    with pytest.raises(InputError, match="The question has"):
        tune("bert", rows=long, warm_start_steps=1)
    held_out = load_dataset(data_file(long, "held.jsonl"))
    with pytest.raises(InputError, match=r"held\.jsonl, line 1.*The question has"):
        tune("bert", rows=short, validation=held_out, warm_start_steps=1)
    with pytest.raises(ModelError, match="has 2 layers"):
        tune("bert", freeze=3, warm_start_steps=1)
    assert not (tmp_path / "out" / "warm-start").exists()
