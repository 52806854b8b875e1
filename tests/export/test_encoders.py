import pytest
import torch
import transformers

from tests.checkpoints import ENGLISH, TAGS
from tests.export import oracles
from tests.tasks import make_task
from tests.texts import folded
from unabridged_export.cache import resolve
from unabridged_export.export import export
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout

TEXTS = ["fee", " Sig\u00adned\u00a0by\n  Acme AG.\n", ENGLISH.splitlines()[0]]


def assert_matches_transformers(bundle, source, texts):
    """From text to logits, alone and in one padded batch."""
    manifest = bundle.manifest
    question = "Who signed?" if manifest.task == "qa" else None
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    model, expected = oracles.load(source, manifest.head), []
    recorder = oracles.Recorder(open_runner(bundle, REFERENCE))
    # ALBERT was trained with segments, and its tokenizer now gives them only on request.
    more = {"return_token_type_ids": True} if manifest.architecture == "albert" else {}
    for text in texts:
        WindowReader(bundle, recorder).read(text, make_task(bundle, question))
        seen = text if manifest.keep_layout else folded(text)
        inputs = tokenizer(*filter(None, [question, seen]), return_tensors="pt", **more)
        with torch.no_grad():
            expected.append(oracles.heads_of(model(**inputs)))
    oracles.assert_same_heads(recorder.heads, expected)
    batch = recorder.runner.run(recorder.passes)
    oracles.assert_same_heads([output.heads for output in batch], expected)


@pytest.mark.parametrize("family", ["bart", "bert", "gpt2", "t5"])
def test_a_hypothesis_follows_the_document_as_in_transformers(bundles, checkpoints, family):
    bundle = bundles(family, "single_label", **oracles.LAYOUTS.get(family, {}))
    folder = checkpoints(family, "single_label")
    paired = bundle.manifest.model_copy(update={"template": bundle.manifest.pair_template})
    text, hypothesis = "Signed by Acme AG.", "This is a contract."
    [piece] = bundle.tokenizer.pieces([text])
    window = Layout(paired, tuple(bundle.tokenizer.ids(hypothesis))).frame(piece.ids)
    [ours] = open_runner(bundle, REFERENCE, 1).run([window])

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        theirs = oracles.load(folder, "label")(**tokenizer(text, hypothesis, return_tensors="pt"))
    oracles.assert_same_heads([ours.heads], [oracles.heads_of(theirs)])


@pytest.mark.parametrize(
    "name",
    [
        "deepset/roberta-base-squad2",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    ],
)
def test_the_default_models_match_on_their_real_weights(name):
    """The graph alone is under test, so both get the text as it stands, in one window."""
    bundle, layout = resolve(name), {"keep_layout": True, "window": 512}
    as_it_stands = Bundle(bundle.path, bundle.manifest.model_copy(update=layout))
    assert_matches_transformers(as_it_stands, name, [*TEXTS, ENGLISH * 2])


def test_mpnet_with_a_head_added_matches_on_its_real_weights(tmp_path):
    name, folder = "sentence-transformers/all-mpnet-base-v2", tmp_path / "checkpoint"
    torch.manual_seed(0)
    kind = transformers.AutoModelForSequenceClassification
    model = kind.from_pretrained(name, num_hidden_layers=3)  # each takes seconds to trace
    torch.nn.init.normal_(model.classifier.out_proj.weight)  # logits of a trained head's size
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    bundle = export(str(folder), tmp_path / "bundle", precision="fp32")
    # The long text is past the 128 tokens at which this tokenizer.json would cut in silence.
    assert_matches_transformers(bundle, folder, [*TEXTS, ENGLISH * 2])


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_token_classifier_matches_transformers_token_by_token(bundles, checkpoints, family):
    bundle, folder = bundles(family, "tokens"), checkpoints(family, "tokens")
    layout = Layout(bundle.manifest)
    passes = [layout.frame(next(bundle.tokenizer.pieces([text])).ids) for text in TEXTS]
    ours = [output.heads for output in open_runner(bundle, REFERENCE, 1).run(passes)]

    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        oracles.load(folder, "tokens"),
    )
    with torch.no_grad():
        inputs = [tokenizer(folded(text), return_tensors="pt") for text in TEXTS]
        theirs = [oracles.heads_of(model(**each)) for each in inputs]
    oracles.assert_same_heads(ours, theirs)
    assert bundle.manifest.labels == TAGS
    assert len(set(ours[-1]["token_logits"].argmax(1))) > 2
