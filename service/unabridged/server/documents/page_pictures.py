"""Pictures of a stored PDF's pages. None is kept, so none outlives its document."""

from asyncio import to_thread

from unabridged.config.settings import Settings
from unabridged.files.extraction import PagePicture, draw_page
from unabridged.server.documents.documents import Documents
from unabridged.server.sharing.turns import Turns
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import read_blocks
from unabridged.store.base import Store
from unabridged_client.errors import InputError, NotFoundError

_AT_ONCE = 2


class PagePictures:
    def __init__(self, store: Store, documents: Documents, settings: Settings) -> None:
        self._store = store
        self._documents = documents
        self._limits = settings.file_limits
        self._slots = Turns(lambda: _AT_ONCE)

    async def draw(self, id: str, number: int, start: int, end: int) -> PagePicture:
        """With as much of `text[start:end]` marked as is on that page."""
        document = await self._documents.use(id)
        document.check_has_text()
        if document.kind != "pdf" or not document.num_pages:
            raise InputError("Only a PDF has pictures of its pages.")
        if not 1 <= number <= document.num_pages:
            raise NotFoundError(f"The PDF's pages are numbered from 1 to {document.num_pages:,}.")
        if not start <= end <= document.num_chars:
            raise InputError(
                f"Give `start` and `end` in order, within the text's {document.num_chars:,} "
                "characters."
            )
        async with self._slots.taken():
            text = await self._documents.text(document)
            return await to_thread(self._draw, document, text, number, start, end)

    def _draw(
        self, document: DocumentRecord, text: str, number: int, start: int, end: int
    ) -> PagePicture:
        *before, own, _ = text.split("\f", number)
        origin = sum(map(len, before)) + len(before)
        data = b"".join(read_blocks(self._store, document, 0, document.size))
        span = max(start - origin, 0), max(end - origin, 0)
        return draw_page(data, self._limits, number, own, *span)
