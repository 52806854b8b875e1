"""One pass of a network over one window, and what runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from unabridged_model.text.tokens import Ids

Memory = tuple[NDArray[Any], ...]
"""For each layer, [tokens, keys then values], oldest token first. Empty before the first window.

It is held at the precision that it was computed in, so storing it rounds nothing.
"""

Heads = Mapping[str, NDArray[Any]]


def memory_length(memory: Memory) -> int:
    return len(memory[0]) if memory else 0


@dataclass(frozen=True)
class Pass:
    """A window as the network takes it, unpadded."""

    ids: Ids  # [length], special tokens and question included
    segments: Ids  # [length]
    document: slice  # where the document's tokens are
    memory: Memory
    keep: Ids  # the rows of memory-then-window that make the next memory
    is_draft: bool = False  # the int8 draft reads it, if the runner has one


@dataclass(frozen=True)
class Output:
    """What the network made of one pass.

    `heads` holds the graph's outputs by name, such as `logits` [labels]. One that has a row for
    each token, such as `start_logits` [length], has a name that ends in `_logits`.
    """

    heads: Heads
    memory: Memory


class Runner(Protocol):
    """Runs a bundle's graph. A pass gives the same output whatever its batch or its thread."""

    @property
    def batch_tokens(self) -> int:
        """How many tokens, padding included, are worth running at once; 0 if batches don't pay."""

    def run(self, passes: Sequence[Pass]) -> list[Output]: ...
