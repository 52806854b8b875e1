"""The endpoint of /v1/perplexity."""

from collections.abc import Sequence

from unabridged.config.settings import Settings
from unabridged.engine.endpoints.base import Endpoint
from unabridged.engine.model import Model
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Place, Reply
from unabridged_client.schema.perplexity import (
    PassagePerplexity,
    PerplexityOptions,
    PerplexityReply,
)
from unabridged_model.reading.reading import AnyReading
from unabridged_model.tasks.perplexity import Perplexity


class PerplexityEndpoint(Endpoint[PerplexityOptions]):
    """Say how surprising a language model finds a text or a stored document, or each passage."""

    name, verb = "perplexity", "gives perplexities"
    default_model = "language", "HuggingFaceTB/SmolLM2-135M"

    def plan(
        self, options: PerplexityOptions, model: Model, settings: Settings
    ) -> list[Perplexity]:
        return [Perplexity(lists_passages=options.by == "passage", forgets=not options.memory)]

    def reply(
        self,
        options: PerplexityOptions,
        model: Model,
        readings: Sequence[AnyReading],
        common: Reply,
    ) -> PerplexityReply:
        [reading] = readings
        if not reading.state.whole.num_tokens:
            raise InputError("The text is a single token, and a perplexity needs two or more.")
        reply = PerplexityReply(**dict(common), perplexity=reading.state.whole.perplexity)
        if options.by == "passage":
            reply.passages = [
                PassagePerplexity(
                    **dict(Place.of(each, reading.has_pages)),
                    perplexity=each.surprise.perplexity,
                    preview=each.preview,
                )
                for each in reading.parts
            ]
        return reply
