import numpy as np
import pytest

from tests.tasks import make_task
from tests.texts import prose
from unabridged_client.errors import InputError
from unabridged_model.reading.memory import dump_memory, load_memory, stored_size
from unabridged_model.reading.reading import Reading
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime.choice import REFERENCE, open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.text.source import PlainText


def reader_of(bundle):
    return WindowReader(bundle, open_runner(bundle, REFERENCE, 1))


def states(reader, text, task):
    reading, memory = Reading(task.start()), ()
    for window in reader.windows(text, task, reading):
        reading, memory = reader.step(task, reading, memory, window)
        yield reading, memory


@pytest.mark.parametrize(("head", "question"), [("single_label", None), ("span", "Who signed it?")])
def test_replay_rebuilds_memory_exactly_and_its_size_stays_bounded(bundles, head, question):
    reader = reader_of(bundles("xlnet", head))
    task, text = make_task(reader.bundle, question), PlainText(prose(900), is_complete=False)
    sizes = []
    for reading, memory in states(reader, text, task):
        np.testing.assert_allclose(reader.recall(text, task, reading), memory, atol=1e-6)
        assert len(reading.marks) <= 5  # two layers, each reaching two windows back
        blocks = dump_memory(memory, task.layout(reader.bundle.manifest), "owner")
        sizes.append(sum(map(len, blocks.values())))
    assert len(sizes) > 50
    assert len(set(sizes[1:])) == 1
    assert sizes[-1] <= stored_size(reader.bundle.manifest)


@pytest.mark.parametrize(("family", "size"), [("bert", 15), ("xlnet", 1)])
def test_a_cpu_reads_short_windows_together_unless_they_share_memory(bundles, family, size):
    reader, text = reader_of(bundles(family, "single_label")), prose(900)
    task = make_task(reader.bundle, None)
    windows = reader.windows(PlainText(text), task, Reading(task.start()))
    assert len(next(reader.groups(task, windows))) == size
    *_, (alone, _) = states(reader, PlainText(text), task)
    together = reader.read(text, task)
    assert together.num_windows == alone.num_windows
    logits = (each.state.votes.logits("mean") for each in (together, alone))
    np.testing.assert_allclose(*logits, atol=1e-6)


def test_damaged_or_foreign_memory_is_not_loaded(bundles):
    memory = (np.ones((3, 4), np.float32), np.zeros((3, 4), np.float32))
    blocks = dump_memory(memory, Layout(bundles("xlnet", "span").manifest), "a")
    np.testing.assert_array_equal(load_memory(blocks, "a"), memory)
    assert load_memory(blocks, "b") is None
    for name, blob in blocks.items():
        for damaged in (blob[:-1], blob[:-1] + b"\x01", b"junk"):
            assert load_memory(blocks | {name: damaged}, "a") is None


def test_characters_lost_to_the_unknown_token_are_counted_once(bundles):
    reader = reader_of(bundles("bert", "single_label"))
    assert reader.read("fee ☃☃ " * 100, make_task(reader.bundle)).num_unknown_chars == 200


def test_a_text_without_tokens_is_refused(bundles):
    reader = reader_of(bundles("bert", "single_label"))
    with pytest.raises(InputError, match="no text that this model can read"):
        reader.read("\u0301", make_task(reader.bundle))


def test_a_question_must_leave_a_step(bundles):
    bundle = bundles("bert", "span")
    assert len(make_task(bundle, "fee " * 44).question) == 44
    with pytest.raises(InputError, match=r"45 tokens.*limit of 44"):
        make_task(bundle, "fee " * 45)
