"""The seam between the service and a task: how a request becomes readings, and they a reply."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from unabridged.config.settings import Settings
from unabridged.engine.model import Model
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Options, Reply
from unabridged_client.schema.tasks import TASKS
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask, tokenise_question

T = TypeVar("T", bound=Options)

_CHARS_PER_TOKEN = 40  # more than any real text has, so this refuses only padding


class Endpoint(ABC, Generic[T]):
    """A task as the service offers it. A subclass's docstring describes its route."""

    name: str  # of its route under /v1, and the `task` of its options
    verb: str  # what its models do, for messages
    default_model: tuple[str, str]  # the name and source that `Reader` takes when given none
    # For a task with `max_windows`: how many give the first reply of an event stream.
    first_windows: int | None = None

    def accepts(self, manifest: Manifest) -> bool:
        return manifest.task == self.name

    def suited(self, options: T, models: list[Model]) -> list[Model]:
        """Of the models that it accepts, those that a request may mean.

        A model that was trained for the task leaves no doubt beside a language model.
        """
        return [model for model in models if model.manifest.head != "language"] or models

    def check_lengths(self, options: T, settings: Settings) -> None:
        """No option is longer than a question may be, in characters."""
        limit = _CHARS_PER_TOKEN * settings.max_question_tokens
        for name in TASKS[self.name].options.model_fields:
            value = getattr(options, name)
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, str) and len(each) > limit:
                    raise InputError(
                        f"`{name}` has a text of {len(each):,} characters. The limit is "
                        f"{settings.max_question_tokens} tokens, in {limit:,} characters."
                    )

    @abstractmethod
    def plan(self, options: T, model: Model, settings: Settings) -> Sequence[AnyTask]:
        """Check a request, and give one task for each reading that it needs."""

    def reply(
        self, options: T, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> Reply:
        """The reply, which extends `common`. Readings in the background may be unfinished."""
        raise NotImplementedError  # for a task whose program never reads every window

    def combine(self, options: T, replies: Sequence[Any]) -> Reply:
        """One reply from those about each text, for a request that can have several."""
        raise NotImplementedError


def prompt_of(manifest: Manifest, asked: str | None) -> tuple[str, str]:
    """The name and the text of the prompt that was asked for, or of the default; or two blanks."""
    prompts, name = manifest.prompts, asked or manifest.default_prompt
    if name and name not in prompts:
        raise InputError(
            f"The model has no prompt {name[:80]!r}. It has {', '.join(prompts) or 'none'}."
        )
    return (name, prompts[name]) if name else ("", "")


def tokenise_all(
    texts: Sequence[str],
    noun: str,
    name: str,
    model: Model,
    settings: Settings,
    template: str = "{}",
) -> list[tuple[int, ...]]:
    """Questions or labels. The request calls each a `noun`, and in `template` it is a `name`."""
    if len(texts) > settings.max_questions:
        raise InputError(
            f"There are {len(texts)} {noun}s, and the limit is {settings.max_questions}. Send them "
            "in several requests."
        )
    tokens = []
    for number, text in enumerate(texts, 1):
        text = template.replace("{}", text.strip(), 1)
        try:
            tokens.append(tokenise_question(model.bundle, text, name, settings.max_question_tokens))
        except InputError as error:
            raise InputError(f"{noun.capitalize()} {number}: {error}") from error
    return tokens
