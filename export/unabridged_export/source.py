"""A checkpoint's files: a folder, or a download from the Hugging Face hub."""

import json
import logging
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from unabridged_model.errors import ModelError
from unabridged_model.teaching.taught import is_taught

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = (["model*.safetensors"], ["pytorch_model*.bin"])  # the first kind that exists
_LIBRARY = re.compile(r"^sentence_transformers\..*\.")


@dataclass(frozen=True)
class ModuleEntry:
    """One of the modules that a sentence-transformers checkpoint lists in its `modules.json`."""

    kind: str  # the name of its class; in full, unless it is that library's
    folder: Path


@dataclass(frozen=True)
class CheckpointFiles:
    name: str
    root: Path
    revision: str | None = None

    @property
    def folder(self) -> Path:
        """Where the encoder is. Early sentence-transformers put it in a sub-folder."""
        return self.modules[0].folder if self.modules else self.root

    @cached_property
    def modules(self) -> list[ModuleEntry]:
        file = self.root / "modules.json"
        if not file.exists():
            return []
        try:
            listed = [(each["type"], Path(each["path"])) for each in json.loads(file.read_bytes())]
            if any(path.is_absolute() or ".." in path.parts for _, path in listed):
                raise ValueError("a path leads out of the checkpoint")
            return [ModuleEntry(_LIBRARY.sub("", kind), self.root / path) for kind, path in listed]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"Cannot use the modules.json of {self.name}: {error!r}") from error


def fetch(name: str) -> CheckpointFiles:
    path = Path(name).expanduser()
    if is_taught(name):
        raise ModelError(
            f"{name} was written by `teach`, and is no checkpoint. It needs no export: give it as "
            "it is to `serve`, `classify`, `tag`, `review` or `evaluate`."
        )
    if path.is_dir():
        return CheckpointFiles(str(path.resolve()), path)
    if path.exists():
        raise ModelError(f"{name} is a file. Give the folder that holds the checkpoint.")
    return _download(name)


def _download(name: str) -> CheckpointFiles:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(name)
    except HFValidationError:
        raise ModelError(
            f"There is no folder {name!r}, and that is not a Hugging Face id like owner/model."
        ) from None
    log.info("Fetching %s from the Hugging Face hub", name)
    root = _download_folder(name)
    source = CheckpointFiles(name, root, revision=root.name)
    for module in source.modules:
        if module.folder != root:
            _download_folder(name, f"{module.folder.relative_to(root).as_posix()}/")
    return source


def _download_folder(name: str, prefix: str = "") -> Path:
    """One folder of a model, without its sub-folders. It gives the model's own folder."""
    from huggingface_hub import snapshot_download

    for weights in _WEIGHTS:
        # A module may have no files, and the hub warns of a download that matches none.
        wanted = ["modules.json", *(prefix + pattern for pattern in _SMALL_FILES + weights)]
        try:
            root = Path(
                snapshot_download(name, allow_patterns=wanted, ignore_patterns=f"{prefix}*/*")
            )
        except Exception as error:  # the hub's, its HTTP client's or the file system's
            raise ModelError(
                f"There is no folder {name!r}, and the Hugging Face hub did not give a model of "
                f"that name: {str(error).strip().splitlines()[0]} Check the name and the network; "
                "a private model needs HF_TOKEN."
            ) from error
        if any(root.glob(prefix + weights[0])):
            break
    return root
