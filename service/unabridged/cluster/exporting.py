"""An export in a child process, so that the gigabyte that torch takes goes when it ends."""

import subprocess
import sys

from unabridged.config import logs
from unabridged.config.settings import Settings
from unabridged_client.errors import ModelError, UnabridgedError
from unabridged_export.cache import resolve


def export_apart(settings: Settings, source: str, precision: str) -> None:
    arguments = source, precision, settings.log_format, settings.log_level
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, *arguments], stdout=subprocess.PIPE
    )
    if done.returncode:
        killed = f"The export of {source} stopped (status {done.returncode}). Was memory short?"
        raise ModelError(done.stdout.decode(errors="replace").strip() or killed)


if __name__ == "__main__":
    source, precision, log_format, log_level = sys.argv[1:]
    logs.configure(as_json=log_format == "json", level=log_level)
    cause, sys.stdout = sys.stdout, sys.stderr  # what a library prints is not the cause
    try:
        resolve(source, precision)  # type: ignore[arg-type]
    except UnabridgedError as error:
        print(error, file=cause, flush=True)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
