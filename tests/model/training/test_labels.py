from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from tests.checkpoints import LABELS
from tests.export.oracles import cut
from tests.model.training.setups import gradients, labelled, prepare, walk
from tests.texts import folded, prose
from unabridged_model.training.labels import LabelObjective

DOCUMENTS = [labelled(prose(n, seed=n), LABELS[n % 3]) for n in (5, 120, 61)]


def plain_loss(model, tokenizer, document, head, pooling):
    """One graph over the whole document, by transformers alone."""
    windows = cut(tokenizer(folded(document.text), add_special_tokens=False)["input_ids"], 62, 16)
    framed = ([tokenizer.cls_token_id, *ids, tokenizer.sep_token_id] for ids in windows)
    logits = torch.cat([model(torch.tensor([ids])).logits for ids in framed])
    new = torch.tensor([len(ids) - 16 * (n > 0) for n, ids in enumerate(windows)]).float()
    if pooling == "reach":
        firsts = torch.tensor([48 * n + 16 * (n > 0) for n in range(len(windows))])
        new = ((firsts + new) / 40).atan() - (firsts / 40).atan()
    pooled = logits.amax(0) if pooling == "max" else new @ logits / new.sum()
    right = torch.tensor([name in document.labels for name in LABELS]).float()
    if head == "multi_label":
        return functional.binary_cross_entropy_with_logits(pooled, right)
    return functional.cross_entropy(pooled, right)


@pytest.mark.parametrize("slice_tokens", [10**6, 64], ids=["at once", "read twice"])
@pytest.mark.parametrize("pooling", ["mean", "max", "reach"])
@pytest.mark.parametrize("head", ["single_label", "multi_label"])
def test_the_gradient_is_that_of_the_pooled_loss(bases, head, pooling, slice_tokens):
    base = bases("bert", head)
    layout = {"reach": 40} if pooling == "reach" else {"pooling": pooling}
    learner, manifest, examples = prepare(base, head, DOCUMENTS, **layout)
    losses = [plain_loss(learner.model, base.tokenizer, each, head, pooling) for each in DOCUMENTS]
    loss = torch.stack(losses).mean()
    loss.backward()
    expected = gradients(learner)

    objective = LabelObjective(learner, walk(slice_tokens), manifest)
    assert objective.learn(examples) == pytest.approx(loss.item(), abs=1e-5)
    torch.testing.assert_close(gradients(learner), expected, atol=1e-5, rtol=1e-4)
    assert objective.score(examples)["loss"] == pytest.approx(loss.item(), abs=1e-5)


@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize("architecture", ["xlnet", "modernbert"])
def test_the_gradient_in_bf16_points_where_that_in_fp32_does(bases, architecture, pooling):
    base, found = bases(architecture, "single_label"), []
    learner, manifest, examples = prepare(
        base, "single_label", DOCUMENTS, memory=32, pooling=pooling
    )
    for dtype in (torch.float32, torch.bfloat16):
        LabelObjective(learner, replace(walk(128), dtype=dtype), manifest).learn(examples)
        found.append(torch.cat([each.flatten() for each in gradients(learner).values()]))
    assert not torch.equal(*found)
    assert functional.cosine_similarity(*found, dim=0) > 0.95


def test_a_document_that_is_read_twice_has_the_same_dropout_both_times(bases):
    base = bases("bert", "single_label")
    learner, manifest, examples = prepare(base, "single_label", DOCUMENTS[1:2], pooling="max")
    found = []
    for slice_tokens in (10**6, 64):
        torch.manual_seed(1)
        LabelObjective(learner.train(), walk(slice_tokens), manifest).learn(examples)
        found.append(gradients(learner))
    torch.testing.assert_close(*found)


@pytest.mark.parametrize(
    ("head", "expected"),
    [("single_label", {"accuracy": 100 / 3}), ("multi_label", {"f1": 400 / 9})],
)
def test_the_metric_counts_the_labels_that_would_be_served(bases, head, expected):
    learner, manifest, examples = prepare(bases("bert", head), head, DOCUMENTS)
    learner.model.classifier.bias.data = torch.tensor([200.0, 100.0, -100.0])
    scores = LabelObjective(learner, walk(), manifest).score(examples)
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
