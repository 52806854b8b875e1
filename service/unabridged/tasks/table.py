"""Every task. Routes, readings, events, the clients and the command line take theirs from here."""

from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Discriminator, Tag

from unabridged.tasks.classify import ClassifyEndpoint
from unabridged.tasks.embed import EmbedEndpoint
from unabridged.tasks.endpoint import Endpoint
from unabridged.tasks.qa import QAEndpoint
from unabridged.tasks.rerank import RerankEndpoint
from unabridged.tasks.schema import Options, Reply
from unabridged.tasks.tag import TagEndpoint

_ALL: list[Endpoint[Any]] = [
    ClassifyEndpoint(),
    QAEndpoint(),
    TagEndpoint(),
    EmbedEndpoint(),
    RerankEndpoint(),
]
ENDPOINTS = {endpoint.name: endpoint for endpoint in _ALL}

FIRST_TASKS = ("classify", "qa")
"""The first release's client refuses a list that holds any other, so others are listed apart."""


def is_first_kind(options: Options) -> bool:
    """Whether the first release's client can parse a reading of this request."""
    return options.task in FIRST_TASKS and not options.is_focused


def task_of(options: Any) -> str:
    """The first tasks need not be named: `questions` tells them apart."""
    if isinstance(options, dict):
        return str(options.get("task") or ("qa" if "questions" in options else "classify"))
    return getattr(options, "task", "classify")


if TYPE_CHECKING:
    AnyOptions = Options
    AnyReply = Reply
else:
    AnyOptions = Annotated[
        Union[*(Annotated[each.options_type, Tag(each.name)] for each in _ALL)],
        Discriminator(task_of),
    ]
    AnyReply = Union[*(each.reply_type for each in _ALL)]
