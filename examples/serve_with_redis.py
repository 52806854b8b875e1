"""`unabridged serve` beside a Redis of its own, until Ctrl-C.

Usage: python -m examples.serve_with_redis FOLDER [OPTIONS OF SERVE]

Redis keeps its data in FOLDER.
"""

import contextlib
import sys
from pathlib import Path

from unabridged.cluster import launch


def main(folder: Path, *options: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (
        launch.private_redis(folder) as redis,
        launch.service("--redis", redis.url, *options) as service,
    ):
        print(
            f"Serving at {service.url}, with Redis at {redis.url}. Ctrl-C stops both.", flush=True
        )
        sys.exit(service.process.wait())


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main(Path(sys.argv[1]), *sys.argv[2:])
