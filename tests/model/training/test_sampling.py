from collections import Counter
from itertools import chain

from unabridged_model.training.examples import Example
from unabridged_model.training.sampling import batches, hold_out


def split(items, share, seed=0):
    return hold_out(items, share, seed, content=lambda item: item, kind=lambda item: item[0])


def test_each_label_gives_its_share_and_keeps_an_example():
    items = [(label, n) for label, size in (("a", 80), ("b", 20), ("c", 1)) for n in range(size)]
    training, held = split(items, 0.1)
    counts = Counter(label for label, _ in held)
    assert (counts["a"] in (8, 9), counts["b"] in (2, 3), counts["c"]) == (True, True, 0)
    assert sorted(training + held) == items
    assert held == split(items, 0.1)[1] != split(items, 0.1, seed=1)[1]
    assert split(items, 0) == (items, [])


def test_copies_are_never_on_both_sides():
    training, held = split([("a", n % 10) for n in range(50)], 0.3)
    assert len(held) == 15
    assert not set(training) & set(held)


def test_an_epoch_has_each_example_once_among_others_of_its_length():
    examples = [Example((), None, num_tokens=n) for n in range(203)]
    steps = batches(examples, 8, seed=0, epoch=0)
    assert Counter(chain(*steps)) == Counter(examples)
    assert all(step[-1].num_tokens - step[0].num_tokens < 8 for step in steps)
    assert steps == batches(examples, 8, seed=0, epoch=0) != batches(examples, 8, seed=0, epoch=1)


def test_each_step_has_the_labels_in_their_shares():
    examples = [Example((), None, num_tokens=n, labels=("ab"[n >= 120],)) for n in range(160)]
    for step in batches(examples, 4, seed=0, epoch=0):
        assert Counter(each.labels for each in step) == {("a",): 3, ("b",): 1}
