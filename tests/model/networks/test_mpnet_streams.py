import pytest
import torch
from torch.nn.functional import pad
from transformers import MPNetModel

from unabridged_model.networks.mpnet_streams import mpnet_streams, visibility

LENGTH, MASK_ID = 12, 4
IDS = torch.randint(10, 100, (2, LENGTH), generator=torch.Generator().manual_seed(0))
ORDERS = torch.tensor([[7, 2, 9, 3], [1, 8, 10, 5]])
TURNS = torch.zeros_like(IDS).scatter(1, ORDERS, torch.arange(1, 5).expand(2, 4))


@pytest.fixture(scope="module")
def body(checkpoints):
    return MPNetModel.from_pretrained(checkpoints("mpnet", None)).requires_grad_(False)


def predict(body, ids):
    return mpnet_streams(body, ids, torch.ones_like(ids), TURNS, ORDERS, MASK_ID)


def test_the_first_prediction_is_transformers_with_every_target_masked(body):
    expected = body(IDS.masked_fill(TURNS > 0, MASK_ID)).last_hidden_state[[0, 1], ORDERS[:, 0]]
    torch.testing.assert_close(predict(body, IDS)[:, 0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("turn", range(4))
def test_a_target_bears_on_later_predictions_alone(body, turn):
    changed = IDS.scatter(1, ORDERS[:, turn, None], 9)
    moved = (predict(body, changed) - predict(body, IDS)).abs().amax(2)
    assert not moved[:, : turn + 1].any()
    assert (moved[:, turn + 1 :] > 1e-4).all()


def test_both_streams_see_every_position_once_at_every_step():
    positions = torch.cat([torch.arange(LENGTH).expand(2, -1), ORDERS, ORDERS], 1)
    seen = visibility(torch.ones_like(IDS), TURNS, ORDERS).float() @ torch.eye(LENGTH)[positions]
    assert torch.equal(seen, torch.ones(2, LENGTH + 8, LENGTH))


def test_padding_changes_nothing(body):
    ids, mask, turns = (
        pad(IDS, (0, 3), value=1),
        pad(torch.ones_like(IDS), (0, 3)),
        pad(TURNS, (0, 3)),
    )
    padded = mpnet_streams(body, ids, mask, turns, pad(ORDERS, (0, 2), value=LENGTH - 1), MASK_ID)
    torch.testing.assert_close(padded[:, :4], predict(body, IDS), atol=1e-5, rtol=0)
