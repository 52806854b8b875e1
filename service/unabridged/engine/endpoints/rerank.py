"""The endpoint of /v1/rerank."""

from collections.abc import Sequence

from unabridged.config.settings import Settings
from unabridged.engine.endpoints.base import Endpoint, prompt_of
from unabridged.engine.model import Model
from unabridged_client.errors import InputError
from unabridged_client.schema.common import (
    Place,
    Reply,
    Usage,
)
from unabridged_client.schema.rerank import Relevance, RerankOptions, RerankReply, RerankRequest
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.bundle.scores import sigmoid
from unabridged_model.reading.reading import AnyReading
from unabridged_model.reading.task import AnyTask, tokenise_question
from unabridged_model.tasks.asking import AskRelevance
from unabridged_model.tasks.rerank import Rerank

# JSON has no infinity, and no model's logit is as low as this.
_BLANK = Relevance(start=0, end=0, page=None, index=0, relevance_score=0, logit=-10_000)


class RerankEndpoint(Endpoint[RerankOptions]):
    """Score each of `documents` by the window of it that answers `query` best."""

    name, verb = "rerank", "reranks"
    default_model = "reranker", "cross-encoder/ms-marco-MiniLM-L6-v2"

    def accepts(self, manifest: Manifest) -> bool:
        has_one_output = manifest.task == "classify" and len(manifest.labels) == 1
        return (has_one_output and bool(manifest.pair_template)) or "rerank" in manifest.frames

    def suited(self, options: RerankOptions, models: list[Model]) -> list[Model]:
        """Any chat model can be put in a reranker's layout, but few were trained in it."""
        own = [x for x in models if not x.manifest.frames or "rerank" in x.manifest.source.lower()]
        if not (own or options.model):
            raise InputError(
                f"No model here is known to be a reranker. Serve one, as in --model "
                f"{'='.join(self.default_model)}, or name {models[0].name!r} to try it."
            )
        return super().suited(options, own or models)

    def plan(self, options: RerankOptions, model: Model, settings: Settings) -> list[AnyTask]:
        text = prompt_of(model.manifest, options.prompt_name)[1] + options.query.strip()
        query = tokenise_question(model.bundle, text, "query", settings.max_question_tokens)
        if model.manifest.frames:
            return [AskRelevance.of(model.bundle, text)]
        return [Rerank(query)]

    def reply(
        self, options: RerankOptions, model: Model, readings: Sequence[AnyReading], common: Reply
    ) -> RerankReply:
        [reading] = readings
        logit, place = reading.state.logit, Place.of(reading.state.best, reading.has_pages)
        score = float(sigmoid(logit))
        result = Relevance(**dict(place), index=0, relevance_score=score, logit=logit)
        return RerankReply(**dict(common), results=[result])

    def combine(self, options: RerankOptions, replies: Sequence[Reply]) -> RerankReply:
        results = [
            (x.results[0] if isinstance(x, RerankReply) else _BLANK).model_copy(update={"index": n})
            for n, x in enumerate(replies)
        ]
        usage = Usage.total([reply.usage for reply in replies])
        warnings = [f"Document {n}: {each}" for n, x in enumerate(replies) for each in x.warnings]
        if isinstance(options, RerankRequest):
            warnings += [
                f"`{name}` has no effect: every document is read whole."
                for name in ("max_chunks_per_doc", "max_tokens_per_doc")
                if getattr(options, name)
            ]
            if options.return_documents and options.documents:
                for result, given in zip(results, options.documents, strict=True):
                    result.document = {"text": given} if isinstance(given, str) else given
        best = sorted(results, key=lambda result: -result.logit)[: options.top_n]
        totals = {"results": best, "usage": usage, "warnings": warnings}
        return RerankReply.model_validate(dict(replies[0]) | totals)
