"""Two tiny bundles with memory, as the release exports them."""

from pathlib import Path

from tests.checkpoints import tiny_xlnet
from unabridged_export.export import export

NLI = dict(enumerate(["contradiction", "neutral", "entailment"]))


def main(scratch, label, qa):
    checkpoints = {
        label: tiny_xlnet(Path(scratch, "label"), "single_label", id2label=NLI),
        qa: tiny_xlnet(Path(scratch, "qa"), "span"),
    }
    for out, checkpoint in checkpoints.items():
        export(str(checkpoint), Path(out), window=64, overlap=16, memory=48, precision="fp32")
