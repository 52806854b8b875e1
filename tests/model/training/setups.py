"""The parts of a run, put together by hand."""

import torch
from safetensors.torch import load_file

from tests.checkpoints import LABELS
from unabridged_model.datasets.dataset import Document, Question, Span
from unabridged_model.training.examples import examples_of
from unabridged_model.training.walk import Walk


def walk(slice_tokens=10**6):
    return Walk(torch.device("cpu"), torch.float32, slice_tokens)


def heads_by(learner):
    return lambda batch, past: learner(batch.inputs, past)


def labelled(text, *labels):
    return Document("id", text, "here", labels=labels)


def asked(text, question, *answers):
    spans = tuple(Span(answer, text.index(answer)) for answer in answers)
    return Document("id", text, "here", questions=(Question("id", question, spans, "there"),))


def prepare(base, head, documents, labels=LABELS, **layout):
    """A learner without dropout, its manifest, and the documents as examples."""
    model, _ = base.load_for(head, labels)
    bundle = base.bundle(model, head, {"window": 64, "overlap": 16} | layout)
    learner = base.family.network(model, bundle.manifest).eval()
    return learner, bundle.manifest, examples_of(documents, bundle)


def gradients(module):
    found = {name: w.grad.clone() for name, w in module.named_parameters() if w.grad is not None}
    module.zero_grad()
    assert any(each.any() for each in found.values())
    return found


def weights(folder):
    return load_file(folder / "model.safetensors")
