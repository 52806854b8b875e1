import pytest
import torch

from tests.checkpoints import tiny_xlnet
from tests.export import oracles
from unabridged_client.errors import ModelError
from unabridged_model.networks.xlnet_checkpoint import load_head, load_xlnet


@pytest.mark.parametrize(
    ("head", "config"),
    [
        ("regression", {}),
        ("single_label", {"ff_activation": "relu"}),
        ("single_label", {"clamp_len": 5}),
        ("single_label", {"summary_type": "mean"}),
        ("single_label", {"summary_type": "first", "summary_use_proj": False}),
        ("multi_label", {"summary_activation": "gelu"}),
        ("beam", {"start_n_top": 3, "end_n_top": 2}),
    ],
    ids=str,
)
@torch.no_grad()
def test_the_config_is_honoured_on_a_padded_window(tmp_path, head, config):
    model = oracles.load(tiny_xlnet(tmp_path, head, **config), head)
    network = load_xlnet(model.config, model.state_dict(), 32, 0).eval()
    top = load_head(model.config, model.state_dict(), head).eval()
    tokens = oracles.random_ids(20).tolist()
    ids = torch.tensor([[*tokens, oracles.SEP, oracles.CLS, 5, 5]])
    mask, segments = torch.tensor([[1] * 22 + [0, 0]]), torch.tensor([[0] * 21 + [2, 0, 0]])
    hidden, _ = network(ids, mask, segments, wanted=top.wanted(mask))
    ours = top(hidden, mask, torch.tensor([[1] * 20 + [0] * 4]))
    theirs = oracles.xlnet_window(model, tokens)
    oracles.assert_same_heads([oracles.heads_of(ours)], [oracles.heads_of(theirs)])


def test_a_language_modelling_config_is_refused(tmp_path):
    model = oracles.load(tiny_xlnet(tmp_path, "span", attn_type="uni"), "span")
    with pytest.raises(ModelError, match="attn_type='uni'"):
        load_xlnet(model.config, model.state_dict(), 32, 0)
