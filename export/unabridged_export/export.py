"""A checkpoint to a verified bundle."""

import hashlib
import logging
from pathlib import Path

import onnx_ir as ir

from unabridged_export.checkpoint import Checkpoint
from unabridged_export.graphs import xlnet_attention
from unabridged_export.graphs.editor import Editor
from unabridged_export.graphs.trace import trace
from unabridged_export.plan import Settings, plan
from unabridged_export.quiet import quiet
from unabridged_export.staging import check_replaceable, staged
from unabridged_export.verify import verify
from unabridged_model.reading.bundle import MANIFEST_FILE, TOKENIZER_FILE, Bundle
from unabridged_model.reading.manifest import Manifest, Precision
from unabridged_model.reading.runtime import REFERENCE, open_runner
from unabridged_model.reading.tokens import plain_definition

log = logging.getLogger(__name__)


def export(
    source: str,
    out: Path,
    *,
    window: int | None = None,
    overlap: int | None = None,
    memory: int | None = None,
    question_first: bool = False,
    precision: Precision = "auto",
    sample: Path | None = None,
) -> Bundle:
    """Export a checkpoint folder or hub id. A setting left out is the checkpoint's or a default."""
    out = out.expanduser().resolve()
    check_replaceable(out)
    asked = Settings(window=window, overlap=overlap, memory=memory, question_first=question_first)
    with quiet():
        checkpoint = Checkpoint.load(source)
        manifest = plan(checkpoint, asked)
        with staged(out) as folder:
            _fill(Bundle(folder, manifest), checkpoint)
    return Bundle.open(out)


def _fill(draft: Bundle, checkpoint: Checkpoint) -> None:
    definition = plain_definition(checkpoint.tokenizer.backend_tokenizer.to_str())
    (draft.path / TOKENIZER_FILE).write_text(definition, encoding="utf-8")

    log.info("Building the graph")
    editor = Editor(trace(checkpoint, draft.manifest))
    xlnet_attention.for_onnxruntime(editor, 4, 4)
    ir.save(editor.finish(), draft.graph("fp32"), external_data="fp32.weights")
    log.info("Checking it against the checkpoint")
    verification = verify(checkpoint, draft, open_runner(draft, REFERENCE))

    manifest = draft.manifest.model_copy(
        update={"verification": verification, "content_hash": _hash(draft.path, draft.manifest)}
    )
    (draft.path / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def _hash(folder: Path, manifest: Manifest) -> str:
    """Of what decides a result: the files and the layout, but not where they came from."""
    digest = hashlib.sha256(manifest.model_dump_json(exclude={"source", "revision"}).encode())
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
