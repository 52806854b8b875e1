import json

import pytest
import torch

from tests.texts import prose
from unabridged_export.base import open_base
from unabridged_export.quiet import quiet
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.training.finetune import finetune
from unabridged_model.training.recipe import Recipe, Resources


@pytest.fixture(autouse=True)
def _quiet_and_seeded():
    """On one thread: tiny models gain nothing from more, and lose much on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    with quiet():
        yield
    torch.set_num_threads(threads)


@pytest.fixture
def bases(checkpoints):
    return lambda architecture, head=None: open_base(str(checkpoints(architecture, head)))


@pytest.fixture
def data_file(tmp_path):
    def write(rows, name="data.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture
def reviews():
    return [{"text": prose(10 + 3 * n, seed=n), "label": ("bad", "good")[n % 2]} for n in range(12)]


@pytest.fixture
def tune(bases, data_file, reviews, tmp_path):
    """`tune(architecture, out=name, **options)` fine-tunes briefly, and gives folder and record."""

    def run(architecture="xlnet", head=None, *, out="out", rows=None, **options):
        def take(names):
            return {name: options.pop(name) for name in names if name in options}

        recipe = {"max_steps": 4, "batch_size": 3, "learning_rate": 1e-3, "validation_share": 0.3}
        record = finetune(
            load_dataset(data_file(rows or reviews)),
            bases(architecture, head),
            tmp_path / out,
            layout={"window": 48, "overlap": 8} | take(["window", "overlap", "memory", "pooling"]),
            recipe=Recipe(**recipe | take(Recipe.model_fields)),
            resources=Resources(**{"device": "cpu", "bf16": False} | take(Resources.model_fields)),
            **options,
        )
        return tmp_path / out, record

    return run
