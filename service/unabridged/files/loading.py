"""A text, or a file on this machine, to what it holds."""

import io

from pydantic import ByteSize

from unabridged.files.content import Content
from unabridged.files.extraction import Tell, read_file
from unabridged.files.limits import Limits
from unabridged_client.errors import InputError
from unabridged_client.sources import File, opened
from unabridged_client.text.checks import check_text


def load(
    source: str | File, charset: str | None, limits: Limits, tell: Tell | None = None
) -> tuple[Content, int]:
    """What a text or a file holds, and its size in bytes."""
    if isinstance(source, str):
        check_text(source)
        return Content(source, "text", "utf-8"), len(source.encode())
    with opened(source) as file:
        check_size(size := file.seek(0, io.SEEK_END), limits)
        file.seek(0)
        content = read_file(file.read(), charset, limits, tell)
    check_text(content.text, "document")
    return content, size


def check_size(size: int, limits: Limits) -> None:
    if size > limits.size:
        limit = ByteSize(limits.size).human_readable(separator=" ")
        raise InputError(f"The document is larger than the limit of {limit}. Split it.")
