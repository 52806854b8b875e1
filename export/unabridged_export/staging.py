"""A bundle or a taught model appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from unabridged_client.errors import ModelError
from unabridged_model.bundle.bundle import is_bundle

_BUNDLE_SUFFIXES = (".json", ".onnx", ".weights")


def check_replaceable(out: Path) -> None:
    """Refuse a place that holds anything but a bundle: export would destroy it."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not is_bundle(out) or any(file.suffix not in _BUNDLE_SUFFIXES for file in out.iterdir()):
        raise ModelError(
            f"{out} holds something other than a bundle, and export would replace it. Give a new "
            "or empty folder."
        )


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A folder to fill, which takes the place of `out` if the block ends well."""
    draft, old = (out.with_name(f".{out.name}.{kind}") for kind in ("draft", "old"))

    def clear() -> None:
        for folder in (draft, old):
            shutil.rmtree(folder, ignore_errors=True)

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out.with_name(f".{out.name}.lock")):
            clear()  # what a killed export left
            try:
                draft.mkdir()
                yield draft
                if out.exists():
                    out.rename(old)
                draft.rename(out)
            finally:
                clear()
    except OSError as error:
        raise ModelError(f"Cannot write to {out}: {error}") from error
