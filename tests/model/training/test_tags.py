import random

import pytest
import torch

from tests.checkpoints import TAGS
from tests.model.training.setups import labelled, prepare, weights
from unabridged_client.errors import InputError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.export import export
from unabridged_export.plan import LayoutSettings, plan
from unabridged_model.datasets.dataset import Annotation
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.tasks.tag import Tag
from unabridged_model.training.tags import token_targets

PHRASES = {"brown fox": "PER", "supplier": "ORG", "lazy dog": "PER"}
FILLER = ("the", "day", "of", "and", "shall", "pay")


def record(seed, phrases=PHRASES, nested=None, length=40):
    rng, text, spans = random.Random(seed), "", []
    for _ in range(length):
        words = rng.choice([*phrases, *FILLER])
        if words in phrases:
            spans.append([len(text), len(text) + len(words), phrases[words]])
            if nested and words == "brown fox":
                spans.append([len(text) + 6, len(text) + 9, nested])
        text += f"{words} "
    return {"text": text, "spans": spans}


@pytest.mark.parametrize(
    ("head", "labels", "expected"),
    [
        ("tokens", "O B-A I-A", "O B-A I-A I-A I-A I-A B-A O O"),
        ("tokens", "B-A I-A L-A U-A O", "O B-A I-A I-A L-A I-A U-A O O"),
        ("tokens", "O A", "O A A A A A A O O"),
        (
            "multi_label_tokens",
            "B-A I-A B-Z I-Z",
            "_ B-A I-A I-A I-A+B-Z I-A+I-Z B-A+I-Z _ _",
        ),
    ],
)
def test_every_token_of_a_word_has_its_place_in_the_span(bases, head, labels, expected):
    text = "the xyz qq fox, day"  # the x ##y ##z q ##q fox , day
    spans = [Annotation(5, 9, "A"), Annotation(8, 10, "A"), Annotation(11, 14, "A")]
    spans += [Annotation(8, 14, "Z")] if "B-Z" in labels else []
    _, manifest, [example] = prepare(bases("bert"), head, [labelled(text)], labels.split())
    [window] = example.windows()
    names = [
        "+".join(name for name, is_set in zip(manifest.labels, row, strict=True) if is_set) or "_"
        for row in token_targets(spans, window, manifest)
    ]
    assert names == expected.split()


@pytest.mark.parametrize(
    ("architecture", "memory", "nested"), [("xlnet", 16, None), ("modernbert", 16, "ANIMAL")]
)
def test_what_is_learnt_is_served_across_windows(tune, tmp_path, architecture, memory, nested):
    rows = [record(seed, nested=nested) for seed in range(10)]
    recipe = {"max_steps": 60, "batch_size": 2, "learning_rate": 1e-2}
    out, run = tune(architecture, rows=rows, window=24, overlap=6, memory=memory, **recipe)
    assert run.best.scores["span_f1"] >= 95
    bundle = export(str(out), tmp_path / "bundle", precision="fp32")
    assert bundle.manifest.head == ("multi_label_tokens" if nested else "tokens")
    assert bundle.manifest.memory == memory
    new = record(99, nested=nested)
    reading = WindowReader(bundle, open_runner(bundle, REFERENCE, 1)).read(new["text"], Tag())
    assert reading.num_windows > 2
    assert sorted([x.start, x.end, x.label] for x in reading.parts) == sorted(new["spans"])


@pytest.mark.parametrize(
    ("head", "names", "nested", "labels"),
    [
        ("tokens", ["per"], None, ("O", "B-per", "I-per", *TAGS[3:])),
        ("multi_label_tokens", ["PER"], None, TAGS[1:]),
        ("tokens", ["LOC", "PER"], None, ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")),
        ("tokens", ["PER"], "ORG", (*TAGS[3:], *TAGS[1:3])),
    ],
)
def test_a_head_is_kept_if_it_can_say_what_the_data_does(
    tune, checkpoints, head, names, nested, labels
):
    rows = [record(n, dict(zip(PHRASES, names, strict=False)), nested) for n in range(3)]
    out, _ = tune("bert", head, rows=rows, max_steps=0)
    assert plan(Checkpoint.load(str(out)), LayoutSettings()).labels == labels
    before, after = (
        weights(each)["classifier.weight"] for each in (checkpoints("bert", head), out)
    )
    assert torch.equal(before, after) == (len(names) == 1 and not nested)


def test_a_run_does_not_resume_on_other_spans(tune):
    rows = [record(seed) for seed in range(3)]
    tune("bert", rows=rows, max_steps=1)
    with pytest.raises(InputError, match="differs from this one in: data"):
        tune("bert", rows=[row | {"spans": row["spans"][1:]} for row in rows], max_steps=1)
