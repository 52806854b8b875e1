"""What export tells the user about a bundle."""

from unabridged_export.trial import Trial
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Draft, Fidelity, Manifest
from unabridged_model.runtime.choice import REFERENCE, Runtime, choose_runtime

_HEADS = {
    "single_label": "classification",
    "multi_label": "multi-label classification",
    "regression": "regression",
    "span": "question answering",
    "beam": "question answering, with beam search",
    "tokens": "token labelling",
    "multi_label_tokens": "token labelling, with labels that may overlap",
    "vector": "vectors",
    "language": "language model",
}
_FRAMED = {"chat": "judge, candidate labels", "rerank": "rerank"}


def describe(bundle: Bundle) -> str:
    manifest = bundle.manifest
    rows = [
        ("Bundle", str(bundle.path)),
        ("Model", f"{manifest.source} ({manifest.architecture}, {_HEADS[manifest.head]})"),
        ("Layout", _layout(manifest)),
        ("Text", f"white space is {'kept as it is' if manifest.keep_layout else 'folded'}"),
    ]
    origins = {"Revision": manifest.revision, "Base": manifest.merged_into}
    rows[2:2] = [(name, text) for name, text in origins.items() if text]
    if manifest.task == "embed":
        rows.append(("Vectors", _vectors(manifest)))
    elif any(manifest.prompts.values()):
        rows.append(("Prompts", _prompts(manifest)))
    if manifest.task == "perplexity":
        rows.append(("Tasks", ", ".join(["perplexity", *(_FRAMED[x] for x in manifest.frames)])))
    if checked := manifest.verification:
        error = f"{checked.max_error:.1e} of the checkpoint on {checked.num_passes} windows"
        rows.append(("Verified", f"fp32 is within {error}"))
    unit = _unit(manifest)
    rows += [(name, _fidelity(name, each, unit)) for name, each in manifest.precisions.items()]
    if draft := manifest.draft:
        rows.append(("Draft", _draft(draft)))
    rows.append(("Runs on", str(choose_runtime(bundle))))
    options = "--window, --overlap or --memory" if manifest.memory else "--window or --overlap"
    rows.append(("Compare", f"export with another {options}, and run both on your documents"))
    return "\n".join(f"{name:<10}{text}" for name, text in rows)


def describe_trial(bundle: Bundle, runtime: Runtime, trial: Trial) -> str:
    unit = _unit(bundle.manifest)
    return (
        f"{runtime} {_fidelity(runtime.precision, trial.fidelity, unit)}.\n"
        f"A full window takes {1000 * trial.seconds:.1f} ms, and "
        f"{1000 * trial.reference_seconds:.1f} ms with {REFERENCE}."
    )


def _unit(manifest: Manifest) -> str:
    return "tokens" if manifest.task in ("tag", "perplexity") else "windows"


def _draft(draft: Draft) -> str:
    if draft.objection:
        return f"not used, because int8 {draft.objection}"
    return (
        f"int8 is {draft.speed:.2f} times as fast as {draft.against}, which verifies the calls "
        f"within {draft.margin} log-odds"
    )


def _layout(manifest: Manifest) -> str:
    order = " then ".join(slot.part for slot in manifest.template if isinstance(slot.part, str))
    sizes = f"window {manifest.window}, overlap {manifest.overlap}, memory {manifest.memory}"
    return f"{sizes}; {order}" if manifest.task == "qa" else sizes


def _prompts(manifest: Manifest) -> str:
    prompts = [
        f"{name} {text!r}{' (the default)' if name == manifest.default_prompt else ''}"
        for name, text in manifest.prompts.items()
        if text
    ]
    return ", ".join(prompts) or "none"


def _vectors(manifest: Manifest) -> str:
    size = f"{manifest.dimensions} dimensions, {'' if manifest.is_normalised else 'not '}normalised"
    return f"{size}; prompts: {_prompts(manifest)}"


def _fidelity(precision: str, fidelity: Fidelity | None, unit: str) -> str:
    opt_in = f"used only with --precision {precision}"
    if fidelity is None:
        return f"not checked, because it cannot run here; {opt_in}"
    ties = f" ({fidelity.num_tied} more were ties)" if fidelity.num_tied else ""
    measured = (
        f"same result as fp32 on {fidelity.num_agreeing} of {fidelity.num_windows} {unit}{ties}, "
        f"{fidelity.expected_agreement:.1%} expected; scores within {fidelity.tolerance:.2g}"
    )
    if fidelity.lowest_cosine is not None:
        cosine = f"{fidelity.lowest_cosine:.5f} or more"
        measured = f"cosine with fp32 is {cosine} on {fidelity.num_windows} {unit}"
    return f"passed: {measured}" if fidelity.has_passed else f"failed: {measured}; {opt_in}"
