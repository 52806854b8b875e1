"""F1 with `focus` against reading every window, and how well a collection is searched.

Usage: python -m loadtests.quality.focus DATA --cache FILE

DATA holds covidqa, squad2_articles and xquad_en, each as `.jsonl`. Only answerable questions count,
and a span is always given.
"""

import shelve
import tempfile
from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import typer

from loadtests.quality.answers import Row, show, show_pair
from unabridged import Reader
from unabridged.evaluation.examples import sample
from unabridged.evaluation.statistics import mean
from unabridged.evaluation.tables import table
from unabridged.server.search.index import SearchIndex
from unabridged.server.search.indexed import Indexed
from unabridged.store.record import digest
from unabridged_model.datasets.dataset import Dataset, Question
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.datasets.scoring import answer_f1
from unabridged_model.search.fusion import Hit, PassageTable, rank
from unabridged_model.search.vectors import Vector, encode
from unabridged_model.text.passages import Passage, split

TOP, RERANKED = 5, 30


def questions(file: Path, limit: int, is_tuning: bool) -> Dataset:
    """On every third document for making choices, and on the others for reporting."""
    dataset = load_dataset(file)
    documents = (
        replace(each, questions=tuple(x for x in each.questions if x.answers))
        for number, each in enumerate(dataset.documents)
        if (number % 3 == 0) == is_tuning
    )
    return sample(replace(dataset, documents=tuple(x for x in documents if x.questions)), limit)


def answers(reader: Reader, dataset: Dataset, saved: MutableMapping[str, str]) -> Iterator[Row]:
    whole, focused, windows = [], [], []
    fingerprint = reader.ask("a", "a").fingerprint
    for document in dataset.documents:
        stored = reader.upload(document.text)
        for question in document.questions:
            right = [span.text for span in question.answers]
            if (key := digest(fingerprint, document.text, question.text)) not in saved:
                [result] = reader.ask(stored, question.text, allow_no_answer=False).results
                saved[key] = result.answers[0].text
            reply = reader.ask(stored, question.text, allow_no_answer=False, focus=True)
            whole.append(answer_f1(saved[key], right))
            focused.append(answer_f1(reply.results[0].answers[0].text, right))
            windows.append(reply.usage.windows or 0)
        reader.delete(stored)
    yield f"F1 on {len(whole)} questions, all {fmean(windows):.1f} windows", show(mean(whole))
    yield "F1 with focus", show_pair(focused, whole)


def vector_of(reader: Reader, text: str) -> Vector:
    return np.array(reader.embed(text).vector, np.float32)


def passages_of(reader: Reader, text: str) -> list[Passage]:
    vectors = {x.start: np.array(x.vector) for x in reader.embed(text, by="passage").passages or ()}
    return [replace(each, vector=encode(vectors[each.start])) for each in split([text])]


def search(reader: Reader, file: Path, asked: Dataset) -> Iterator[Row]:
    """All the file's documents are in the collection, whichever the questions are about."""
    found = {digest(x.text): passages_of(reader, x.text) for x in load_dataset(file).documents}
    at = {(id, each.start): each for id, passages in found.items() for each in passages}
    tables = {id: PassageTable(passages) for id, passages in found.items()}

    def has_answer(hits: list[Hit], id: str, question: Question) -> bool:
        own = [hit.passage for hit in hits if hit.document == id]
        return any(x.start <= span.start < x.end for x in own for span in question.answers)

    by_words, by_both, reranked = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        index = SearchIndex(Path(folder))
        index.add({id: (each, Indexed(len(each), is_whole=True)) for id, each in found.items()})
        for document in asked.documents:
            for question in document.questions:
                matches = index.search(question.text, vector_of(reader, question.text), RERANKED)
                hits = [Hit(x.document, at[x.document, x.extent.start], x.score) for x in matches]
                by_both.append(has_answer(hits[:TOP], digest(document.text), question))
                order = reader.rerank(question.text, [hit.passage.text for hit in hits]).results
                hits = [hits[each.index] for each in order[:TOP]]
                reranked.append(has_answer(hits, digest(document.text), question))
                hits = rank(tables, question.text, None, TOP)
                by_words.append(has_answer(hits, digest(document.text), question))
    count = sum(map(len, found.values()))
    yield f"answer in the top {TOP} of {count:,} passages, by BM25", show(mean(by_words))
    yield "the same, by search", show_pair(by_both, by_words)
    yield "the same, by search with `rerank`", show_pair(reranked, by_words)


def main(
    data: Path,
    cache: Annotated[Path, typer.Option(help="The answers from every window are kept here.")],
    only: Annotated[list[str] | None, typer.Option(help="A set's name, or `search`.")] = None,
    limit: Annotated[int, typer.Option(min=2, help="Questions of each set.")] = 200,
    tuning: Annotated[bool, typer.Option(help="Use the documents that are not reported.")] = False,
) -> None:
    reader = Reader()
    with shelve.open(cache) as saved:
        for name in only or ("covidqa", "squad2_articles", "xquad_en", "search"):
            file = data / f"{'covidqa' if name == 'search' else name}.jsonl"
            asked = questions(file, limit, tuning)
            rows = (
                search(reader, file, asked) if name == "search" else answers(reader, asked, saved)
            )
            typer.echo(f"\n{name}\n{table(rows)}")


if __name__ == "__main__":
    typer.run(main)
