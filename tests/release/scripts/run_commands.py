"""The release's command line."""

from typer.testing import CliRunner

from unabridged.cli import app


def main(commands):
    for arguments in commands:
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
