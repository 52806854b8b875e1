"""Every task's endpoint."""

from typing import Any

from unabridged.engine.endpoints.base import Endpoint
from unabridged.engine.endpoints.classify import ClassifyEndpoint
from unabridged.engine.endpoints.embed import EmbedEndpoint
from unabridged.engine.endpoints.judge import JudgeEndpoint
from unabridged.engine.endpoints.perplexity import PerplexityEndpoint
from unabridged.engine.endpoints.qa import QAEndpoint
from unabridged.engine.endpoints.rerank import RerankEndpoint
from unabridged.engine.endpoints.tag import TagEndpoint

ENDPOINTS: dict[str, Endpoint[Any]] = {
    each.name: each
    for each in (
        ClassifyEndpoint(),
        QAEndpoint(),
        TagEndpoint(),
        EmbedEndpoint(),
        RerankEndpoint(),
        JudgeEndpoint(),
        PerplexityEndpoint(),
    )
}
