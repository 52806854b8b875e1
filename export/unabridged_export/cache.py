"""A source to a bundle, exporting it the first time only."""

import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from unabridged_client.errors import ModelError
from unabridged_export.installed import need_torch
from unabridged_model.bundle.bundle import Bundle, is_bundle
from unabridged_model.bundle.calibration import CALIBRATION_FILE
from unabridged_model.bundle.manifest import Precision
from unabridged_model.runtime.choice import available_runtimes
from unabridged_model.runtime.compiled import cache_root

REVISION = 3  # Raise it whenever exports change, or cached bundles will hide the change.

Export = Callable[[str, Precision], None]

log = logging.getLogger(__name__)


def resolve(source: str, precision: Precision = "auto", export: Export | None = None) -> Bundle:
    """The bundle that `source` is, or that was made from it: a folder or a hub id.

    If there is none yet, `export` is to see that another process resolves it.
    """
    path = Path(source).expanduser()
    if is_bundle(path):
        return Bundle.open(path)
    entries = _entries(source, precision)
    entry = next((each for each in entries if (each / CALIBRATION_FILE).exists()), entries[0])
    if entry != entries[0]:
        log.warning("Keeping the calibrated %s. Delete it to get the newer export.", entry)
    if export and not is_bundle(entry):
        export(source, precision)
    if not is_bundle(entry):
        _export(source, entry, precision, replaces=False)
    return Bundle.open(entry)


def refresh(source: str, precision: Precision = "auto") -> Bundle:
    """Export it again as it is now. The cached bundle stays until the new one has been checked."""
    from unabridged_export.source import newest_commit

    path = Path(source).expanduser()
    if is_bundle(path):
        raise ModelError(f"{source} is a bundle, and is not cached: export its checkpoint again.")
    entries = _entries(source, precision)
    for entry in entries:
        if (entry / CALIBRATION_FILE).exists():
            raise ModelError(
                f"The cached {source} is calibrated, and that would not fit a new export: move "
                f"{entry} elsewhere or delete it, and refresh again."
            )
    if not path.exists():
        log.info("The hub has %s at %s", source, newest_commit(source))
    _export(source, entries[0], precision, replaces=True)
    return Bundle.open(entries[0])


def _export(source: str, entry: Path, precision: Precision, replaces: bool) -> None:
    need_torch(f"export {source}, which is not a bundle")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_name(f".{entry.name}.first")):
            if replaces or not is_bundle(entry):  # another process may have got there first
                from unabridged_export.export import export  # torch takes seconds to import

                export(source, entry, precision=precision)
    except OSError as error:
        raise ModelError(
            f"Cannot write to the cache: {error}. Set UNABRIDGED_CACHE_DIR to another folder."
        ) from error


def _entries(source: str, precision: Precision) -> list[Path]:
    """One for each revision, the newest first. The oldest has no number."""
    identity: list[object] = ["0.1.0", 1, precision]  # fixed, or earlier entries would be lost
    if precision != "fp32":  # what is built and checked depends on the hardware
        identity.append([str(runtime) for runtime in available_runtimes()])
    path = Path(source).expanduser()
    if source and path.is_dir():
        path = path.resolve()
        nested = sorted(path.glob("[0-9]*_*/*")) if (path / "modules.json").exists() else []
        found = [file for file in [*sorted(path.iterdir()), *nested] if file.is_file()]
        files = {str(file.relative_to(path)): file.stat() for file in found}
        identity += [path, [(name, s.st_size, s.st_mtime_ns) for name, s in files.items()]]
    else:
        identity.append(source)
    name = re.sub(r"[^\w-]+", "-", path.name, flags=re.ASCII)[:64]
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    first = cache_root() / "bundles" / f"{name}-{digest}"
    return [*(first.with_suffix(f".{number}") for number in range(REVISION, 0, -1)), first]
