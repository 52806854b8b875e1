"""A path on any of pyarrow's file systems, whose clients ask no cloud metadata address."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Self, cast
from urllib.parse import parse_qs, urlsplit

from unabridged_client.errors import InputError

_URI = re.compile(r"[a-z][a-z0-9+]+://")
_GOOGLE_VARIABLES = "GOOGLE_APPLICATION_CREDENTIALS", "GCE_METADATA_ROOT"
_GOOGLE_LOGIN = "~/.config/gcloud/application_default_credentials.json"


def is_uri(name: str) -> bool:
    return bool(_URI.match(name))


@dataclass(frozen=True)
class Location:
    name: str  # for people and for results, so without the keys that a URI may hold
    system: Any = field(compare=False)
    path: str

    @classmethod
    def of(cls, given: str) -> Self:
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        from pyarrow import ArrowException, fs

        if not is_uri(given):
            return cls(given, fs.LocalFileSystem(), Path(given).absolute().as_posix())
        scheme = given.partition(":")[0]
        try:
            _check_credentials(given)
            system, path = fs.FileSystem.from_uri(given)
        except (ArrowException, OSError, ValueError, ImportError) as error:
            cause = re.sub(rf"{re.escape(scheme)}://[^\s']*", f"{scheme}://…", str(error))
            raise InputError(f"Cannot use the {scheme}:// address: {cause}") from None
        return cls(f"{scheme}://{path.rstrip('/')}", system, path.rstrip("/"))

    @property
    def base(self) -> str:
        return self.path.rpartition("/")[2]

    def child(self, base: str) -> Self:
        return type(self)(f"{self.name}/{base}", self.system, f"{self.path}/{base}")

    def sibling(self, base: str) -> Self:
        name, path = (x.removesuffix(self.base) + base for x in (self.name, self.path))
        return type(self)(name, self.system, path)

    def info(self) -> Any:
        with self.reading():
            return self.system.get_file_info(self.path)

    def is_folder(self) -> bool:
        return bool(self.info().type.name == "Directory")

    def files(self) -> list[tuple[Self, Any]]:
        """All under this folder, in order, each with its `info`."""
        from pyarrow.fs import FileSelector

        with self.reading():
            selector = FileSelector(self.path, allow_not_found=True, recursive=True)
            found = [each for each in self.system.get_file_info(selector) if each.is_file]
        found.sort(key=lambda each: each.path.split("/"))
        return [(self.child(each.path[len(self.path) + 1 :]), each) for each in found]

    def open(self) -> BinaryIO:
        with self.reading():
            return cast(
                "BinaryIO", io.BufferedReader(self.system.open_input_file(self.path), 2**20)
            )

    def create(self) -> BinaryIO:
        return cast("BinaryIO", self.system.open_output_stream(self.path, compression=None))

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {cause_of(error)}.") from None


def cause_of(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error).rstrip(".")


def _check_credentials(uri: str) -> None:
    """Without any, these two clients ask a metadata address, and they have no switch for that."""
    parts = urlsplit(uri)
    if parts.scheme in ("gs", "gcs") and not (
        parts.username == "anonymous"
        or any(map(os.environ.get, _GOOGLE_VARIABLES))
        or Path(_GOOGLE_LOGIN).expanduser().exists()
    ):
        raise InputError(
            "A gs:// address needs GOOGLE_APPLICATION_CREDENTIALS, or gs://anonymous@BUCKET. To "
            "use this machine's own account, set GCE_METADATA_ROOT to metadata.google.internal."
        )
    is_azure = parts.scheme in ("abfs", "abfss")
    if is_azure and not {"sig", "credential_kind"} & {*parse_qs(parts.query)}:
        raise InputError("An Azure address needs a SAS token, or one such as ?credential_kind=cli.")
