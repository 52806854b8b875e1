"""Each of the release's training commands twice: to its end, and stopped at its first save."""

import contextlib
from unittest.mock import patch

from typer.testing import CliRunner

from unabridged.cli import app
from unabridged_model.training.folder import RunFolder


class StoppedError(Exception):
    pass


def main(commands, folder):
    save = RunFolder.save_state

    def save_and_stop(self, state):
        save(self, state)
        raise StoppedError

    for name, words in commands.items():
        whole, half = ([*words, f"--out={folder}/{name}-{each}"] for each in ("whole", "half"))
        result = CliRunner().invoke(app, whole, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        with (
            patch.object(RunFolder, "save_state", save_and_stop),
            contextlib.suppress(StoppedError),
        ):
            CliRunner().invoke(app, half, catch_exceptions=False)
