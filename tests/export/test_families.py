"""Every cell of the table in docs/models.md is a test, so it can claim nothing that they do not."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer

from tests.checkpoints import ENGLISH, LABELS, tiny_encoder
from tests.decoders import DECODERS
from tests.export import oracles
from tests.texts import folded
from unabridged_client.errors import ModelError
from unabridged_export.base import open_base
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.families import FAMILIES
from unabridged_export.graphs.trace import Graph
from unabridged_export.plan import LayoutSettings, plan
from unabridged_model.runtime.batch import stack, unstack
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.text.tokens import TextTokenizer, plain_definition

HEADS = {"Classification": "single_label", "QA": "span", "Token labels": "tokens"}
HEADS["Vectors"] = "vector"
# A trace takes seconds, so the suite exports one head of each. EVERY_GRAPH=1 exports them all.
QA_FAMILIES = ("albert", "bert", "deberta-v2", "longformer", "modernbert", "roberta")
TWINS = ("openai-gpt", "spanbert")  # of GPT-2 and BERT
QUESTIONS = ("Who signed?", "Fee?", "What is the fee for a unit?", "When?")


def read_table():
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    [table] = re.findall(r"^\| Family \| `model_type`.*?\n\n", page, re.MULTILINE | re.DOTALL)
    names, _, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()
    )
    rows = [dict(zip(names, row, strict=True)) for row in rows]
    return {"spanbert" if row["Family"] == "SpanBERT" else row["model_type"]: row for row in rows}


TABLE = read_table()


def cells(claim):
    return [
        (family, head)
        for family, row in TABLE.items()
        for column, head in HEADS.items()
        if row[column] == claim
    ]


def is_exported(family, head):
    usual = "span" if family in QA_FAMILIES else "single_label"
    is_usual = head == usual and family not in TWINS
    # XLNet's attention is finished in ONNX, so its graph cannot run untraced.
    return is_usual or family == "xlnet" or os.environ.get("EVERY_GRAPH") == "1"


class Untraced:
    """A runner of the network that export would trace."""

    def __init__(self, checkpoint, manifest):
        self.manifest = manifest
        self.module = Graph(checkpoint.family.graph(checkpoint.model, manifest), 0).eval()

    def run(self, passes):
        inputs = {name: torch.tensor(each) for name, each in stack(passes, self.manifest).items()}
        outputs = {name: each.numpy() for name, each in self.module(inputs).items()}
        return unstack(outputs, passes, self.manifest)


def expected(folder, head, texts):
    """Each text by itself, as the checkpoint's own tokenizer frames it."""
    if head == "vector":
        model = SentenceTransformer(str(folder), device="cpu")
        return [{"vector": each} for each in model.encode(texts, batch_size=1)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, heads = oracles.load(folder, head), []
    kind = model.config.model_type
    # These were trained with segments, and their tokenizers now give them only on request.
    more = {"return_token_type_ids": True} if kind in ("albert", "xlnet") else {}
    for text, question in zip(texts, QUESTIONS, strict=True):
        pair = (text, question) if kind == "xlnet" else (question, text)
        inputs = tokenizer(*pair if head == "span" else [text], return_tensors="pt", **more)
        heads.append(oracles.heads_of(model(**inputs)))
    return heads


@torch.no_grad()
def assert_equal(runner, manifest, tokenizer, folder):
    """From a word to a full window, alone and in one padded batch."""
    layouts = [
        Layout(manifest, tuple(tokenizer.ids(each)) if manifest.task == "qa" else ())
        for each in QUESTIONS
    ]
    full = folded(ENGLISH * 2)
    while len(list(tokenizer.ids(full))) > layouts[0].room:
        full = full.rpartition(" ")[0]
    texts = [full, full[: len(full) // 2], "fee", " Sig\u00adned\u00a0by\n  Acme AG.\n"]
    passes = [
        layout.frame(np.fromiter(tokenizer.ids(text), np.int64))
        for layout, text in zip(layouts, texts, strict=True)
    ]
    theirs = expected(folder, manifest.head, [folded(text) for text in texts])
    oracles.assert_same_heads([runner.run([each])[0].heads for each in passes], theirs)
    oracles.assert_same_heads([output.heads for output in runner.run(passes)], theirs)


@pytest.mark.parametrize(("family", "head"), [each for each in cells("Yes") if is_exported(*each)])
def test_the_graph_equals_transformers(bundles, checkpoints, family, head):
    bundle = bundles(family, head, **oracles.LAYOUTS.get(family, {}))
    runner = open_runner(bundle, REFERENCE, 1)
    assert (bundle.manifest.architecture, bundle.manifest.head) == (
        TABLE[family]["model_type"],
        head,
    )
    assert_equal(runner, bundle.manifest, bundle.tokenizer, checkpoints(family, head))


@pytest.mark.parametrize(
    ("family", "head"), [each for each in cells("Yes") if not is_exported(*each)]
)
def test_the_network_equals_transformers(checkpoints, family, head):
    folder = checkpoints(family, head)
    checkpoint = Checkpoint.load(str(folder))
    manifest = plan(checkpoint, LayoutSettings(**{"window": 64} | oracles.LAYOUTS.get(family, {})))
    definition = plain_definition(checkpoint.tokenizer.backend_tokenizer.to_str())
    tokenizer = TextTokenizer(definition, keep_layout=False)
    assert (manifest.architecture, manifest.head) == (TABLE[family]["model_type"], head)
    assert_equal(Untraced(checkpoint, manifest), manifest, tokenizer, folder)


@pytest.mark.parametrize(("family", "head"), cells("No head"))
def test_a_head_that_transformers_lacks_is_refused(checkpoints, family, head):
    with pytest.raises(ValueError, match="Unrecognized configuration class"):
        oracles.load(checkpoints(family, "single_label"), head)
    with pytest.raises(ModelError, match="no head for this task"):
        open_base(str(checkpoints(family, "single_label"))).load_for(head, LABELS)


@pytest.mark.parametrize("family", TABLE)
def test_memory_is_as_the_table_says(checkpoints, family):
    checkpoint = Checkpoint.load(str(checkpoints(family, "single_label")))
    claim = TABLE[family]["Memory"]
    assert (plan(checkpoint, LayoutSettings(window=64)).memory > 0) == (claim == "By default")
    if claim == "None":
        with pytest.raises(ModelError, match="cannot use memory"):
            plan(checkpoint, LayoutSettings(window=64, memory=16))
    else:
        assert plan(checkpoint, LayoutSettings(window=64, memory=16)).memory == 16


def test_the_table_has_every_family_and_no_cell_without_a_test():
    assert TABLE.keys() | DECODERS.keys() >= FAMILIES.keys()  # test_decoders.py has those
    assert len(cells("Yes")) + len(cells("No head")) == len(HEADS) * len(TABLE)


@pytest.mark.parametrize(("positions", "window"), [(514, 512), (4098, 4096), (16386, 4096)])
def test_longformer_reads_long_windows_by_default(tmp_path, positions, window):
    tiny_encoder(tmp_path, "longformer", "span", max_position_embeddings=positions)
    assert plan(Checkpoint.load(str(tmp_path)), LayoutSettings()).window == window
