"""One row or object of a data file: the names that its fields go by, and their checks."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text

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
    ("statements",),
    ("statement", "hypothesis"),
    ("verdict",),
    ("evidence",),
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

    @property
    def id(self) -> str:
        given = self.fields.get("id")
        return ("" if given is None else str(given).strip()) or self.place

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        if value is None:
            raise self.error(f'there is no "{name}". Add it, or remove this record.')
        if not isinstance(value, str):
            raise self.error(f'"{name}" must be a string, and is {value!r:.40}.')
        try:
            check_text(value, name)
        except InputError as error:
            raise self.error(f"{error} Correct it, or remove this record.") from None
        return value

    def labels(self) -> tuple[str, ...]:
        given = self.fields.get("label", self.fields.get("labels"))
        values = given if isinstance(given, list) else [given]
        names = [self._label(value) for value in values]
        if len(set(names)) < len(names) and set(names) <= {"0", "1", "true", "false"}:
            raise self.error(
                f"{given!r:.40} has a flag for each label. List the names or numbers of those that "
                "apply."
            )
        return tuple(dict.fromkeys(names))

    def _label(self, value: Any) -> str:
        if isinstance(value, dict | list):
            raise self.error(f"a label must be a name or a number, and this is {value!r:.40}.")
        name = " ".join(unicodedata.normalize("NFC", str(value)).split())
        if value is None or name.lower() in ("", "nan", "#n/a"):  # as pandas and Excel write a gap
            raise self.error('there is no "label". Add it, or remove this record.')
        if name.lower() in ("true", "false"):
            return name.lower()
        # A column with gaps turns 1 into 1.0, and a spreadsheet's format into 1,00 or 1.00E+00.
        if re.fullmatch(r"-?(\d{1,12}[.,]00?|\d([.,]\d+)?E\+\d\d)", name):
            number = float(name.replace(",", "."))
            return str(int(number)) if number.is_integer() else name
        return name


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
