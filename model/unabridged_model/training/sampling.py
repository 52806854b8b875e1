"""Which examples are held out, and which share a step. The seed alone decides both."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from unabridged_model.training.examples import Example

SORTED_BATCHES = 50  # enough for like lengths to meet, too few to meet again in every epoch

T = TypeVar("T")


def hold_out(
    items: Sequence[T],
    share: float,
    seed: int,
    *,
    content: Callable[[T], Hashable],
    kind: Callable[[T], Hashable] = lambda _: None,
) -> tuple[list[T], list[T]]:
    """Training and validation items. Each kind gives its share, and copies stay together."""
    kinds: dict[Hashable, list[Hashable]] = defaultdict(list)
    distinct = list({content(item): item for item in items}.values())
    random.Random(seed).shuffle(distinct)
    for item in distinct:
        kinds[kind(item)].append(content(item))
    held: set[Hashable] = set()
    num_seen = 0
    for members in kinds.values():
        num_seen += len(members)
        due = math.ceil(share * num_seen - 1e-9) - len(held)
        held.update(members[: min(due, len(members) - 1)])
    return (
        [item for item in items if content(item) not in held],
        [item for item in items if content(item) in held],
    )


def batches(examples: Sequence[Example], size: int, seed: int, epoch: int) -> list[list[Example]]:
    """An epoch's steps. Examples of like length go together, so that little is padding.

    Each step has the labels in their shares. Long documents' pooled states are much alike, so an
    uneven step teaches mostly which label it had more of, and that drowns the rest.
    """
    rng = random.Random(f"{seed} {epoch}")
    order = rng.sample(examples, len(examples))
    steps = []
    for start in range(0, len(order), size * SORTED_BATCHES):
        run = _by_length(order[start : start + size * SORTED_BATCHES])
        steps += [run[first : first + size] for first in range(0, len(run), size)]
    rng.shuffle(steps)
    return steps


def _by_length(examples: Sequence[Example]) -> list[Example]:
    """Each label's examples from short to long, spread evenly among the others'."""
    kinds: dict[Hashable, list[Example]] = defaultdict(list)
    for example in sorted(examples, key=lambda each: each.num_tokens):
        kinds[example.labels].append(example)
    places = [
        ((rank + 0.5) / len(members), example)
        for members in kinds.values()
        for rank, example in enumerate(members)
    ]
    return [example for _, example in sorted(places, key=lambda place: place[0])]
