"""A decoder with memory, through HTTP and Redis: its loss, its speed, and how both scale.

Usage: python -m loadtests.quality.decoder loss|speed|statements|scale|large DATA...
"""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen3Config

from loadtests.rig import Rig
from loadtests.speed.timing import machine, ratio, take_turns
from unabridged import Client
from unabridged.engine.endpoints.perplexity import PerplexityEndpoint
from unabridged.evaluation.tables import table
from unabridged_export.cache import resolve
from unabridged_export.export import export
from unabridged_model.bundle.bundle import MANIFEST_FILE, Bundle
from unabridged_model.datasets.loading import load_dataset
from unabridged_model.runtime.choice import num_cpus

OUT = Path("build/decoder")
BASE = PerplexityEndpoint.default_model[1]
STATEMENT = "The agreement can be ended with {} days of notice."
QWEN3_SHAPE: dict[str, Any] = {
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151_936,
    "tie_word_embeddings": True,
}

Files = Annotated[list[Path], typer.Argument(help="Data sets of long documents.")]
app = typer.Typer(help=__doc__, add_completion=False)


def documents(files: list[Path], bundle: Bundle, count: int, fewest: int) -> list[str]:
    """Of each file, the shortest that have so many tokens."""
    texts = []
    for file in files:
        own = sorted({each.text for each in load_dataset(file).documents}, key=len)
        long = (text for text in own if len(list(bundle.tokenizer.ids(text))) >= fewest)
        texts += [text for text, _ in zip(long, range(count), strict=False)]
    return texts


def relaid(bundle: Bundle, **layout: int) -> Path:
    """The same graph in other windows, which must fit the positions that it was exported with."""
    shutil.rmtree(folder := OUT / "-".join(map(str, layout.values())), ignore_errors=True)
    shutil.copytree(bundle.path, folder, copy_function=lambda old, new: Path(new).symlink_to(old))
    manifest = bundle.manifest.model_copy(update={**layout, "content_hash": folder.name})
    (folder / MANIFEST_FILE).unlink()
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json())
    return folder


@torch.inference_mode()
def sliding_loss(model: Any, ids: list[int], window: int, step: int) -> float:
    """Transformers' own way: each pass reads `window` tokens, and scores its last `step`."""
    total, scored = 0.0, 1
    while scored < len(ids):
        end = min(max(scored + step, window), len(ids))
        given = torch.tensor([ids[max(end - window, 0) : end]])
        logits = model(given, logits_to_keep=end - scored + 1, use_cache=False).logits[0, :-1]
        targets = given[0, scored - end :]
        total += torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum").item()
        scored = end
    return total / (len(ids) - 1)


@app.command()
def loss(files: Files, count: int = 4, fewest: int = 4000, source: str = BASE) -> None:
    """Against overlapping windows, with the replicas' processor time, and the text in one piece."""
    bundle = resolve(source)
    texts = documents(files, bundle, count, fewest)
    models = {"memory": bundle.path, "overlap": relaid(bundle, window=1024, overlap=384)}
    losses: dict[str, list[float]] = {name: [] for name in models}
    work = dict.fromkeys(models, 0.0)
    with Rig(OUT, {"models": models, "threads": 1}) as rig, Client(rig.url) as client:
        for text in texts:
            for name in models:
                [replica] = rig.replicas(name)
                before = sum(replica.cpu_times()[:2])
                reply = client.perplexity(text, model=name, memory=name == "memory")
                work[name] += sum(replica.cpu_times()[:2]) - before
                losses[name].append(np.log(reply.perplexity))
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    tokens = [list(bundle.tokenizer.ids(text)) for text in texts]
    losses["one piece"] = [sliding_loss(model, ids, len(ids), 1) for ids in tokens]
    rows: list[list[object]] = [["way", "perplexity", "loss above memory's", "processor time"]]
    for name, own in losses.items():
        gaps = np.subtract(own, losses["memory"])
        gap = f"{gaps.mean():+.3f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.3f}"
        share = f"{work[name] / work['memory']:.2f}" if name in work else ""
        rows.append([name, f"{np.exp(np.mean(own)):.2f}", gap, share])
    typer.echo(
        f"{len(texts)} documents of {min(map(len, tokens))} to {max(map(len, tokens))} tokens"
    )
    typer.echo(table(rows))


