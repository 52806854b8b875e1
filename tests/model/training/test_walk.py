import weakref

import pytest
import torch

from tests.export.oracles import Recorder, assert_same_heads
from tests.model.training.setups import asked, gradients, heads_by, labelled, prepare, walk
from tests.tasks import make_task
from tests.texts import prose
from unabridged_client.errors import InputError
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.training.labels import LabelObjective
from unabridged_model.training.recipe import Resources
from unabridged_model.training.spans import AnswerObjective
from unabridged_model.training.walk import Walk

TEXTS = [prose(count, seed=count) for count in (1, 130, 45, 100)]
QUESTIONS = ["Who?", "What is the fee for each unit of the goods?", "When does it end?", "Why?"]


@pytest.mark.parametrize(
    ("architecture", "head", "options"),
    [
        ("xlnet", "single_label", {}),
        ("xlnet", "span", {}),
        ("modernbert", "single_label", {"memory": 56}),
        ("modernbert", "span", {"memory": 56}),
        ("bert", "span", {}),
    ],
)
def test_training_reads_a_mixed_batch_as_serving_reads_each_document(
    bases, bundles, architecture, head, options
):
    bundle = bundles(architecture, head, **options)
    questions = QUESTIONS if head == "span" else [None] * len(TEXTS)
    pairs = list(zip(TEXTS, questions, strict=True))
    documents = [asked(text, question) if question else labelled(text) for text, question in pairs]
    learner, _, examples = prepare(
        bases(architecture, head), head, documents, memory=bundle.manifest.memory
    )
    [group] = walk().groups(examples)
    ours = {example: [] for example in examples}
    with torch.no_grad():
        for results in walk(slice_tokens=512).slices(group, heads_by(learner)):
            for batch, heads in results:
                for row, (example, framed) in enumerate(
                    zip(batch.examples, batch.passes, strict=True)
                ):
                    size = len(framed.ids) if head == "span" else None
                    ours[example].append({n: h[row, :size].numpy() for n, h in heads.items()})

    assert group[0].num_windows >= 4
    assert group[-1].num_windows == 1
    runner = open_runner(bundle, REFERENCE, 1)
    for example, (text, question) in zip(examples, pairs, strict=True):
        served = Recorder(runner)
        served.batch_tokens = 1  # a batch would be ordered by length
        WindowReader(bundle, served).read(text, make_task(bundle, question))
        assert_same_heads(ours[example], served.heads)


@pytest.mark.parametrize("architecture", ["xlnet", "modernbert"])
@pytest.mark.parametrize(("slice_tokens", "reaches_back"), [(10**6, True), (64, False)])
def test_gradients_pass_through_memory_within_a_slice(
    bases, architecture, slice_tokens, reaches_back
):
    documents = [labelled("fox " + prose(80))]
    learner, _, examples = prepare(
        bases(architecture, "single_label"), "single_label", documents, memory=48
    )
    results = [
        each for part in walk(slice_tokens).slices(examples, heads_by(learner)) for each in part
    ]
    first, second = (batch.windows[0].ids for batch, _ in results[:2])
    [fox, *_] = set(first[:3]) - set(second)
    results[1][1]["logits"].sum().backward()
    [table] = [each for name, each in gradients(learner).items() if "embedding" in name][:1]
    assert bool(table[fox].any()) == reaches_back


class Held:
    """Counts the bytes that are saved for a backward pass, for as long as they are."""

    def __init__(self):
        self.now = self.most = 0

    def pack(self, tensor):
        tensor = tensor.detach()
        self.now += tensor.nbytes
        self.most = max(self.most, self.now)
        weakref.finalize(tensor, self.release, tensor.nbytes)
        return tensor

    def release(self, size):
        self.now -= size


def most_held(objective, example):
    held = Held()
    with torch.autograd.graph.saved_tensors_hooks(held.pack, lambda tensor: tensor):
        objective.learn([example])
    return held.most


@pytest.mark.parametrize(
    ("head", "kind"), [("single_label", LabelObjective), ("span", AnswerObjective)]
)
def test_what_is_held_does_not_grow_with_the_document(bases, head, kind):
    texts = prose(150), prose(900)
    documents = [asked(t, "Who?") if head == "span" else labelled(t, "neutral") for t in texts]
    learner, manifest, (short, long) = prepare(bases("xlnet", head), head, documents, memory=48)
    sliced = kind(learner, walk(slice_tokens=128), manifest)
    assert most_held(sliced, long) == most_held(sliced, short)
    assert most_held(kind(learner, walk(), manifest), long) > 5 * most_held(sliced, long)


def test_short_examples_too_are_read_a_slice_at_a_time(bases):
    *_, examples = prepare(bases("bert", "single_label"), "single_label", [labelled("fee")] * 9)
    assert [len(group) for group in walk(slice_tokens=4 * 64).groups(examples)] == [4, 4, 1]


@pytest.mark.parametrize("architecture", ["xlnet", "modernbert", "mpnet"])
def test_checkpointed_activations_hold_less_and_give_the_same_gradient(bases, architecture):
    learner, manifest, [example] = prepare(
        bases(architecture, "single_label"),
        "single_label",
        [labelled(prose(90), "neutral")],
        memory=0 if architecture == "mpnet" else 48,
    )
    objective = LabelObjective(learner.train(), walk(), manifest)
    torch.manual_seed(1)
    plain, expected = most_held(objective, example), gradients(learner)
    learner.checkpoint_activations()
    torch.manual_seed(1)
    assert most_held(objective, example) < plain / 2
    torch.testing.assert_close(gradients(learner), expected)


def test_a_missing_gpu_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        Walk.on(Resources(device="cuda"))
