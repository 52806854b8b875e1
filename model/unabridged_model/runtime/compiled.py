"""Where compiled graphs are kept between runs. Any of it can be deleted."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from unabridged_model.bundle.bundle import Bundle

NUM_KEPT = 8  # bundles, those last used


def cache_root() -> Path:
    root = os.environ.get("UNABRIDGED_CACHE_DIR") or user_cache_path("unabridged")
    return Path(root).expanduser()


@contextlib.contextmanager
def compiled_folder(bundle: Bundle) -> Iterator[Path | None]:
    """A bundle's own, which no other process touches meanwhile, or None if it can have none."""
    root = cache_root() / "compiled"
    folder = root / bundle.manifest.content_hash  # which is empty until its export is done
    with contextlib.ExitStack() as held:
        is_ready = False
        with contextlib.suppress(OSError):  # a read-only cache only costs time
            if bundle.manifest.content_hash.isalnum():
                held.enter_context(FileLock(root / ".lock"))
                folder.mkdir(exist_ok=True)
                folder.touch()
                kept = sorted(filter(Path.is_dir, root.iterdir()), key=os.path.getmtime)
                for old in kept[:-NUM_KEPT]:
                    shutil.rmtree(old)
                is_ready = True
        yield folder if is_ready else None
