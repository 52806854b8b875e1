"""A synthetic task that cannot be solved without memory, and a tiny untrained XLNet for it.

A document names a key's colour and, more than a window later, a door's. Its label says whether the
two match: an XOR. Windows that vote alone can get at most three of the four cases right.
"""

import json
import random
from collections.abc import Sequence
from itertools import cycle, islice, product
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import TokenizersBackend, XLNetConfig, XLNetModel

from unabridged_export.base import open_base
from unabridged_export.quiet import quiet
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.training.finetune import finetune
from unabridged_model.training.recipe import Recipe, Resources
from unabridged_model.training.transfer import xlnet_tokenizer

WINDOW, OVERLAP, MEMORY = 16, 2, 32  # tokens, each of which is a word here
NUM_WORDS = 38  # three windows
COLOURS = ("red", "blue")
FILLER = ("rain", "fell", "over", "quiet", "hills", "while", "birds", "sang", "near", "old", "town")
RECIPE = Recipe(max_steps=300, batch_size=32, learning_rate=3e-3, validation_share=0.02)


def documents(count: int, seed: int, colours: Sequence[str] = COLOURS) -> list[dict[str, str]]:
    """Each pair of `colours`, equally often."""
    rng, rows = random.Random(seed), []
    for key, door in islice(cycle(product(colours, repeat=2)), count):
        words = rng.choices(FILLER, k=NUM_WORDS)
        first = rng.randrange(NUM_WORDS - 2 * WINDOW + 4)
        second = rng.randrange(first + WINDOW + 2, NUM_WORDS - 1)
        words[first : first + 2], words[second : second + 2] = (key, "key"), (door, "door")
        rows.append({"text": " ".join(words), "label": "opens" if key == door else "stays shut"})
    return rows


def train(folder: Path, memory: int) -> Path:
    """Train from random weights, and give the checkpoint."""
    data, out = folder / "train.jsonl", folder / f"memory-{memory}"
    # With even odds neither fact says anything alone, and gradient descent is slow to find a slope.
    rows = documents(4800, seed=0, colours=(*COLOURS, "red"))
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    with quiet():
        finetune(
            load_dataset(data),
            open_base(str(_untrained(folder / "untrained"))),
            out,
            layout={"window": WINDOW, "overlap": OVERLAP, "memory": memory},
            recipe=RECIPE,
            resources=Resources(device="cpu", bf16=False),
        )
    return out


def _untrained(folder: Path) -> Path:
    specials = {f"{name}_token": f"<{name}>" for name in ("unk", "pad", "sep", "cls")}
    words = [*specials.values(), *FILLER, *COLOURS, "key", "door"]
    backend = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    xlnet_tokenizer(TokenizersBackend(tokenizer_object=backend, **specials)).save_pretrained(folder)
    sizes = {"vocab_size": len(words), "d_model": 32, "n_layer": 2, "n_head": 4, "d_inner": 64}
    config = XLNetConfig.from_dict(
        sizes | {"dropout": 0.0, "summary_type": "mean", "initializer_range": 0.1}
    )
    torch.manual_seed(0)
    XLNetModel(config).save_pretrained(folder)
    return folder
