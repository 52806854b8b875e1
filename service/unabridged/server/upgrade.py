"""Brings up to date what version 0.1 left in the store."""

import asyncio
import contextlib
import itertools
import logging

from unabridged.config.settings import Settings
from unabridged.server.documents.documents import Documents
from unabridged.server.places import KEPT
from unabridged.server.reviews.reviews import Reviews
from unabridged.server.search.collections import Collections
from unabridged.server.sharing.tenant import current_tenant
from unabridged_client.errors import DamagedError, NoDocumentError, cause_of

logger = logging.getLogger(__name__)


async def upgrade_store(
    reviews: Reviews, collections: Collections, documents: Documents, settings: Settings
) -> None:
    """During an update that version goes on for a while, so this looks again, ever more rarely."""
    for number in itertools.count():
        for tenant in collections.tenants:
            current_tenant.set(tenant)
            try:
                await asyncio.to_thread(reviews.upgrade)
                for id, entry in (await collections.entries()).items():
                    if entry.collection and not entry.is_final:
                        with contextlib.suppress(NoDocumentError, DamagedError):
                            await _let_expire(documents, id, entry.place, settings.document_ttl)
            except Exception as error:
                logger.warning("The store's upgrade is waiting. %s", cause_of(error))
        await asyncio.sleep(10 * 2**number)


async def _let_expire(documents: Documents, id: str, place: str | None, ttl: int) -> None:
    """An upload into a collection was kept for good from its first byte."""
    if (document := await documents.get(id)).status == "uploading" and document.ttl == KEPT:
        await documents.change(document, ttl=ttl, kept_ttl=KEPT, place=place, placing="new")
