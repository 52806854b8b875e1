"""A record's plain fields, checked."""

import re
import unicodedata
from typing import Any

from unabridged_client.errors import InputError
from unabridged_client.text.checks import check_text
from unabridged_model.datasets.entries import Entry


def identifier(record: Entry) -> str:
    given = record.fields.get("id")
    return ("" if given is None else str(given).strip()) or record.place


def text_of(record: Entry, name: str) -> str:
    value = record.fields.get(name)
    if value is None:
        raise record.error(f'there is no "{name}". Add it, or remove this record.')
    if not isinstance(value, str):
        raise record.error(f'"{name}" must be a string, and is {value!r:.40}.')
    try:
        check_text(value, name)
    except InputError as error:
        raise record.error(f"{error} Correct it, or remove this record.") from None
    return value


def labels_of(record: Entry) -> tuple[str, ...]:
    given = record.fields.get("label", record.fields.get("labels"))
    values = given if isinstance(given, list) else [given]
    names = [_label(record, value) for value in values]
    if len(set(names)) < len(names) and set(names) <= {"0", "1", "true", "false"}:
        raise record.error(
            f"{given!r:.40} has a flag for each label. List the names or numbers of those that "
            "apply."
        )
    return tuple(dict.fromkeys(names))


def _label(record: Entry, value: Any) -> str:
    if isinstance(value, dict | list):
        raise record.error(f"a label must be a name or a number, and this is {value!r:.40}.")
    name = " ".join(unicodedata.normalize("NFC", str(value)).split())
    if value is None or name.lower() in ("", "nan", "#n/a"):  # as pandas and Excel write a gap
        raise record.error('there is no "label". Add it, or remove this record.')
    if name.lower() in ("true", "false"):
        return name.lower()
    # A column with gaps turns 1 into 1.0, and a spreadsheet's format into 1,00 or 1.00E+00.
    if re.fullmatch(r"-?(\d{1,12}[.,]00?|\d([.,]\d+)?E\+\d\d)", name):
        number = float(name.replace(",", "."))
        return str(int(number)) if number.is_integer() else name
    return name
