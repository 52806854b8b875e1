"""Documents from a CoNLL file: a word and its tag on each line, and a gap after each sentence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unabridged_client.errors import InputError
from unabridged_model.datasets.dataset import Annotation, Document
from unabridged_model.tasks.tag_words import OUTSIDE, split_label

DOCUMENT_START = "-DOCSTART-"


class TaggedWord(NamedTuple):
    line: int
    text: str
    tag: str


def conll_documents(text: str, name: str) -> list[Document]:
    """Where nothing marks the start of a document, each sentence is one."""
    documents: list[list[list[TaggedWord]]] = [[[]]]  # of sentences of words
    width = 0
    for line, row in enumerate(re.split(r"\r*\n|\r", text), 1):
        row = row.strip().lstrip("\ufeff")
        cells = re.split(r" *\t\s*" if "\t" in row else " +", row)
        if row.startswith(DOCUMENT_START):
            documents.append([[]])
        elif not row:
            documents[-1].append([])
        elif len(cells) > 1 and _is_tag(cells[-1]):
            if len(cells) != (width := width or len(cells)):
                raise InputError(
                    f"{name}, line {line}: there are {len(cells)} columns, and {width} on earlier "
                    "lines. If a word holds a space, put tabs between the columns."
                )
            documents[-1][-1].append(TaggedWord(line, cells[0], cells[-1]))
        elif not row.startswith("#") or documents[-1][-1]:  # comments stand between sentences
            raise InputError(
                f"{name}, line {line}: {row!r:.60} is not a word and then its tag. The last "
                "column must be O, or a label after B-, I-, L-, U-, E- or S-."
            )
    if len(documents) == 1:
        documents = [[sentence] for sentence in documents[0]]
    found = [_document([*filter(None, each)], name) for each in documents if any(each)]
    if width > 2 and found and all("".join(each.text.split()).isdecimal() for each in found):
        raise InputError(f"{found[0].place}: the first column holds numbers. Put the word first.")
    return found


def _is_tag(cell: str) -> bool:
    return cell == OUTSIDE or split_label(cell)[1] != cell


def _document(sentences: Sequence[Sequence[TaggedWord]], name: str) -> Document:
    """Words are joined by spaces, and sentences by line feeds. No span leaves its sentence."""
    spans: list[Annotation] = []
    start = 0
    for sentence in sentences:
        held = None  # the label of a span that the next word may continue
        for word in sentence:
            (prefix, label), end = split_label(word.tag), start + len(word.text)
            if label == held and prefix not in "BSU":
                spans[-1] = spans[-1]._replace(end=end)
            elif label != OUTSIDE:
                spans.append(Annotation(start, end, label))
            held, start = None if label == OUTSIDE or prefix in "ELSU" else label, end + 1
    text = "\n".join(" ".join(word.text for word in sentence) for sentence in sentences)
    place = f"{name}, line {sentences[0][0].line}"
    return Document(place, text, place).with_spans(spans)
