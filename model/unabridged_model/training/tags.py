"""Token labelling: every token of a word learns the word's place in a span."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Head, Manifest
from unabridged_model.datasets.dataset import Annotation, Dataset, Document
from unabridged_model.datasets.scoring import character_counts, merged, micro_f1, span_counts
from unabridged_model.tasks.tag import Tag
from unabridged_model.tasks.tag_words import OUTSIDE, find_words, span_labels, split_label
from unabridged_model.text.windows import Window
from unabridged_model.training.base import Base
from unabridged_model.training.examples import Example, passages_of
from unabridged_model.training.learners import Heads
from unabridged_model.training.objective import Scores, TaskObjective
from unabridged_model.training.walk import Batch

WINDOWS_WITH_MEMORY = 4  # in one example

# By whether a word starts its span and whether it ends it: prefixes, the fittest first.
_PREFIXES = {(True, True): "SUBI", (True, False): "BI", (False, True): "ELIM", (False, False): "IM"}


def tag_head(data: Dataset, base: Base) -> tuple[Head, list[str]]:
    """The base's own head and labels, if they can say all that the data does. Else new ones."""
    overlaps = any(
        after.start < before.end
        for document in data.documents
        for before, after in pairwise(merged(document.spans))
    )
    is_tagger = "TokenClassification" in " ".join(base.config.architectures or ())
    is_multi_label = base.config.problem_type == "multi_label_classification"
    spellings = {name.casefold(): name for name in data.labels}
    covers = spellings.keys() <= {name.casefold() for name in span_labels(tuple(base.labels))}
    if is_tagger and covers and (is_multi_label or (OUTSIDE in base.labels and not overlaps)):
        names = (split_label(label)[1] for label in base.labels)
        return "multi_label_tokens" if is_multi_label else "tokens", [
            label.removesuffix(name) + spellings.get(name.casefold(), name)
            for label, name in zip(base.labels, names, strict=True)
        ]
    labels = [f"{prefix}-{name}" for name in data.labels for prefix in "BI"]
    return ("multi_label_tokens", labels) if overlaps else ("tokens", [OUTSIDE, *labels])


def tag_examples(documents: Sequence[Document], bundle: Bundle) -> list[Example]:
    """Short runs of windows, so that a few long documents make many steps."""
    return passages_of(documents, bundle, WINDOWS_WITH_MEMORY if bundle.manifest.memory else 1)


def token_targets(
    spans: Sequence[Annotation], window: Window, manifest: Manifest
) -> NDArray[np.float32]:
    """[tokens, labels]: 1 where a token should have a label. A span takes in whole words."""
    targets = np.zeros((len(window.ids), len(manifest.labels)), np.float32)
    firsts, starts, ends = find_words(window).T
    stops = [*firsts[1:], len(window.ids)]
    for span in merged(spans):
        own = span_labels(manifest.labels)[span.label]
        columns = {split_label(manifest.labels[column])[0]: column for column in own}
        fittest = {
            place: next((columns[each] for each in prefixes if each in columns), own[0])
            for place, prefixes in _PREFIXES.items()
        }
        for word in np.flatnonzero((ends > span.start) & (starts < span.end)):
            tokens = targets[firsts[word] : stops[word]]
            tokens[:, own if manifest.head == "multi_label_tokens" else slice(None)] = 0
            is_last = ends[word] >= span.end
            is_rest = window.offsets[firsts[word] : stops[word], 0] < ends[word]
            tokens[1:, fittest[False, False]] = is_rest[1:] | (not is_last)  # or white space
            tokens[0, fittest[starts[word] <= span.start, is_last]] = 1
    if manifest.head == "tokens":
        targets[:, manifest.labels.index(OUTSIDE)] = ~targets.any(1)
    return targets


class TagObjective(TaskObjective):
    def score(self, examples: Sequence[Example]) -> Scores:
        loss, readings = self.read(task := Tag(), examples)
        pairs = []
        for example, reading in zip(examples, readings, strict=True):
            said = (*reading.parts, *task.finish(reading.state))
            pairs.append(([Annotation(x.start, x.end, x.label) for x in said], example.spans))
        return {
            "loss": loss,
            "span_f1": 100 * micro_f1(span_counts(*pair) for pair in pairs),
            "overlap_f1": 100 * micro_f1(character_counts(*pair) for pair in pairs),
        }

    def head_losses(self, batch: Batch, heads: Heads) -> Tensor:
        """For each window, the mean over its document tokens."""
        losses = []
        for row, (example, window) in enumerate(zip(batch.examples, batch.windows, strict=True)):
            said = heads["token_logits"][row, batch.passes[row].document].float()
            right = said.new_tensor(token_targets(example.spans, window, self.manifest))
            if self.manifest.head == "tokens":
                loss = functional.cross_entropy(said, right, reduction="sum")
            else:
                loss = functional.binary_cross_entropy_with_logits(said, right, reduction="sum")
            losses.append(loss / len(said))
        return torch.stack(losses)
