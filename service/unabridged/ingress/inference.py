"""Requests that wait for their reply: admitted or refused, then answered within the deadline."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator

from unabridged.config.settings import Settings
from unabridged.errors import DeadlineError, OverloadError
from unabridged.ingress.documents import Documents
from unabridged.ingress.readings import Readings
from unabridged.tasks.catalog import Catalog
from unabridged.tasks.plan import Plan, reply_to
from unabridged.tasks.schema import DocumentRead, Reply, Request


class Inference:
    def __init__(
        self, catalog: Catalog, documents: Documents, readings: Readings, settings: Settings
    ) -> None:
        self._catalog = catalog
        self._documents = documents
        self._readings = readings
        self._settings = settings
        self._limits = {
            name: own.max_queue * own.most_replicas
            for name, own in ((model.name, settings.of_model(model.name)) for model in catalog)
        }
        self.num_open: Counter[str] = Counter()  # requests, by model

    async def ask(self, request: Request, tenant: str) -> Reply:
        plan = self._catalog.plan(request)
        async with self._admitted(plan):
            if request.text is None:
                document = await self._documents.open(request.document_id or "", tenant)
                document = await self._documents.extracted(document)
                await self._documents.touch(document)
                about = DocumentRead(id=document.id, complete=document.is_complete)
                readings = await self._readings.read(plan, document)
                return reply_to(plan, readings, about, document.warnings)
            if self._readings.is_short(plan, request.text):
                return reply_to(plan, await self._readings.read_short(plan, request.text))
            async with self._documents.transient(request.text) as document:
                return reply_to(plan, await self._readings.read(plan, document))

    @contextlib.asynccontextmanager
    async def _admitted(self, plan: Plan) -> AsyncIterator[None]:
        """Hold a place in the model's queue, for no longer than the deadline."""
        name = plan.model.name
        if self.num_open[name] >= self._limits[name]:
            raise OverloadError(
                f"The model {name!r} has {self._limits[name]} requests in hand, which is its "
                "limit. Try again shortly, or store the document and start a reading."
            )
        self.num_open[name] += 1
        try:
            async with asyncio.timeout(self._settings.deadline):
                yield
        except TimeoutError:
            raise DeadlineError(
                f"The request did not finish within {self._settings.deadline:g} s. Store the "
                "document and start a reading, which has no deadline: "
                "POST /v1/documents/{id}/readings."
            ) from None
        finally:
            self.num_open[name] -= 1
