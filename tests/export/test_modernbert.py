import numpy as np
import pytest
import torch

from tests.export import oracles
from tests.export.oracles import cut, random_ids, read_together
from unabridged_model.networks.heads import ModernBertHead
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout

CLS, SEP, MEMORY, REACH = 2, 3, 56, 8


@torch.no_grad()
def concatenated(model, windows, question, step):
    """One transformers pass over all windows end to end, special tokens and overlaps repeated."""
    before = [CLS, *question, SEP] if question else [CLS]
    tokens = []  # id, window, position, and whether it enters memory
    for number, window in enumerate(windows):
        start = number * step
        first = max(0, start - MEMORY) - len(before)
        tokens += [(token, number, first + n, False) for n, token in enumerate(before)]
        tokens += [(token, number, start + n, n < step) for n, token in enumerate([*window, SEP])]
    ids, numbers, positions, enters = (torch.tensor(column) for column in zip(*tokens, strict=True))
    starts = numbers[:, None] * step
    sees = (numbers[:, None] == numbers) | (
        enters & (positions < starts) & (positions >= starts - MEMORY)
    )
    near = sees & ((positions[:, None] - positions).abs() <= REACH)
    masks = {"full_attention": sees[None, None], "sliding_attention": near[None, None]}
    states = model.model(ids[None], position_ids=positions[None], attention_mask=masks)[0][0]
    each = [states[numbers == number] for number in range(len(windows))]
    if "Token" in type(model).__name__:
        return [{"token_logits": model.classifier(model.head(hidden)).numpy()} for hidden in each]
    if question:
        logits = [model.classifier(model.head(hidden)).numpy() for hidden in each]
        return [{"start_logits": one[:, 0], "end_logits": one[:, 1]} for one in logits]
    return [{"logits": model.classifier(model.head(hidden.mean(0))).numpy()} for hidden in each]


@pytest.mark.parametrize("head", ["single_label", "span", "multi_label_tokens"])
def test_memory_matches_one_pass_over_all_windows_alone_and_in_a_batch(bundles, checkpoints, head):
    bundle = bundles("modernbert", head, memory=MEMORY)
    model = oracles.load(checkpoints("modernbert", head), head)
    runner, documents, expected = open_runner(bundle, REFERENCE, 1), [], []
    for num_tokens, question_length in [(3, 2), (70, 7), (300, 4)]:
        question = tuple(random_ids(question_length).tolist()) if head == "span" else ()
        room = 64 - 2 - (len(question) + 1 if question else 0)
        documents.append((cut(random_ids(num_tokens, num_tokens), room, 16), question))
        expected.append(concatenated(model, *documents[-1], room - 16))
    assert len(expected[-1]) >= 6

    together = read_together(runner, bundle.manifest, documents)
    for document, batched, theirs in zip(documents, together, expected, strict=True):
        oracles.assert_same_heads(batched, theirs)
        oracles.assert_same_heads(read_together(runner, bundle.manifest, [document])[0], theirs)

    windows, question = documents[-1]
    [forgetful] = runner.run([Layout(bundle.manifest, question).frame(np.array(windows[3]))])
    assert oracles.largest_change(forgetful.heads, expected[-1][3]) > 1e-2


def test_a_first_window_is_what_transformers_gives(bundles, checkpoints):
    bundle, tokens = bundles("modernbert", "single_label", memory=MEMORY), random_ids(40)
    model = oracles.load(checkpoints("modernbert", "single_label"), "single_label")
    [ours] = read_together(open_runner(bundle, REFERENCE, 1), bundle.manifest, [([tokens], ())])
    with torch.no_grad():
        theirs = model(torch.tensor([[CLS, *tokens, SEP]]))
    oracles.assert_same_heads(ours, [oracles.heads_of(theirs)])


@torch.no_grad()
def test_a_head_that_reads_the_first_token_is_what_transformers_gives(checkpoints):
    model = oracles.load(checkpoints("modernbert", "single_label"), "single_label")
    model.config.classifier_pooling = "cls"
    ids = torch.tensor([[CLS, *random_ids(40), SEP]])
    ours = ModernBertHead(model)(model.model(ids)[0], *[torch.ones_like(ids)] * 2)
    torch.testing.assert_close(ours["logits"], model(ids).logits)
