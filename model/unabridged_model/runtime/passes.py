"""One pass of a network over one window, and what runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from unabridged_model.text.tokens import Ids

Memory = tuple[NDArray[Any], ...]
"""For each layer, [tokens, keys then values], oldest token first. Empty before the first window.

It is held at the precision that it was computed in, so storing it rounds nothing.
"""

Heads = Mapping[str, NDArray[Any]]


def blank_memory(length: int) -> Memory:
    """Stands for a memory in framing a pass, where only its length counts."""
    return (np.empty((length, 0), np.float32),)


def memory_length(memory: Memory) -> int:
    return len(memory[0]) if memory else 0


@dataclass(frozen=True)
class Pass:
    """A window as the network takes it, unpadded."""

    ids: Ids  # [length], special tokens and question included
    segments: Ids  # [length]. For a causal model: a token's place in its ending, or 0.
    document: slice  # where the document's tokens are
    memory: Memory
    keep: Ids  # the rows of memory-then-window that make the next memory
    is_draft: bool = False  # the int8 draft reads it, if the runner has one
    # [any, 2]: a place, and a token whose chance of coming next a language model is to give
    asked: Ids = field(default_factory=lambda: np.empty((0, 2), np.int64))


@dataclass(frozen=True)
class Output:
    """What the network made of one pass.

    `heads` holds the graph's outputs by name, such as `logits` [labels]. One that has a row for
    each token, such as `start_logits` [length], has a name that ends in `_logits`.
    `log_chances` has one for each of a pass's `asked`.
    """

    heads: Heads
    memory: Memory


class Runner(Protocol):
    """Runs a bundle's graph. A pass gives the same output whatever its batch or its thread."""

    @property
    def batch_tokens(self) -> int:
        """How many tokens, padding included, are worth running at once; 0 if batches don't pay."""

    def run(self, passes: Sequence[Pass]) -> list[Output]: ...
