"""Correcting a cell, and undoing that. It reaches the document, and so every table of it."""

import contextlib
from asyncio import to_thread
from dataclasses import dataclass

from unabridged.review.checked import carried, corrected, shown
from unabridged.server.documents.corrections import change_corrections
from unabridged.server.documents.documents import Documents
from unabridged.server.reviews.stored import RowRecord, StoredReview
from unabridged.server.search.collections import Collections
from unabridged.store.base import Store
from unabridged_client.errors import DamagedError, InputError, NoDocumentError
from unabridged_client.schema.reviews import Cell, CellName, Correction


@dataclass(frozen=True)
class Cells:
    store: Store
    documents: Documents
    collections: Collections

    async def correct(self, review: StoredReview, said: CellName) -> Cell:
        """With only a cell's name, take its correction back. Returns what the table now shows."""
        id, name, order = said.document_id, said.field, await to_thread(review.order)
        if not order or name not in order.fields or id not in order.names:
            raise InputError("The review has no such `field` or `document_id`.")
        field, record, correction = order.fields[name], await to_thread(_row, review, said), None
        if isinstance(said, Correction):
            cell = shown(field, record.row.cells[name], record.corrections.get(name))
            correction = await to_thread(corrected, field, cell, said, await self._text(id))
        with contextlib.suppress(NoDocumentError):
            await to_thread(
                change_corrections, self.store, id, lambda x: _with(x, name, correction)
            )
        await self._pass_on(id, name, correction, record.corrections.get(name))

        def keep_in_table() -> None:
            while True:
                [held] = review.rows([id])
                assert held
                own = _with(held.corrections, name, correction)
                if review.put_row(held.model_copy(update={"corrections": own})):
                    return review.mark_corrected()

        await to_thread(keep_in_table)
        return shown(field, record.row.cells[name], correction)

    async def _pass_on(
        self, id: str, name: str, correction: Cell | None, before: Cell | None
    ) -> None:
        """A table may be of a file's earlier version. What no longer fits replaces nothing."""
        for later, entry in (await self.collections.entries()).items():
            if id in entry.earlier and (text := await self._text(later)):
                own = correction and await to_thread(carried, correction, text)

                def change(cells: dict[str, Cell], own: Cell | None = own) -> dict[str, Cell]:
                    if not own and _said(cells.get(name)) != _said(before):
                        return cells  # this table never showed it, so cannot take it back
                    return {name: own} | cells if own and own.outdated else _with(cells, name, own)

                with contextlib.suppress(NoDocumentError):
                    await to_thread(change_corrections, self.store, later, change)

    async def _text(self, id: str) -> str | None:
        with contextlib.suppress(NoDocumentError, DamagedError):
            await self.documents.touch(document := await self.documents.get(id))
            return await self.documents.text(document) if document.has_all_bytes else None
        return None


def _row(review: StoredReview, said: CellName) -> RowRecord:
    [record] = review.rows([said.document_id])
    if not record or said.field not in record.row.cells:
        raise InputError("The review has no such cell, or has not come to it yet.")
    return review.brought_up_to_date(record)


def _said(cell: Cell | None) -> tuple[str, str, list[str]] | None:
    return (cell.status, cell.shown, (cell.quote or "").split()) if cell else None


def _with(cells: dict[str, Cell], name: str, cell: Cell | None) -> dict[str, Cell]:
    return cells | {name: cell} if cell else {key: x for key, x in cells.items() if key != name}
