import json

import pytest
import typer
from typer.testing import CliRunner

from unabridged.cli.evaluate import evaluate


@pytest.fixture
def run(tmp_path):
    """`run(model, records, *flags)` gives the figures and the predictions."""
    app, data, out = typer.Typer(), tmp_path / "data.jsonl", tmp_path / "predictions.jsonl"
    app.command()(evaluate)

    def invoke(model, records, *flags, as_json=True):
        data.write_text("\n".join(map(json.dumps, records)))
        common = [str(data), "--model", str(model.bundle.path), "--precision", "fp32"]
        arguments = [*common, "--predictions", str(out), *["--json"] * as_json, *flags]
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        lines = [json.loads(line) for line in out.read_text().splitlines()]
        return json.loads(printed) if as_json else printed, lines

    return invoke
