"""A method for each task, which both clients and the reader have."""

import functools
import inspect
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, cast

from unabridged_client.schema.classify import ClassifyOptions, ClassifyReply
from unabridged_client.schema.common import validated
from unabridged_client.schema.embed import EmbedOptions, EmbedReply
from unabridged_client.schema.judge import JudgeOptions, JudgeReply
from unabridged_client.schema.perplexity import PerplexityOptions, PerplexityReply
from unabridged_client.schema.qa import QAOptions, QAReply
from unabridged_client.schema.tag import TagOptions, TagReply
from unabridged_client.sources import Source, checked

Stage = Literal["uploading", "extracting", "reading"]
OnProgress = Callable[[Stage, float], object]
"""Called with a stage, and the share of it that is done."""

P = ParamSpec("P")
T = TypeVar("T")


class Methods:
    read: Any  # a subclass's method, from a source, options, a charset and `on_progress`

    def classify(
        self,
        /,
        source: Source,
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> ClassifyReply:
        """Label a text, a file or a stored document. `options` are those of /v1/classify."""
        request = validated(ClassifyOptions, options)
        return cast("ClassifyReply", self.read(checked(source), request, charset, on_progress))

    def ask(
        self,
        /,
        source: Source,
        questions: str | Sequence[str],
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> QAReply:
        """Answer one question or several about it. `options` are those of /v1/qa."""
        questions = [questions] if isinstance(questions, str) else questions
        request = validated(QAOptions, options | {"questions": questions})
        return cast("QAReply", self.read(checked(source), request, charset, on_progress))

    def judge(
        self,
        /,
        source: Source,
        statements: str | Sequence[str],
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> JudgeReply:
        """Say whether it bears out one statement or several. `options` are those of /v1/judge."""
        statements = [statements] if isinstance(statements, str) else statements
        request = validated(JudgeOptions, options | {"statements": statements})
        return cast("JudgeReply", self.read(checked(source), request, charset, on_progress))

    def tag(
        self,
        /,
        source: Source,
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> TagReply:
        """Find its named entities, or other labelled spans. `options` are those of /v1/tag."""
        request = validated(TagOptions, options)
        return cast("TagReply", self.read(checked(source), request, charset, on_progress))

    def embed(
        self,
        /,
        source: Source,
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> EmbedReply:
        """Give its vector, or one for each passage. `options` are those of /v1/embed."""
        request = validated(EmbedOptions, options)
        return cast("EmbedReply", self.read(checked(source), request, charset, on_progress))

    def perplexity(
        self,
        /,
        source: Source,
        *,
        charset: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> PerplexityReply:
        """Say how surprising a language model finds it. `options` are those of /v1/perplexity."""
        request = validated(PerplexityOptions, options)
        return cast("PerplexityReply", self.read(checked(source), request, charset, on_progress))


async def tell(on_progress: OnProgress | None, stage: Stage, share: float) -> None:
    if on_progress and inspect.isawaitable(told := on_progress(stage, share)):
        await told


def _awaited(
    method: Callable[Concatenate[Methods, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await cast("Coroutine[Any, Any, T]", method(self, *args, **kwargs))

    return call


class AsyncMethods:
    """The same, for a class whose `read` is a coroutine."""

    classify = _awaited(Methods.classify)
    ask = _awaited(Methods.ask)
    judge = _awaited(Methods.judge)
    tag = _awaited(Methods.tag)
    embed = _awaited(Methods.embed)
    perplexity = _awaited(Methods.perplexity)
