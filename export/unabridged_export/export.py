"""A checkpoint to a verified bundle."""

import hashlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path

import onnx_ir as ir

from unabridged_client.errors import ModelError
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.drafting import add_draft, can_draft
from unabridged_export.fidelity import compare, verdicts
from unabridged_export.graphs import int8
from unabridged_export.graphs.build import build, save
from unabridged_export.graphs.trace import trace
from unabridged_export.plan import LayoutSettings
from unabridged_export.quiet import quiet
from unabridged_export.sample import SampleText, documents, read, read_sample
from unabridged_export.staging import check_replaceable, staged
from unabridged_export.suited import plan_suited
from unabridged_export.verify import refusing, verify
from unabridged_model.bundle.bundle import MANIFEST_FILE, TOKENIZER_FILE, Bundle
from unabridged_model.bundle.manifest import Draft, Fidelity, Graph, Precision
from unabridged_model.runtime.choice import BF16, REFERENCE, available_runtimes, open_runner
from unabridged_model.runtime.onnx_runner import OnnxRunner
from unabridged_model.runtime.passes import Runner
from unabridged_model.text.tokens import plain_definition

log = logging.getLogger(__name__)

_BY_DEFAULT: tuple[Precision, ...] = ("fp16", "bf16")  # int8 seldom passes its check
_OUT_OF_MEMORY = re.compile("out of memory|failed to allocate|alloc_failed|bad_alloc", re.I)


def export(
    source: str,
    out: Path,
    *,
    window: int | None = None,
    overlap: int | None = None,
    memory: int | None = None,
    question_first: bool = False,
    keep_layout: bool | None = None,
    precision: Precision = "auto",
    sample: Path | None = None,
    prompts: Mapping[str, str] | None = None,
) -> Bundle:
    """Export a checkpoint folder or hub id. A setting left out is the checkpoint's or a default."""
    out = out.expanduser().resolve()
    check_replaceable(out)
    text = read_sample(sample)
    asked = LayoutSettings(
        window=window,
        overlap=overlap,
        memory=memory,
        question_first=question_first,
        keep_layout=keep_layout,
    )
    with quiet():
        checkpoint = Checkpoint.load(source, prompts)
        manifest = plan_suited(checkpoint, asked)
        with staged(out) as folder:
            _fill(Bundle(folder, manifest), checkpoint, precision, text)
    return Bundle.open(out)


def _fill(bundle: Bundle, checkpoint: Checkpoint, precision: Precision, sample: str) -> None:
    definition = plain_definition(checkpoint.tokenizer.backend_tokenizer.to_str())
    (bundle.path / TOKENIZER_FILE).write_text(definition, encoding="utf-8")

    log.info("Building the graph")
    manifest = bundle.manifest
    widest = manifest.model_copy(update={"window": manifest.widest or manifest.window})
    with refusing(manifest):
        traced = trace(checkpoint.family.graph(checkpoint.model, widest), widest)
        save(build(traced, "fp32"), bundle, "fp32")
    log.info("Checking it against the checkpoint")
    with refusing(manifest):
        reference = open_runner(bundle, REFERENCE)
        verification = verify(checkpoint, bundle, reference)
    precisions = {} if precision == "fp32" else _lower(bundle, traced, reference, precision, sample)
    draft = None
    if precision == "auto" and can_draft(manifest, traced):
        draft = _draft(bundle, traced, precisions.get("bf16"), sample)

    measured = {"verification": verification, "precisions": precisions, "draft": draft}
    marks = {"content_hash": _hash(bundle), "is_fp32_only": precision == "fp32"}
    manifest = manifest.model_copy(update=measured | marks)
    (bundle.path / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def _lower(
    bundle: Bundle, traced: ir.Model, reference: Runner, asked: Precision, sample: str
) -> dict[Precision, Fidelity | None]:
    """Add the graphs of lower precisions, and measure those that run on this machine."""
    runtimes = {each.precision: each for each in available_runtimes()}
    wanted = [asked] if asked != "auto" else [name for name in _BY_DEFAULT if name in runtimes]
    texts, manifest = documents(bundle, sample), bundle.manifest
    exact = verdicts(manifest, read(reference, texts)) if runtimes.keys() & wanted else []
    checked: dict[Precision, Fidelity | None] = {}
    for precision in wanted:
        log.info("Building and checking %s", precision)
        try:
            save(_build(bundle, traced, precision, texts), bundle, precision)
            checked[precision] = None
            if lower := runtimes.get(precision):
                outputs = read(open_runner(bundle, lower), texts)
                checked[precision] = compare(manifest, exact, verdicts(manifest, outputs))
        except Exception as error:  # the engines' errors have no common class
            _leave_out(bundle, precision, error, is_needed=asked != "auto")
            checked.pop(precision, None)
    return checked


def _draft(bundle: Bundle, traced: ir.Model, bf16: Fidelity | None, sample: str) -> Draft | None:
    log.info("Building and checking the int8 draft")
    exact = BF16 if bf16 and bf16.has_passed else REFERENCE
    try:
        return add_draft(bundle, traced, exact, documents(bundle, sample))
    except Exception as error:
        _leave_out(bundle, "draft", error)
        return None


def _leave_out(bundle: Bundle, graph: Graph, error: Exception, is_needed: bool = False) -> None:
    name = "int8, as a draft" if graph == "draft" else graph
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
        raise ModelError(  # leaving it out would be cached as the model's own fault
            f"There was not enough memory to check {name}. Free some and try again, or use "
            "--precision fp32."
        ) from error
    if is_needed:
        raise ModelError(f"This model does not run at {name}: {error}") from error
    log.warning("This model does not run at %s, which is left out: %s", name, error)
    for file in bundle.path.glob(f"{graph}.*"):
        file.unlink()


def _build(
    bundle: Bundle, traced: ir.Model, precision: Precision, texts: list[SampleText]
) -> ir.Model:
    model = build(traced, precision)
    if precision != "int8":
        return model
    save(int8.probe(model), bundle, precision)
    probed = read(OnnxRunner(bundle, precision, threads=0), texts)
    return int8.quantise(model, [output.heads for _, output in probed])


def _hash(bundle: Bundle) -> str:
    """Of what decides a result: the files and the layout, but not where they came from."""
    origin = {"source", "revision", "merged_into", "is_fp32_only"}
    digest = hashlib.sha256(bundle.manifest.model_dump_json(exclude=origin).encode())
    for path in sorted(bundle.path.iterdir()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
