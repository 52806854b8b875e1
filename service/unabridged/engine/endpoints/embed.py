"""The endpoint of /v1/embed."""

from collections.abc import Sequence

from unabridged.config.settings import DEFAULT_MODELS, Settings
from unabridged.engine.endpoints.base import Endpoint, prompt_of
from unabridged.engine.model import Model
from unabridged_client.schema.common import Place, Reply
from unabridged_client.schema.embed import EmbedOptions, EmbedReply, PassageVector
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import tokenise_question
from unabridged_model.search.vectors import decode
from unabridged_model.tasks.embed import Embed


class EmbedEndpoint(Endpoint[EmbedOptions]):
    """Give a vector for all of a text or a stored document, or one for each of its passages."""

    name, verb = "embed", "gives vectors"
    default_model = "vectors", DEFAULT_MODELS["vectors"]

    def plan(self, options: EmbedOptions, model: Model, settings: Settings) -> list[Embed]:
        name, prompt = prompt_of(model.manifest, options.prompt_name)
        tokens = tokenise_question(model.bundle, prompt, "prompt") if prompt.strip() else ()
        return [Embed(tokens, "passage" if options.by == "passage" else None, prompt_name=name)]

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
