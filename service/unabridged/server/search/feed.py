"""The passages that an index lacks, a stretch at a time."""

from asyncio import to_thread
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from unabridged.engine.plan import Encoder
from unabridged.server.readings.readings import Readings
from unabridged.server.search.indexed import Extent, Indexed
from unabridged.server.state.records import DocumentRecord
from unabridged.server.state.text import StoredText
from unabridged.store.base import Store
from unabridged_model.text.passages import Passage, split
from unabridged_model.text.tokens import Mark

_AT_ONCE = 2048  # passages of one document that go to the index in one turn


@dataclass
class Feed:
    store: Store
    readings: Readings
    encoder: Encoder | None

    async def following(
        self,
        document: DocumentRecord,
        held: Indexed,
        last: Callable[[str], Extent],
        may_read: bool,
    ) -> tuple[Sequence[Passage], Indexed]:
        """Some of the passages that an index lacks, and what it will hold with those."""
        if document.status in ("uploading", "extracting") and not document.text_size:
            return (), held
        if document.status != "uploading":
            document.check_readable()
        if self.encoder:
            wanted = slice(held.num_passages, held.num_passages + _AT_ONCE)
            found, is_whole = await self.readings.parts(
                self.encoder.passages, document, wanted, may_read=may_read
            )
        else:
            stored, mark = StoredText(self.store, document, document.is_complete), Mark()
            if held.num_passages:
                mark = await to_thread(lambda: last(document.id).passage(stored).following)
            rest = split(stored.chunks(mark.byte), mark, is_complete=document.is_complete)
            found = await to_thread(list, islice(rest, _AT_ONCE))
            is_whole = document.is_complete and len(found) < _AT_ONCE
        # The last passage carries the mark of a whole document, so one is always held back.
        found = found if is_whole else found[:-1]
        return found, Indexed(held.num_passages + len(found), is_whole)
