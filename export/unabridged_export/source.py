"""A checkpoint's files: a folder, or a download from the Hugging Face hub."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from unabridged_client.errors import ModelError
from unabridged_model.teaching.taught import is_taught

log = logging.getLogger(__name__)

ADAPTER_FILE = "adapter_config.json"
SMALL_FILES = ["*.json", "*.txt", "*.model"]
WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]
_KINDS = tuple([each] for each in [*WEIGHTS, "adapter_model.*"])  # the first that exists is fetched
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
    revision: str | None = None  # the hub's commit
    merged_into: str | None = None  # if it was an adapter, its base's `pinned_name`

    @property
    def pinned_name(self) -> str:
        return f"{self.name.partition('@')[0]}@{self.revision}" if self.revision else self.name

    @property
    def has_adapter(self) -> bool:
        return (self.folder / ADAPTER_FILE).is_file()

    @property
    def folder(self) -> Path:
        """Where the encoder is. Early sentence-transformers put it in a sub-folder."""
        return self.modules[0].folder if self.modules else self.root

    @property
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


Check = Callable[[CheckpointFiles], object]


def fetch(name: str, check: Check = lambda files: None) -> CheckpointFiles:
    """`check` can refuse a download once its small files are there, before its weights are."""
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
    return _download(name, check)


def newest_commit(name: str) -> str | None:
    """A download falls back on an earlier one where the hub cannot be reached. This does not."""
    from huggingface_hub import model_info

    model, revision = _hub_id(name)
    with _asking_for(name):
        return model_info(model, revision=revision).sha


def _hub_id(name: str) -> tuple[str, str | None]:
    """The model and revision of `owner/model@revision`: a branch, a tag or a commit."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    model, _, revision = name.partition("@")
    try:
        validate_repo_id(model)
    except HFValidationError:
        raise ModelError(
            f"There is no folder {name!r}, and that is not a Hugging Face id like owner/model "
            "or owner/model@revision."
        ) from None
    return model, revision or None


def _download(name: str, check: Check) -> CheckpointFiles:
    """All of it comes from one commit, though a branch may move meanwhile."""
    model, revision = _hub_id(name)
    log.info("Fetching %s from the Hugging Face hub", name)
    with _asking_for(name):
        commit = _commit_of(model, revision)
    root = _download_folder(name, commit, kinds=([],))
    source = CheckpointFiles(name, root, revision=commit)
    if source.folder == root and (root / "config.json").is_file():
        check(source)
    _download_folder(name, commit)
    for module in source.modules:
        if module.folder != root:
            _download_folder(name, commit, f"{module.folder.relative_to(root).as_posix()}/")
    return source


def _commit_of(model: str, revision: str | None) -> str:
    """The one that its files come from. A mirror's API may name a commit that the mirror lacks."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    errors = []
    for file in ("config.json", ADAPTER_FILE, "modules.json"):  # every checkpoint has one of these
        try:
            return Path(hf_hub_download(model, file, revision=revision)).parent.name
        except EntryNotFoundError as error:
            errors.append(error)
    raise errors[0].__cause__ or errors[0]


def _download_folder(
    name: str, commit: str, prefix: str = "", kinds: Sequence[list[str]] = _KINDS
) -> Path:
    """One folder of a model, without its sub-folders. It gives the model's own folder."""
    from huggingface_hub import snapshot_download

    for weights in kinds:
        # A module may have no files, and the hub warns of a download that matches none.
        wanted = ["modules.json", *(prefix + pattern for pattern in SMALL_FILES + weights)]
        with _asking_for(name):
            root = Path(
                snapshot_download(
                    _hub_id(name)[0],
                    revision=commit,
                    allow_patterns=wanted,
                    ignore_patterns=f"{prefix}*/*",
                )
            )
        if weights and any(root.glob(prefix + weights[0])):
            break
    return root


@contextmanager
def _asking_for(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's, its HTTP client's or the file system's
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"There is no folder {name!r}, and the Hugging Face hub did not give a model of that "
            f"name: {cause} Check the name{', its revision' * ('@' in name)} and the network; a "
            "private model needs HF_TOKEN."
        ) from error
