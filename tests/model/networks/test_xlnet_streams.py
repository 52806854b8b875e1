import pytest
import torch
from transformers import XLNetLMHeadModel

from unabridged_model.networks.xlnet import Past
from unabridged_model.networks.xlnet_checkpoint import load_xlnet
from unabridged_model.networks.xlnet_streams import XLNetStreams

LENGTH, STEP = 12, 10
ORDERS = torch.tensor([[7, 2, 9, 3], [0, 8, 1, 5]])
SEGMENTS = torch.tensor([[0] * (LENGTH - 1) + [2]] * 2)
TURNS = torch.zeros(2, LENGTH, dtype=torch.int64).scatter(
    1, ORDERS, torch.arange(1, 5).expand(2, 4)
)


@pytest.fixture(scope="module")
def theirs(checkpoints):
    model = XLNetLMHeadModel.from_pretrained(
        checkpoints("xlnet", None), mem_len=STEP, reuse_len=STEP
    )
    model.lm_loss.bias.data.normal_(generator=torch.Generator().manual_seed(0))
    return model.requires_grad_(False)


@pytest.fixture(scope="module")
def ours(theirs):
    content = load_xlnet(theirs.config, theirs.state_dict(), LENGTH, STEP)
    streams = XLNetStreams(content, theirs.transformer.mask_emb, theirs.lm_loss.bias)
    return streams.eval().requires_grad_(False)


def window(seed):
    return torch.randint(10, 200, (2, LENGTH), generator=torch.Generator().manual_seed(seed))


def predict(streams, ids, past=None):
    states, memory = streams(ids, torch.ones_like(ids), SEGMENTS, TURNS, ORDERS, past)
    return streams.logits(states), memory


def test_logits_match_transformers_with_and_without_memory(ours, theirs):
    cannot_see = (TURNS[:, None] > 0) & (TURNS[:, None] >= TURNS[..., None])
    mems, layers = None, [torch.zeros(2, 0, 64)] * 2
    for seed in range(3):
        expected = theirs(
            window(seed),
            token_type_ids=SEGMENTS,
            mems=mems,
            perm_mask=cannot_see.float(),
            target_mapping=torch.eye(LENGTH)[ORDERS],
        )
        held = layers[0].shape[1]
        past = Past(layers, torch.ones(2, held).long(), held + torch.arange(STEP)[None])
        (logits, layers), mems = predict(ours, window(seed), past), expected.mems
        torch.testing.assert_close(logits, expected.logits, atol=1e-4, rtol=0)
    assert (logits - predict(ours, window(2))[0]).abs().max() > 0.01


@pytest.mark.parametrize("turn", range(4))
def test_a_target_bears_on_later_predictions_alone(ours, turn):
    changed = window(0).scatter(1, ORDERS[:, turn, None], 9)
    moved = (predict(ours, changed)[0] - predict(ours, window(0))[0]).abs().amax(2)
    assert not moved[:, : turn + 1].any()
    assert (moved[:, turn + 1 :] > 1e-4).all()
