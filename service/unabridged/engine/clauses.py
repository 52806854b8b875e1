"""The clause that a question is about, by its words alone, for when the model finds no answer."""

import re
from collections.abc import Mapping, Sequence

from unabridged.engine.steps import Found
from unabridged_client.schema.qa import Answer
from unabridged_model.search.fusion import Hit
from unabridged_model.search.structure import Structure
from unabridged_model.search.words import content_terms
from unabridged_model.text.outline import Outline

_MAX_CLAUSE = 1200  # code points
_VAGUE = content_terms(
    "agreement arrangement clause condition contract detail document policy provision rule say term"
)


def clause_about(
    question: str, hits: Sequence[Hit], found: Found, structures: Mapping[str, Structure]
) -> Answer | None:
    """With its section's title, it has most of the question's words, or one of only two."""
    words = content_terms(question)
    words = words - _VAGUE or words

    def outline_of(document: str) -> Outline:
        return (structures.get(document) or structures.get("") or Structure()).outline

    def title(document: str, start: int) -> str:
        return re.sub(r"^[\d.]+\s*", "", outline_of(document).section_at(start) or "")

    def count(text: str) -> int:
        return len(words & content_terms(text))

    def weight(hit: Hit) -> tuple[int, int]:
        heading = title(hit.document, hit.passage.start)
        return count(f"{heading}\n\n{hit.passage.text}"), count(heading)

    hit = max(hits, key=weight, default=None)
    if not hit or (is_named := weight(hit))[0] < (1 if len(words) < 3 else len(words) // 2 + 1):
        return None
    outline = outline_of(hit.document)
    first, text = hit.passage, hit.passage.text
    if is_named[1] and (table := found.tables.get(hit.document)):  # then the whole section is meant
        for each in (x for x in table.passages if 0 < x.start - first.start < _MAX_CLAUSE):
            is_next = first.start + len(text) + len(each.lead) == each.start
            if is_next and title(hit.document, each.start) == title(hit.document, first.start):
                text += each.lead + each.text
    end = first.start + len(text)
    if not (span := outline.without_furniture(outline.past_heading(first.start), end)):
        return None
    start, end = span if span[0] < span[1] else (first.start, end)
    page = first.page + text.count("\f", 0, start - first.start)
    return Answer(
        document_id=hit.document if hit.document in structures and hit.document else None,
        text=text[start - first.start : end - first.start],
        start=start,
        end=end,
        page=page if found.has_pages(hit.document) else None,
        section=outline.section_at(start),
        score=0,
        status="unsure",
        context=text,
        context_start=first.start,
    )
