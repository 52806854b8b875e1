"""The endpoint of /v1/judge."""

from unabridged.config.settings import Settings
from unabridged.engine.endpoints.base import Endpoint, tokenise_all
from unabridged.engine.model import Model
from unabridged_client.schema.judge import JudgeOptions
from unabridged_model.bundle.manifest import Manifest
from unabridged_model.reading.task import AnyTask
from unabridged_model.tasks.asking import AskVerdicts
from unabridged_model.tasks.entailment import takes_hypotheses
from unabridged_model.tasks.judge import Judge


class JudgeEndpoint(Endpoint[JudgeOptions]):
    """Say whether a text or a stored document bears out each statement, and quote the evidence."""

    name, verb = "judge", "judges statements"
    default_model = "judge", "cross-encoder/nli-deberta-v3-small"

    def accepts(self, manifest: Manifest) -> bool:
        return takes_hypotheses(manifest)

    def plan(self, options: JudgeOptions, model: Model, settings: Settings) -> list[AnyTask]:
        asked = tokenise_all(options.statements, "statement", "statement", model, settings)
        if model.manifest.frames:
            return [AskVerdicts.of(model.bundle, options.statements)]
        return [Judge(tokens) for tokens in asked]
