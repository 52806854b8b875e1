from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForQuestionAnswering

from tests.model.training.setups import asked, prepare, walk
from tests.texts import prose
from unabridged_client.errors import InputError
from unabridged_model.training.spans import AnswerObjective, answer_tokens

TEXT = "Signed by Acme AG. The fee is $5."


@pytest.mark.parametrize("overlap", [0, 4, 9])
def test_an_answer_is_asked_of_the_windows_that_hold_most_of_it(bases, overlap):
    documents = [asked(prose(25), "Who?")]
    _, _, [example] = prepare(bases("bert"), "span", documents, window=18, overlap=overlap)
    windows = list(example.windows())
    starts = [window.index * example.layout.step for window in windows]
    count = starts[-1] + len(windows[-1].ids)
    for first, last in ((a, b) for a in range(count) for b in range(a, count)):
        shared = [
            [n for n in range(len(window.ids)) if first <= start + n <= last]
            for start, window in zip(starts, windows, strict=True)
        ]
        most = max(map(len, shared))
        expected = [[(each[0], each[-1])] if len(each) == most else [] for each in shared]
        answered = replace(example, answer_tokens=((first, last),))
        assert [answer_tokens(answered, window) for window in windows] == expected


@pytest.mark.parametrize("answers", [(), ("Acme AG",), ("Acme AG", "$5")])
def test_the_loss_is_that_of_any_right_span_or_of_none(bases, answers):
    base = bases("bert", "span")
    learner, manifest, examples = prepare(base, "span", [asked(TEXT, "Who?", *answers)])
    encoding = base.tokenizer("Who?", TEXT, return_tensors="pt")
    outputs = learner.model(**encoding)
    allowed = [0] + [n for n, part in enumerate(encoding.sequence_ids()) if part == 1]
    start, end = (
        dict(zip(allowed, logits[0, allowed].softmax(0), strict=True))
        for logits in (outputs.start_logits, outputs.end_logits)
    )
    chars = [(TEXT.index(each), TEXT.index(each) + len(each) - 1) for each in answers]
    spans = [[encoding.char_to_token(at, sequence_index=1) for at in pair] for pair in chars]
    expected = -torch.log(sum(start[a] * end[b] for a, b in spans or [(0, 0)])).item() / 2
    assert AnswerObjective(learner, walk(), manifest).learn(examples) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(("architecture", "memory"), [("xlnet", 32), ("modernbert", 32)])
def test_a_model_learns_to_find_an_answer_in_any_window(tune, architecture, memory):
    def row(n):
        words = prose(30, seed=n).split()
        words.insert(n % len(words), "jumps")
        question = {"question": "Who?", "answers": ["jumps"]}
        return {"text": " ".join(words), "questions": [question]}

    out, record = tune(
        architecture,
        rows=[row(n) for n in range(60)],
        window=32,
        memory=memory,
        max_steps=60,
        learning_rate=1e-2,
    )
    assert record.best.scores["f1"] >= 90
    _, report = AutoModelForQuestionAnswering.from_pretrained(out, output_loading_info=True)
    assert not report["missing_keys"]


def test_a_question_that_leaves_no_room_is_refused_with_its_place(bases):
    with pytest.raises(InputError, match=r"there: The question has \d+ tokens"):
        prepare(bases("bert"), "span", [asked(TEXT, prose(60))])
