"""What a rule reads."""

from dataclasses import dataclass

from unabridged_client.schema.reviews import Value


@dataclass(frozen=True)
class Reading:
    value: Value | None
    way: str = ""  # how it was read. Each way has its own fitted chance of a right value.
    note: str | None = None
    span: tuple[int, int] | None = None  # its words in the document, if no clause was given
