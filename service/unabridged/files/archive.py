"""The zip files that Office, OpenDocument and EPUB keep their parts in."""

import io
import posixpath
import zipfile
from typing import IO
from xml.etree.ElementTree import Element, fromstring

from unabridged.files.budget import Budget
from unabridged_client.errors import InputError

ENCRYPTED = "The file is encrypted. Save a copy without its password."


class Archive:
    """All the parts that are read count towards one limit."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._budget = budget
        self.names = dict.fromkeys(self._zip.namelist()).keys()

    def open(self, name: str) -> IO[bytes]:
        entry = self._zip.getinfo(name)
        if entry.flag_bits & 1:
            raise InputError(ENCRYPTED)
        self._budget.spend(entry.file_size)  # zipfile stops there, even if the entry holds more
        return self._zip.open(entry)

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read(self._zip.getinfo(name).file_size)

    def part(self, name: str) -> Element:
        return fromstring(self.read(name))

    def links(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that an Office part refers to, by the link's id."""
        folder, base = posixpath.split(name)
        index = posixpath.join(folder, "_rels", f"{base}.rels")
        return {
            link.get("Id", ""): (
                posixpath.basename(link.get("Type", "")),
                posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
            )
            for link in (self.part(index) if index in self.names else ())
        }


def local_name(element: Element) -> str:
    """Without the namespace, in which transitional and strict files differ."""
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str | None:
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return value
    return None


def setting(parent: Element | None, name: str) -> str | None:
    """The value of a child such as <w:start w:val="3"/>."""
    return None if parent is None else attribute(parent.find(f"{{*}}{name}"))


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")
