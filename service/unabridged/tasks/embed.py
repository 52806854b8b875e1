"""Vectors: one for a document of any length, or one for each of its passages."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.tasks.endpoint import Endpoint
from unabridged.tasks.model import Model
from unabridged.tasks.schema import Options, Place, Reply, Request
from unabridged_model.errors import InputError
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import tokenise_question
from unabridged_model.search.vectors import decode
from unabridged_model.tasks.embed import Embed


class EmbedOptions(Options):
    task: Literal["embed"] = "embed"
    by: Literal["document", "passage"] = Field(
        default="document", description="`passage` gives a vector for about each 500 characters."
    )
    prompt_name: str | None = Field(
        default=None, description="One of the model's prompts, such as `query`."
    )

    @classmethod
    def for_search(cls, model: Model, by: Literal["document", "passage"]) -> "EmbedOptions":
        """For passages, or else for a query, with the prompt that the model has for those."""
        usual = ("document", "passage", "corpus") if by == "passage" else ("query",)
        name = next((name for name in usual if model.bundle.manifest.prompts.get(name)), None)
        return cls(model=model.name, by=by, prompt_name=name)


class EmbedRequest(EmbedOptions, Request):
    pass


class PassageVector(Place):
    vector: list[float]


class EmbedReply(Reply):
    vector: list[float] | None
    passages: list[PassageVector] | None = Field(
        default=None, description="While a reading runs in the background, only the latest."
    )


class EmbedEndpoint(Endpoint[EmbedOptions]):
    """Give a vector for all of a text or a stored document, or one for each of its passages."""

    name, verb = "embed", "gives vectors"
    default_model = "vectors", DEFAULT_MODELS["vectors"]
    options_type, request_type, reply_type = EmbedOptions, EmbedRequest, EmbedReply

    def plan(self, options: EmbedOptions, model: Model, settings: Settings) -> list[Embed]:
        prompts = model.bundle.manifest.prompts
        name = options.prompt_name or model.bundle.manifest.default_prompt
        if name and name not in prompts:
            raise InputError(
                f"The model has no prompt {name[:80]!r}. It has {', '.join(prompts) or 'none'}."
            )
        prompt = prompts[name] if name else ""
        tokens = tokenise_question(model.bundle, prompt, "prompt") if prompt.strip() else ()
        return [
            Embed(tokens, "passage" if options.by == "passage" else None, prompt_name=name or "")
        ]

    def reply(
        self, options: EmbedOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> EmbedReply:
        [reading] = readings
        if options.by == "document":
            vector = reading.state.vector(model.bundle.manifest)
            return EmbedReply(**dict(common), vector=vector.tolist())
        passages = [
            PassageVector(**dict(Place.of(x, reading.has_pages)), vector=decode(x.vector).tolist())
            for x in reading.parts
        ]
        return EmbedReply(**dict(common), vector=None, passages=passages)
