import json

import pytest
import torch
from typer.testing import CliRunner

from tests.checkpoints import LABELS
from tests.model.training.setups import weights
from tests.texts import laid_out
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


@pytest.mark.parametrize("flags", [[], ["--keep-layout"]], ids=["folded", "kept"])
@pytest.mark.parametrize(
    "command",
    [["pretrain"], ["finetune"], ["finetune", "--architecture=xlnet", "--warm-start-steps=1"]],
    ids=["pretrain", "finetune", "warm start"],
)
def test_layout_changes_the_weights_only_if_it_is_kept(
    checkpoints, data_file, reviews, tmp_path, command, flags
):
    base = checkpoints(*(("roberta", "span") if len(command) > 1 else ("xlnet", "span")))
    varied = [row | {"text": laid_out(row["text"], 0)} for row in reviews]
    for name, rows in {"clean": reviews, "varied": varied}.items():
        words = [*command, data_file(rows), "--base", base, "--out", tmp_path / name, *flags]
        words += ["--window=48", "--max-steps=1", "--validation-share=0", "--no-bf16"]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    one, other = weights(tmp_path / "clean"), weights(tmp_path / "varied")
    assert all(torch.equal(one[name], other[name]) for name in one) == (not flags)
    config = json.loads((tmp_path / "clean" / "config.json").read_text())
    assert config["unabridged"]["keep_layout"] == bool(flags)
