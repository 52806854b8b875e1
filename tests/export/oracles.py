"""What transformers makes of the same tokens. Nothing here uses our layout or our networks."""

import numpy as np
import torch
import transformers

from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Output

SEP, CLS = 4, 3  # in every XLNet vocabulary
# Past two of Longformer's blocks of queries, and past T5's last bucket of distances.
LAYOUTS = {"longformer": {"window": 300}, "t5": {"window": 300}}

_CLASSES = {
    "span": "AutoModelForQuestionAnswering",
    "beam": "XLNetForQuestionAnswering",
    "tokens": "AutoModelForTokenClassification",
    "multi_label_tokens": "AutoModelForTokenClassification",
}


def load(folder, head):
    loader = getattr(transformers, _CLASSES.get(head, "AutoModelForSequenceClassification"))
    return loader.from_pretrained(folder).eval()


def random_ids(count, seed=0):
    return np.random.default_rng(seed).integers(10, 200, count)


def cut(ids, room, overlap):
    """The windows of a document: the last is the first to reach its end."""
    return [ids[at : at + room] for at in range(0, max(1, len(ids) - overlap), room - overlap)]


def heads_of(outputs):
    return {
        "token_logits" if tensor.dim() == 3 else name.replace("log_probs", "probs"): tensor[
            0
        ].numpy()
        for name, tensor in outputs.items()
        if name.endswith(("logits", "probs", "index"))
    }


@torch.no_grad()
def xlnet_window(model, tokens, question=(), mems=None):
    ids, segments = [*tokens, SEP], [0] * (len(tokens) + 1)
    if question:
        ids, segments = [*ids, *question, SEP], segments + [1] * (len(question) + 1)
    options = {}
    if isinstance(model, transformers.XLNetForQuestionAnswering):
        barred = [0] * len(tokens) + [1] * (len(ids) - len(tokens)) + [0]
        options["p_mask"] = torch.tensor([barred], dtype=torch.float32)
    return model(
        torch.tensor([[*ids, CLS]]),
        token_type_ids=torch.tensor([[*segments, 2]]),
        mems=mems,
        use_mems=True,
        **options,
    )


def xlnet_document(model, windows, question, memory, step):
    model.transformer.mem_len, model.transformer.reuse_len = memory, step
    mems, heads = None, []
    for tokens in windows:
        outputs = xlnet_window(model, tokens, question, mems)
        mems = outputs.mems
        heads.append(heads_of(outputs))
    return heads


def read_together(runner, manifest, documents):
    """Our heads for each (windows, question). All end in one batch, so they start at different
    times, and a batch mixes lengths of both window and memory."""
    outputs = [[Output({}, ())] for _ in documents]
    for left in range(max(len(windows) for windows, _ in documents), 0, -1):
        rows = [row for row, (windows, _) in enumerate(documents) if len(windows) >= left]
        passes = [
            Layout(manifest, question).frame(windows[-left], outputs[row][-1].memory)
            for row in rows
            for windows, question in [documents[row]]
        ]
        for row, output in zip(rows, runner.run(passes), strict=True):
            outputs[row].append(output)
    return [[output.heads for output in each[1:]] for each in outputs]


def assert_same_heads(ours, theirs, atol=1e-4):
    for one, other in zip(ours, theirs, strict=True):
        assert one.keys() == other.keys()
        for name in other:
            np.testing.assert_allclose(one[name], other[name], rtol=0, atol=atol, err_msg=name)


def largest_change(one, other):
    return max(np.abs(one[name] - other[name]).max() for name in one if "index" not in name)


class Recorder:
    """A runner that notes what passes through it."""

    batch_tokens = 0

    def __init__(self, runner):
        self.runner, self.passes, self.heads = runner, [], []

    def run(self, passes):
        outputs = self.runner.run(passes)
        self.passes += passes
        self.heads += [output.heads for output in outputs]
        return outputs
