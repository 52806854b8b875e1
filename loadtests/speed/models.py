"""One window's time, beside transformers and a plain ONNX export.

Usage: python -m loadtests.speed.models [DOCUMENT]
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import numpy as np
import torch
import typer

from loadtests.models import FOLDER, QA, SENTIMENT, base_xlnet
from loadtests.speed import peers
from loadtests.speed.timing import machine, ratio, take_turns
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_export.checkpoint import Checkpoint
from unabridged_export.quiet import quiet
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.task import tokenise_question
from unabridged_model.runtime.choice import choose_runtime, open_runner
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.passes import Memory
from unabridged_model.text.tokens import Ids
from unabridged_model.text.windows import slide

WORK: dict[str, Callable[[], str]] = {
    "xlnet-classify": base_xlnet,
    "xlnet-qa": lambda: base_xlnet(answers=True),
    "sentiment": lambda: SENTIMENT,
    "qa": lambda: QA,
}
_QUESTION = "Who is the captain of the ship?"
_WARM_UP = 2  # windows, which fill the memory

Steps = Iterator[Any]  # the logits of one window after another


def main(
    document: Annotated[Path, typer.Argument(exists=True)] = Path("examples/contract.txt"),
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(WORK)}.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
    int8: Annotated[bool, typer.Option(help="Time the opt-in int8 too.")] = False,
) -> None:
    typer.echo(machine())
    text = document.read_text(encoding="utf-8")[:100_000]
    for name in only or WORK:
        with quiet():
            rows = _compare(name, WORK[name](), text, rounds, int8)
        typer.echo(f"\n{table(rows)}")


def _compare(name: str, source: str, text: str, rounds: int, int8: bool) -> list[Sequence[str]]:
    bundle, checkpoint = resolve(source), Checkpoint.load(source)
    manifest = bundle.manifest
    layout = Layout(manifest, tokenise_question(bundle, _QUESTION) if name.endswith("qa") else ())
    pieces = bundle.tokenizer.pieces([text])
    full = slide(pieces, room=layout.room, overlap=manifest.overlap, is_complete=False)
    windows = [window.ids for window in full]

    # Random weights say nothing of fidelity, so XLNet takes what a trained model is given.
    auto = choose_runtime(resolve(QA) if manifest.architecture == "xlnet" else bundle).precision
    ours = {f"ours, {each}": _ours(bundle, each, layout, windows) for each in (auto, "fp32")}
    if int8:
        ours["ours, int8"] = _ours(resolve(source, "int8"), "int8", layout, windows)
    steps = ours | _theirs(name, checkpoint, layout, windows)
    for _ in range(_WARM_UP):
        for each in steps.values():
            next(each)
    logits = {rival: next(each) for rival, each in steps.items()}

    products = peers.peaks(is_bf16=auto == "bf16")
    times = take_turns({rival: each.__next__ for rival, each in steps.items()} | products, rounds)
    peak = peers.PEAK_OPERATIONS / min(min(times.pop(each)) for each in products)
    rate = peers.operations(checkpoint, layout) / median(times[f"ours, {auto}"])
    return [
        (name, "ms", *(f"time / {rival}" for rival in ours), "logit error"),
        *(
            (
                rival,
                f"{1000 * median(own):.0f}",
                *(ratio(own, times[each]) for each in ours),
                f"{np.abs(logits[rival] - logits[peers.TRANSFORMERS]).max():.0e}",
            )
            for rival, own in times.items()
        ),
        (f"peak {peak / 1e9:.0f} G a second, ours {rate / peak:.0%}", *[""] * (len(ours) + 2)),
    ]


def _ours(bundle: Bundle, precision: Any, layout: Layout, windows: Sequence[Ids]) -> Steps:
    runner = open_runner(bundle, choose_runtime(bundle, precision))
    memory: Memory = ()
    for tokens in cycle(windows):
        [output] = runner.run([layout.frame(tokens, memory)])
        memory = output.memory
        yield np.concatenate([*output.heads.values()])


def _theirs(
    name: str, checkpoint: Checkpoint, layout: Layout, windows: Sequence[Ids]
) -> dict[str, Steps]:
    """Fixed shapes need a full memory, so they start where transformers is after the warm-up."""
    plain, frames = peers.Plain(checkpoint, layout), [layout.frame(each) for each in windows]
    width = checkpoint.model.config.hidden_size
    start: peers.Arrays = [np.zeros((0, 1, width), np.float32)] * layout.manifest.memory_layers
    for frame in frames[:_WARM_UP]:
        with torch.inference_mode():
            _, *layers = plain(*map(torch.from_numpy, plain.inputs(frame, start)))
        start = [layer.numpy().copy() for layer in layers]

    def steps(peer: peers.Peer) -> Steps:
        memory = start
        for number, frame in enumerate(cycle(frames)):
            logits, *following = peer(plain.inputs(frame, memory))
            memory = following if number >= _WARM_UP else start
            yield logits

    found = peers.peers(plain, plain.inputs(frames[0], start), FOLDER / f"plain-{name}.onnx")
    return {rival: steps(peer) for rival, peer in found.items()}


if __name__ == "__main__":
    typer.run(main)
