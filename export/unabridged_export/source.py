"""A checkpoint's files: a folder, or a download from the Hugging Face hub."""

import logging
from dataclasses import dataclass
from pathlib import Path

from unabridged_model.errors import ModelError

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_WEIGHTS = (["model*.safetensors"], ["pytorch_model*.bin"])  # the first kind that exists


@dataclass(frozen=True)
class CheckpointFiles:
    name: str
    folder: Path
    revision: str | None = None


def fetch(name: str) -> CheckpointFiles:
    path = Path(name).expanduser()
    if path.is_dir():
        return CheckpointFiles(str(path.resolve()), path)
    if path.exists():
        raise ModelError(f"{name} is a file. Give the folder that holds the checkpoint.")
    return _download(name)


def _download(name: str) -> CheckpointFiles:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(name)
    except HFValidationError:
        raise ModelError(
            f"There is no folder {name!r}, and that is not a Hugging Face id like owner/model."
        ) from None
    log.info("Fetching %s from the Hugging Face hub", name)
    for weights in _WEIGHTS:
        try:
            folder = Path(
                snapshot_download(
                    name, allow_patterns=_SMALL_FILES + weights, ignore_patterns="*/*"
                )
            )
        except Exception as error:  # the hub's, its HTTP client's or the file system's
            raise ModelError(
                f"There is no folder {name!r}, and the Hugging Face hub did not give a model of "
                f"that name: {str(error).strip().splitlines()[0]} Check the name and the network; "
                "a private model needs HF_TOKEN."
            ) from error
        if any(folder.glob(weights[0])):
            break
    return CheckpointFiles(name, folder, revision=folder.name)
