"""The methods that both clients and the reader have.

They are written once, as coroutines. Over I/O that blocks, a coroutine never suspends, so the
blocking classes run it to its end in one step, with no event loop.
"""

import functools
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar, cast

from pydantic import BaseModel, ValidationError

from unabridged.client.sources import Source
from unabridged.replies import ClassifyReply, QAReply
from unabridged.requests import ClassifyOptions, Options, QAOptions
from unabridged_model.errors import InputError

OnProgress = Callable[[Literal["uploading", "reading"], float], None]
"""Called with a stage, and the share of it that is done."""

P = ParamSpec("P")
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Inner_co = TypeVar("Inner_co", covariant=True)
Inner = TypeVar("Inner")

_FILE_NAME = re.compile(r"\S{1,255}\.(docx|eml|gz|html?|md|pdf|txt)", re.IGNORECASE)


class Methods(ABC):
    async def classify(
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
        _warn_of_name(source)
        return cast("ClassifyReply", await self.read(source, request, charset, on_progress))

    async def ask(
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
        _warn_of_name(source)
        return cast("QAReply", await self.read(source, request, charset, on_progress))

    @abstractmethod
    async def read(
        self, source: Source, options: Options, charset: str | None, on_progress: OnProgress | None
    ) -> ClassifyReply | QAReply:
        """Carry out a request of either kind."""


def validated(kind: type[M], fields: dict[str, Any]) -> M:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = (
            f"`{'.'.join(map(str, fault['loc'])) or 'options'}`: "
            f"{fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise InputError(" ".join(faults)) from None


def _warn_of_name(source: Source) -> None:
    if isinstance(source, str) and _FILE_NAME.fullmatch(source):
        warnings.warn(
            f"{source!r} is read as a text. To read the file, pass Path({source!r}).", stacklevel=3
        )


class Blocking(Generic[Inner_co]):
    """The blocking face of an object whose coroutines never suspend."""

    def __init__(self, inner: Inner_co) -> None:
        self._inner = inner


def blocking(
    method: Callable[Concatenate[Inner, P], Awaitable[T]],
) -> Callable[Concatenate[Blocking[Inner], P], T]:
    @functools.wraps(method)
    def call(self: Blocking[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return finish(method(self._inner, *args, **kwargs))

    return call


def finish(work: Awaitable[T]) -> T:
    try:
        next(work.__await__())
    except StopIteration as end:
        return cast("T", end.value)
    raise RuntimeError("A blocking call tried to suspend.")
