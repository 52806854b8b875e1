"""One row or object of a data file, and the names that its fields go by."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from unabridged_client.errors import InputError

# Our name first, then others in order of preference.
_ALIASES = (
    ("id", "document_id", "doc_id"),
    ("text", "context", "document", "content", "body", "passage", "review", "sentence"),
    ("label", "class", "category", "sentiment", "target"),
    ("labels", "classes", "categories", "tags"),
    ("question",),
    ("questions", "qas"),
    ("answers", "answer", "answer_text"),
    ("start", "answer_start"),
    ("end",),
    ("spans", "entities"),
    ("unchecked",),
    ("is_impossible",),
    ("data",),
    ("paragraphs",),
)


@dataclass(frozen=True)
class Entry:
    place: str
    fields: Mapping[str, Any]  # under our names

    @classmethod
    def of(cls, place: str, value: Any) -> "Entry":
        """From a JSON value, which must be an object."""
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected an object in braces, and found {value!r:.40}.")
        values = list(value.values())
        return cls(place, {name: values[n] for name, n in find_fields(value, place).items()})

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def children(self, name: str) -> list["Entry"]:
        """The objects in a field that holds a list of them."""
        values = self.fields.get(name)
        if not isinstance(values, list):
            raise self.error(f'"{name}" must be a list of objects.')
        return [Entry.of(f"{self.place}, {name}[{n}]", each) for n, each in enumerate(values)]


def find_fields(names: Iterable[str], place: str) -> dict[str, int]:
    """Which of these names is each field that we know, whatever its case and spacing."""
    plain = [_plain(name) for name in names]
    found = {}
    has_own_labels = "label" in plain or "labels" in plain
    for ours, *others in _ALIASES:
        is_named = ours in plain or (has_own_labels and ours in ("label", "labels"))
        given = [name for name in ([ours] if is_named else others) if name in plain]
        if given[1:] and ours in ("text", "label", "labels"):
            raise InputError(
                f'{place}: either "{given[0]}" or "{given[1]}" could be the {ours}. Name the '
                f'right one "{ours}".'
            )
        if given:
            if plain.count(given[0]) > 1:
                raise InputError(
                    f'{place}: there is more than one "{given[0]}". Rename the others.'
                )
            found[ours] = plain.index(given[0])
    return found


def _plain(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "_".join(re.findall(r"[^\W_]+", words.casefold()))