@app.command()
def speed(files: Files, fewest: int = 6000, rounds: int = 3, source: str = BASE) -> None:
    """Against transformers, at the same precision, with as much context for each token."""
    bundle = resolve(source)
    [text, *_], manifest = documents(files, bundle, 1, fewest), bundle.manifest
    ids, window = list(bundle.tokenizer.ids(text)), manifest.memory + manifest.window
    with Rig(OUT, {"models": {"lm": bundle.path}, "precision": "auto"}) as rig:
        precision = rig.gauges.get("/v1/models").json()["models"][0]["precision"]
        dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        model = AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
        torch.set_num_threads(num_cpus())
        with Client(rig.url) as client:
            rivals: dict[str, Callable[[], object]] = {
                "ours": lambda: client.perplexity(text),
                "theirs": lambda: sliding_loss(model, ids, window, manifest.window),
            }
            times = take_turns(rivals, rounds)
    pace = len(ids) / min(times["ours"])
    typer.echo(f"{machine()}\n{len(ids)} tokens at {precision}: {pace:.0f} a second")
    typer.echo(f"Times as fast as transformers: {ratio(times['theirs'], times['ours'])}")


@app.command()
def statements(files: Files, fewest: int = 3000, rounds: int = 3, source: str = BASE) -> None:
    """Ten new statements about one stored document, against one."""
    bundle, numbers = resolve(f"{source}-Instruct"), iter(range(10, 10**6))
    [text, *_] = documents(files, bundle, 1, fewest)
    with Rig(OUT, {"models": {"lm": bundle.path}}) as rig, Client(rig.url) as client:
        document = client.upload(text)

        def judge(count: int) -> None:
            client.judge(document, [STATEMENT.format(next(numbers)) for _ in range(count)])

        times = take_turns({"one": lambda: judge(1), "ten": lambda: judge(10)}, rounds)
    typer.echo(f"{machine()}\nTen take {ratio(times['ten'], times['one'])} times as long as one.")


@app.command()
def scale(files: Files, fewest: int = 4000, source: str = BASE) -> None:
    """A document, and then ten times as much text."""
    bundle = resolve(source)
    [text, *_] = documents(files, bundle, 1, fewest)
    rows: list[list[object]] = [["tokens", "processor s", "replica's peak MB", "memory's peak MB"]]
    config = {"models": {"lm": bundle.path}, "threads": 1}
    with Rig(OUT, config) as rig, Client(rig.url) as client, ThreadPoolExecutor(1) as thread:
        [replica] = rig.replicas("lm")
        for whole in (text, text * 10):
            before, peaks = sum(replica.cpu_times()[:2]), np.zeros(2)
            reply = thread.submit(client.perplexity, client.upload(whole))
            while wait([reply], timeout=2).not_done:
                now = replica.memory_info().rss, rig.gauges.read("memory_bytes")
                peaks = np.maximum(peaks, np.divide(now, 1e6))
            taken = sum(replica.cpu_times()[:2]) - before
            rows.append([reply.result().usage.tokens, round(taken), *map(round, peaks)])
    typer.echo(f"{machine()}\n{table(rows)}")


@app.command()
def large(files: Files, fewest: int = 1100) -> None:
    """Random weights in Qwen3-0.6B's shape, whose graph is over 2 GB, against transformers."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(Qwen3Config(**QWEN3_SHAPE)).eval()
    model.save_pretrained(folder := OUT / "large")
    AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
    bundle = export(str(folder), OUT / "large-bundle", precision="fp32")
    [text, *_] = documents(files, bundle, 1, fewest)
    with Rig(OUT, {"models": {"lm": bundle.path}, "slice_windows": 1}) as rig:
        with Client(rig.url) as client:
            reply = client.perplexity(client.upload(text))
        resident = rig.resources()["megabytes/replicas"]
    ids = list(bundle.tokenizer.ids(text))
    error = abs(np.log(reply.perplexity) - sliding_loss(model, ids, len(ids), 1))
    size = bundle.graph("fp32").with_suffix(".weights").stat().st_size
    typer.echo(f"{size / 1e9:.1f} GB of weights, {resident:.0f} MB in the replica. {reply.usage}")
    typer.echo(f"Its loss is within {error:.1e} of transformers'.")
    raise typer.Exit(int(error > 1e-4))


if __name__ == "__main__":
    app()
