"""Every task's options and reply."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Union

from pydantic import Discriminator, Tag

from unabridged_client.schema.classify import ClassifyOptions, ClassifyReply, ClassifyRequest
from unabridged_client.schema.common import Options, Reply, Request
from unabridged_client.schema.embed import EmbedOptions, EmbedReply, EmbedRequest
from unabridged_client.schema.judge import JudgeOptions, JudgeReply, JudgeRequest
from unabridged_client.schema.perplexity import (
    PerplexityOptions,
    PerplexityReply,
    PerplexityRequest,
)
from unabridged_client.schema.qa import QAOptions, QAReply, QARequest
from unabridged_client.schema.rerank import RerankOptions, RerankReply, RerankRequest
from unabridged_client.schema.tag import TagOptions, TagReply, TagRequest


class Schemas(NamedTuple):
    options: type[Options]
    request: type[Request]
    reply: type[Reply]


TASKS = {
    "classify": Schemas(ClassifyOptions, ClassifyRequest, ClassifyReply),
    "qa": Schemas(QAOptions, QARequest, QAReply),
    "tag": Schemas(TagOptions, TagRequest, TagReply),
    "embed": Schemas(EmbedOptions, EmbedRequest, EmbedReply),
    "rerank": Schemas(RerankOptions, RerankRequest, RerankReply),
    "judge": Schemas(JudgeOptions, JudgeRequest, JudgeReply),
    "perplexity": Schemas(PerplexityOptions, PerplexityRequest, PerplexityReply),
}


class LaterOptions(Options, extra="allow"):
    """A request with a task or an option that only a later version knows. Each is an attribute."""


class LaterReply(Reply, extra="allow"):
    """The reply of a task that only a later version knows. Each field is an attribute."""


def task_of(options: Any) -> str:
    """Two tasks need not be named: `questions` tells them apart."""
    if isinstance(options, dict):
        return str(options.get("task") or ("qa" if "questions" in options else "classify"))
    return getattr(options, "task", "classify")


if TYPE_CHECKING:
    AnyOptions = Options
    AnyReply = Reply
else:
    AnyOptions = Annotated[
        Union[*(Annotated[each.options, Tag(name)] for name, each in TASKS.items())],
        Discriminator(task_of),
    ]
    AnyReply = Union[*(each.reply for each in TASKS.values())]
