"""One run of `unabridged teach`, and what it says of the result."""

import logging
import shlex
from pathlib import Path
from typing import Any

from unabridged.cli.wording import printable
from unabridged.client.reader import Reader
from unabridged.config.loading import load_settings
from unabridged.evaluation.progress import Log
from unabridged.evaluation.tables import table
from unabridged.review.corrections import is_table, load_corrections
from unabridged_export.cache import resolve
from unabridged_export.staging import staged
from unabridged_model.bundle.manifest import TaskName
from unabridged_model.datasets import Dataset, load_dataset
from unabridged_model.errors import InputError
from unabridged_model.teaching.sentences import Sentences
from unabridged_model.teaching.taught import FILES, Base, Quality, Taught, TaughtManifest
from unabridged_model.teaching.teach import check, teach

ENOUGH = 10  # documents with a label; with fewer, its figures say little
GOOD = 60  # F1

logger = logging.getLogger(__name__)


def teach_into(
    out: Path, data: Path, task: TaskName | None, source: str | None, **runtime: Any
) -> Taught:
    out, data = out.expanduser().resolve(), data.expanduser()
    _check_replaceable(out)
    with staged(out) as draft:
        dataset = (
            load_corrections(data, load_settings(), task)
            if is_table(data)
            else load_dataset(data, task, prefers_spans=True)
        )
        check(dataset)
        logger.info("Learning from %d documents.", len(dataset.documents))
        if source:
            texts, base = _with_vectors(dataset, source, **runtime)
        else:
            texts, base = [Sentences.of(each.text) for each in dataset.documents], None
        taught = teach(dataset, texts, base, Log())
        taught.save(draft)
        _check_replaceable(out)
    return taught


def report(manifest: TaughtManifest, out: Path, base: str | None) -> str:
    is_tag = manifest.task == "tag"

    def row(label: str, own: Quality) -> list[object]:
        shares = [own.found] * is_tag + [own.precision, own.recall, own.f1]
        return [printable(label), own.documents, *(f"{share:.0f}" for share in shares)]

    head: list[object] = ["label", "documents", *["found"] * is_tag, "precision", "recall", "F1"]
    rows = [head, *(row(*pair) for pair in manifest.quality.items()), row("all", manifest.overall)]
    lines = [table(rows), "", "These are per cent, by cross-validation over documents."]
    few = [label for label, own in manifest.quality.items() if own.documents < ENOUGH]
    weak = [label for label, own in manifest.quality.items() if own.f1 < GOOD and label not in few]
    for labels, cause in ((few, f"in fewer than {ENOUGH} documents"), (weak, f"F1 under {GOOD}")):
        if labels:
            lines.append(printable(f"These need more examples ({cause}): {', '.join(labels)}."))
    if base:
        effect = "helped, so it reads them" if manifest.base else "did not help, and are left out"
        lines.append(f"The vectors of {base} {effect}.")
    lines.append(f"Saved to {out}.")
    lines.append(f"Next: unabridged {manifest.task} FILE --model {shlex.quote(str(out))}")
    return "\n".join(lines)


def _check_replaceable(out: Path) -> None:
    if out.exists() and not (out.is_dir() and all(file.name in FILES for file in out.iterdir())):
        raise InputError(
            f"{out} holds something other than a taught model, and teaching would replace it. "
            "Give a new or empty folder."
        )


def _with_vectors(dataset: Dataset, source: str, **runtime: Any) -> tuple[list[Sentences], Base]:
    if (path := Path(source).expanduser()).is_dir():
        source = str(path.resolve())
    manifest = resolve(source, load_settings(**runtime).precision).manifest
    if manifest.task != "embed":
        raise InputError(f"{source} gives no vectors. Give --base a sentence-transformers model.")
    reader, texts, on_progress = Reader({"vectors": source}, **runtime), [], Log()
    for document in dataset.documents:
        texts.append(Sentences.of(document.text, reader.passages(document.text)))
        on_progress(len(texts) / len(dataset.documents))
    return texts, Base(source=source, origin=manifest.source, dimensions=manifest.dimensions)
