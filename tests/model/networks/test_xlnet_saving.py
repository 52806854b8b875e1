import pytest
import torch

from tests.export.oracles import load
from unabridged_model.networks.xlnet_checkpoint import (
    head_weights,
    load_head,
    load_xlnet,
    xlnet_weights,
)


@pytest.mark.parametrize("head", ["single_label", "span", "tokens"])
def test_saving_undoes_loading(checkpoints, head):
    model = load(checkpoints("xlnet", head), head)
    theirs = model.state_dict()
    saved = xlnet_weights(load_xlnet(model.config, theirs, 16, 0))
    saved |= head_weights(load_head(model.config, theirs, head))
    del theirs["transformer.mask_emb"]  # the query stream's, which a task never runs
    torch.testing.assert_close(saved, dict(theirs), atol=0, rtol=0)
