from dataclasses import replace

import pytest
import torch

from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.verify import verify
from unabridged_model.runtime.choice import REFERENCE, open_runner


@pytest.mark.parametrize(
    ("family", "head", "weight", "factor"),
    [
        ("xlnet", "single_label", "transformer.layer.0.rel_attn.r", 1.1),
        ("xlnet", "span", "transformer.layer.1.rel_attn.seg_embed", -1),
        ("xlnet", "beam", "end_logits.dense_1.weight", 1.5),
        ("bert", "span", "qa_outputs.bias", torch.nan),
    ],
)
def test_a_graph_that_differs_from_its_checkpoint_fails(
    bundles, checkpoints, family, head, weight, factor
):
    bundle, checkpoint = bundles(family, head), Checkpoint.load(str(checkpoints(family, head)))
    runner = open_runner(bundle, REFERENCE, 1)
    assert verify(checkpoint, bundle, runner).max_error < 1e-4
    checkpoint.model.get_parameter(weight).mul_(factor)
    with pytest.raises(ModelError, match="The graph differs"):
        verify(checkpoint, bundle, runner)


def test_a_graph_that_ignores_its_memory_fails(bundles, checkpoints):
    bundle = bundles("xlnet", "span")
    runner = open_runner(bundle, REFERENCE, 1)

    class Forgetful:
        def run(self, passes):
            return runner.run([replace(p, memory=tuple(0 * m for m in p.memory)) for p in passes])

    with pytest.raises(ModelError, match="The graph differs"):
        verify(Checkpoint.load(str(checkpoints("xlnet", "span"))), bundle, Forgetful())
