"""Records from JSON Lines, a JSON array, or SQuAD's nested JSON."""

import json
import re
from collections.abc import Iterator

from unabridged_client.errors import InputError
from unabridged_model.datasets.entries import Entry

# An array of records is read as the records in it, so that each has its own line number.
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1e]*")


def json_records(text: str, name: str) -> Iterator[Entry]:
    for record in _objects(re.sub(r"\r\n?", "\n", text), name):
        for each in record.children("data") if _is_wrapper(record, "data") else [record]:
            yield from each.children("paragraphs") if _is_wrapper(each, "paragraphs") else [each]


def _is_wrapper(record: Entry, field: str) -> bool:
    return field in record.fields and "text" not in record.fields


def _objects(text: str, name: str) -> Iterator[Entry]:
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {line}: this is not valid JSON: {error.msg.removesuffix(' at')} at "
                f"line {error.lineno}, column {error.colno}."
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {line}: this JSON cannot be read: {error}.") from None
        yield Entry.of(f"{name}, line {line}", value)
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise InputError(f"{name}, line {line}: the list is never closed. Is the file cut short?")
