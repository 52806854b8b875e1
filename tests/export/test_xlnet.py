import numpy as np
import pytest
import torch
from transformers import AutoTokenizer

from tests.checkpoints import tiny_xlnet
from tests.export import oracles
from tests.export.oracles import assert_same_heads, cut, random_ids, read_together
from tests.tasks import make_task
from tests.texts import folded, prose
from unabridged_export.export import export
from unabridged_model.reading.memory import dump_memory
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout

HEADS = ["single_label", "span", "beam"]


def document(head, num_windows, tail, question_length):
    """Windows of 64 tokens that overlap by 16, the last with `tail` new ones, and a question."""
    question = tuple(random_ids(question_length, 99).tolist()) if head in ("span", "beam") else ()
    room = 64 - 2 - (len(question) + 1 if question else 0)
    ids = random_ids((num_windows - 1) * (room - 16) + 16 + tail, seed=num_windows)
    windows = cut(ids, room, 16)
    assert len(windows) == num_windows
    return (windows, question), room - 16


@pytest.mark.parametrize("head", HEADS)
def test_a_long_text_matches_transformers_with_memory_and_not_without(bundles, checkpoints, head):
    bundle, folder = bundles("xlnet", head), checkpoints("xlnet", head)
    text, question = prose(150), None if head == "single_label" else "Who signed it?"
    recorder = oracles.Recorder(open_runner(bundle, REFERENCE, 1))
    WindowReader(bundle, recorder).read(text, make_task(bundle, question))

    tokenizer = AutoTokenizer.from_pretrained(folder)
    asked = tokenizer.encode(question or "", add_special_tokens=False)
    room = 64 - 2 - (len(asked) + 1 if asked else 0)
    windows = cut(tokenizer.encode(folded(text), add_special_tokens=False), room, 16)
    expected = oracles.xlnet_document(oracles.load(folder, head), windows, asked, 48, room - 16)
    assert len(expected) >= 6
    assert_same_heads(recorder.heads, expected)

    for tokens, heads in zip(windows[1:], expected[1:], strict=True):
        [forgetful] = recorder.run([Layout(bundle.manifest, tuple(asked)).frame(np.array(tokens))])
        assert oracles.largest_change(forgetful.heads, heads) > 1e-3


@pytest.mark.parametrize("head", [*HEADS, "tokens"])
def test_documents_in_one_batch_match_transformers_on_each_alone(bundles, checkpoints, head):
    bundle, model = bundles("xlnet", head), oracles.load(checkpoints("xlnet", head), head)
    made = [document(head, *sizes) for sizes in [(1, 3, 2), (2, 20, 9), (5, 1, 4), (7, 11, 6)]]
    ours = read_together(open_runner(bundle, REFERENCE, 1), bundle.manifest, [d for d, _ in made])
    for heads, ((windows, question), step) in zip(ours, made, strict=True):
        assert_same_heads(heads, oracles.xlnet_document(model, windows, question, 48, step))


@pytest.mark.parametrize("head", ["single_label", "span"])
@pytest.mark.parametrize(
    "text", ["Signed by  Acme AG.", "本合同由供应商和买方于三月一日签订。", "fee"]
)
def test_one_window_gives_what_the_checkpoint_gives(bundles, checkpoints, head, text):
    bundle, folder = bundles("xlnet", head), checkpoints("xlnet", head)
    question = "谁签了合同？" if head == "span" else None
    recorder = oracles.Recorder(open_runner(bundle, REFERENCE, 1))
    WindowReader(bundle, recorder).read(text, make_task(bundle, question))

    tokenizer = AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(folded(text), question, return_token_type_ids=True, return_tensors="pt")
    with torch.no_grad():
        expected = oracles.heads_of(oracles.load(folder, head)(**inputs))
    assert recorder.passes[0].ids.tolist() == inputs["input_ids"][0].tolist()
    assert_same_heads(recorder.heads, [expected])


def test_a_hypothesis_is_framed_as_the_tokenizer_frames_a_pair(bundles, checkpoints):
    bundle, folder = bundles("xlnet", "single_label"), checkpoints("xlnet", "single_label")
    paired = bundle.manifest.model_copy(update={"template": bundle.manifest.pair_template})
    (windows, question), step = document("span", 3, 5, 4)
    [ours] = read_together(open_runner(bundle, REFERENCE, 1), paired, [(windows, question)])
    model = oracles.load(folder, "single_label")
    assert_same_heads(ours, oracles.xlnet_document(model, windows, question, 48, step))


def test_a_beam_head_reads_a_document_with_fewer_tokens_than_beams(bundles):
    bundle = bundles("xlnet", "beam")
    reading = WindowReader(bundle, open_runner(bundle, REFERENCE, 1)).read(
        "the", make_task(bundle, "a")
    )
    assert [answer.text for answer in reading.state.answers] == ["the"]


def test_question_first_is_the_other_way_round_and_has_no_memory(checkpoints, tmp_path):
    folder = checkpoints("xlnet", "span")
    bundle = export(str(folder), tmp_path / "out", question_first=True, precision="fp32")
    recorder = oracles.Recorder(open_runner(bundle, REFERENCE, 1))
    WindowReader(bundle, recorder).read("Signed by Acme AG.", make_task(bundle, "Who signed?"))

    inputs = AutoTokenizer.from_pretrained(folder)(
        "Who signed?", "Signed by Acme AG.", return_token_type_ids=True, return_tensors="pt"
    )
    with torch.no_grad():
        assert_same_heads(
            recorder.heads, [oracles.heads_of(oracles.load(folder, "span")(**inputs))]
        )
    assert bundle.manifest.memory == 0


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    """The default layout, from a checkpoint that asks to remember everything."""
    root = tmp_path_factory.mktemp("full-size")
    folder = tiny_xlnet(root / "checkpoint", "multi_label", mem_len=None)
    bundle = export(str(folder), root / "bundle", precision="fp32")
    return bundle, open_runner(bundle, REFERENCE, 1), oracles.load(folder, "multi_label")


@pytest.mark.parametrize("length", [5, 7, 512])
@pytest.mark.parametrize("num_before", [0, 1, 2], ids=["no memory", "some", "full"])
def test_any_length_after_any_memory_matches_transformers(full_size, length, num_before):
    bundle, runner, model = full_size
    windows = [*(random_ids(510, seed) for seed in range(num_before)), random_ids(length - 2, 9)]
    [ours] = read_together(runner, bundle.manifest, [(windows, ())])
    assert_same_heads(ours, oracles.xlnet_document(model, windows, (), 384, 382))


def test_memory_stays_the_same_size_when_the_checkpoint_sets_no_limit(full_size):
    bundle, runner, _ = full_size
    assert (bundle.manifest.head, bundle.manifest.memory) == ("multi_label", 384)
    memory, sizes = (), []
    for seed in range(50):
        memory = runner.run([Layout(bundle.manifest).frame(random_ids(510, seed), memory)])[
            0
        ].memory
        sizes.append(sum(map(len, dump_memory(memory, Layout(bundle.manifest), "a").values())))
    assert len(set(sizes[1:])) == 1
    assert [layer.shape for layer in memory] == [(384, 64)] * 2
