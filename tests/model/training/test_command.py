import torch
from typer.testing import CliRunner

from tests.checkpoints import LABELS
from tests.model.training.setups import weights
from unabridged.cli import app
from unabridged_export.base import open_base


def test_mapped_labels_keep_the_head(checkpoints, data_file, reviews, tmp_path):
    base, out = checkpoints("bert", "single_label"), tmp_path / "out"
    data = data_file([row | {"label": "cab"[n % 3]} for n, row in enumerate(reviews)])
    words = ["finetune", data, "--validation", data, "--base", base, "--out", out, "--max-steps", 0]
    renames = [f"--label={ours}={theirs}" for ours, theirs in zip("cab", LABELS, strict=True)]
    result = CliRunner().invoke(app, [*map(str, words), *renames], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert open_base(str(out)).labels == list(LABELS)
    assert torch.equal(weights(out)["classifier.weight"], weights(base)["classifier.weight"])
