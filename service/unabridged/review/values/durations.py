"""Lengths of time."""

from collections.abc import Iterator

from unabridged.review.values.mention import Mention
from unabridged.review.values.neighbours import alone
from unabridged.review.values.numbers import plain
from unabridged.review.values.quantities import quantities
from unabridged_client.schema.reviews import Duration


def durations(text: str) -> Iterator[Mention]:
    for each in quantities(text):
        if each.kind == "time" and each.unit not in ("minute", "decade"):
            found, unit = alone(text, each), each.unit
            count = None if found.number is None else plain(found.number)
            value = (
                None if count is None else Duration.model_validate({"count": count, "unit": unit})
            )
            yield Mention(found.start, found.end, value, found.doubt)
