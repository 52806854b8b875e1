"""What `unabridged check` says of a whole reading."""

import re

import pytest

from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged.local.pace import measure


@pytest.mark.parametrize("head", ["single_label", "nli", "span", "tokens", "vector", "language"])
def test_every_kind_of_model_is_measured(bundles, decoder, head):
    settings = Settings(precision="fp32", device="cpu")
    model = decoder if head == "language" else Model.of(head, bundles("bert", head), settings)
    said = measure(model, settings, "The fee is due.")
    assert 0 < int(re.search(r"network busy (\d+)%", said)[1]) <= 100
