"""Teaching a collection's fields from its corrections.

What a document taught is kept with that document. So it is its tenant's, and goes when it goes.
"""

import contextlib
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import pydantic

from unabridged.review.lessons import UNTEACHABLE, Learnt, is_teachable, learn, with_lessons
from unabridged.server.documents.documents import Documents
from unabridged.server.search.collections import Collections
from unabridged.server.sharing.threads import score
from unabridged.store.base import Store
from unabridged.store.record import Record
from unabridged_client.errors import DamagedError, InputError, NoDocumentError
from unabridged_client.schema.fields import Field
from unabridged_client.schema.lessons import LessonsReport, Unused
from unabridged_client.schema.reviews import Row
from unabridged_client.table.table import ReviewReply
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.teaching.sentences import Sliced
from unabridged_model.teaching.taught import Lesson

MAX_DOCUMENTS, MAX_CHARACTERS = 100, 10_000_000  # to learn from, while the request waits

_NAME = "lessons"
_GONE = "The document is no longer in the collection."
_TOO_MANY = f"Teaching reads up to {MAX_DOCUMENTS} documents and {MAX_CHARACTERS:,} characters."
_NO_QUOTE = "It has a value but no quote."
_SETTLED = "The field settles this cell without it, and a value is not taught."


class LessonsRecord(Record):
    lessons: dict[str, Lesson] = pydantic.Field(default={})  # by field


@dataclass(frozen=True)
class Lessons:
    store: Store
    documents: Documents
    collections: Collections

    async def teach(self, table: ReviewReply) -> LessonsReport:
        """From the rows that have a correction. It replaces what these fields were taught."""
        if not table.collection:
            raise InputError("Only a review of a `collection` can teach. Start one of those.")
        if not (rows := [row for row in table.rows if _checked(row)]):
            raise InputError("The review has no corrections, so there is nothing to learn.")
        members = await self.collections.members(table.collection)
        fields = {name: field for name, field in table.fields.items() if is_teachable(field)}
        taken, left_out, room = dict[str, Document](), dict[str, str](), MAX_CHARACTERS
        for row in sorted(rows, key=lambda row: -len(_checked(row))):
            if (id := row.document_id or "") not in members:
                left_out[id] = _GONE
            elif len(taken) == MAX_DOCUMENTS:
                left_out[id] = _TOO_MANY
            elif (text := await self._text(id)) is None or len(text) > room:
                left_out[id] = _GONE if text is None else _TOO_MANY
            else:
                taken[id], room = _labelled(row, text), room - len(text)
        taken = dict(sorted(taken.items()))  # as `applied` reads them, since a field may fill up
        work = learn(fields, list(taken.values()))
        while not (learnt := await score(_advance, work)):
            pass
        lessons = dict(zip(taken, learnt.lessons, strict=True))
        for id in members:
            await to_thread(self._replace, id, table.fields, lessons.get(id, {}))
        told = {(x.field, id) for x in learnt.report.unused for id in x.documents}
        idle = defaultdict[tuple[str, str], list[str]](list)
        for row in rows:
            id = row.document_id or ""
            for name in _checked(row):
                if name not in lessons.get(id, {}) and (name, id) not in told:
                    reason = left_out.get(id) or (_SETTLED if _is_known(row, name) else _NO_QUOTE)
                    idle[name, reason if name in fields else UNTEACHABLE].append(id)
        more = [Unused(field=name, documents=ids, reason=why) for (name, why), ids in idle.items()]
        return learnt.report.model_copy(update={"unused": [*learnt.report.unused, *more]})

    async def applied(self, collection: str | None, fields: dict[str, Field]) -> dict[str, Field]:
        """The fields with what the collection's documents have taught them."""
        if not (collection and any(map(is_teachable, fields.values()))):
            return fields
        ids = sorted(await self.collections.members(collection))
        held = await to_thread(lambda: [own for id in ids if (own := self._held(id).lessons)])
        return {
            name: field if field.model else with_lessons(field, (own.get(name) for own in held))
            for name, field in fields.items()
        }

    async def forget(self, collection: str) -> None:
        for id in await self.collections.members(collection):
            await to_thread(self._replace, id, None, {})

    async def _text(self, id: str) -> str | None:
        with contextlib.suppress(NoDocumentError, DamagedError):
            return await self.documents.text(await self.documents.get(id))
        return None

    def _held(self, id: str) -> LessonsRecord:
        """One that is damaged can be taught again."""
        with contextlib.suppress(NoDocumentError):
            if row := self.store.get(id, "status", [_NAME])[0]:
                with contextlib.suppress(DamagedError):
                    return LessonsRecord.load(row)
                return LessonsRecord(version=row.version)
        return LessonsRecord()

    def _replace(self, id: str, names: Iterable[str] | None, new: Mapping[str, Lesson]) -> None:
        """The lessons of these fields, or of all."""
        with contextlib.suppress(NoDocumentError):
            while True:
                held = self._held(id)
                own = {k: x for k, x in held.lessons.items() if names and k not in names} | {**new}
                value = LessonsRecord(lessons=own).dump()
                if own == held.lessons or self.store.put(
                    id, "status", _NAME, value, held.version, is_counted=True
                ):
                    return


def _advance(work: Sliced[Learnt]) -> Learnt | None:
    """One slice, so that other tenants get their turns."""
    try:
        next(work)
    except StopIteration as end:
        learnt: Learnt = end.value
        return learnt
    return None


def _checked(row: Row) -> list[str]:
    return [name for name, cell in row.cells.items() if cell.checked]


def _is_known(row: Row, name: str) -> bool:
    cell = row.cells[name]
    return cell.status == "absent" or (cell.status == "found" and cell.end is not None)


def _labelled(row: Row, text: str) -> Document:
    """Unchecked cells count too. Else only errors would, and no lesson could be seen to harm."""
    known = {name: cell for name, cell in row.cells.items() if _is_known(row, name)}
    found = ((name, cell) for name, cell in known.items() if cell.status == "found")
    spans = (Annotation(cell.start or 0, cell.end or 0, name) for name, cell in found)
    document = Document(row.document_id or "", text, row.file).with_spans(spans)
    return replace(document, unknown=frozenset(row.cells.keys() - known.keys()))
