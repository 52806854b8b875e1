"""`python -m loadtests`. A command stops by itself, writes a report, and fails if a check does."""

import os
import resource
import shutil
import subprocess
from pathlib import Path
from typing import Annotated, Literal

import typer

from loadtests import hosts
from loadtests.cases import before_the_load, in_process, make_cases
from loadtests.compose import Stack
from loadtests.models import QA, SENTIMENT, bundle_of, small_xlnet
from loadtests.rig import Rig
from loadtests.trials import (
    autoscaling,
    containers,
    fairness,
    monitoring,
    overload,
    scenario,
    sizing,
    soak,
    speedup,
    streaming,
)
from loadtests.waiting import until
from loadtests.watch import Gauges
from loadtests.workload import MIX, Kind, Workload
from unabridged_client.errors import InputError, UnabridgedError
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.reading.memory import stored_size

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Out = Annotated[Path, typer.Option(help="The report goes into a folder in here.")]
Source = Annotated[str, typer.Option(help="A bundle, checkpoint folder or Hugging Face id.")]
Users = Annotated[int, typer.Option(min=1, envvar="LOADTEST_USERS")]
Seconds = Annotated[int, typer.Option(min=5, envvar="LOADTEST_SECONDS")]

_OUT = Path("build/loadtests")
_LOW_PRECISION_TOLERANCE = 0.02


@app.command()
def run(
    name: Literal["short", "long", "uploads", "questions", "mixed"],
    url: Annotated[
        str | None,
        typer.Option(envvar="LOADTEST_URL", help="A running service. LOADTEST_API_KEY is its key."),
    ] = None,
    classifier: Source = SENTIMENT,
    answerer: Source = QA,
    users: Users = 4,
    seconds: Seconds = 60,
    out: Out = _OUT,
) -> None:
    """Run a scenario, on a service of its own unless there is a --url."""
    kinds, out = list(MIX) if name == "mixed" else [name], out / name
    if url:
        with Gauges(url) as gauges:
            report = scenario.run(url, _workload_of(gauges, kinds), users, seconds, gauges.load)
    else:
        sources = {"label": classifier} | ({} if name in ("short", "long") else {"qa": answerer})
        bundles = {model: bundle_of(source) for model, source in sources.items()}
        workload = _workload(kinds, bundles)
        with Rig(out, {"models": bundles}) as rig:
            report = scenario.run(rig.url, workload, users, seconds, rig.gauges.load, rig.resources)
    raise typer.Exit(report.conclude(out))


@app.command("autoscaling", help=autoscaling.__doc__)
def _autoscaling(classifier: Source = SENTIMENT, hold: int = 10, out: Out = _OUT) -> None:
    bundles, out = {"label": bundle_of(classifier)}, out / "autoscaling"
    workload = _workload(["uploads"], bundles)
    with Rig(out, {"models": bundles, "threads": 1} | autoscaling.SETTINGS) as rig:
        raise typer.Exit(autoscaling.run(rig, "label", workload, hold).conclude(out))


@app.command("speedup", help=speedup.__doc__)
def _speedup(
    classifier: Source = SENTIMENT, seconds: Seconds = 8, rounds: int = 3, out: Out = _OUT
) -> None:
    out = out / "speedup"
    raise typer.Exit(speedup.run(bundle_of(classifier), out, seconds, rounds).conclude(out))


@app.command("overload", help=overload.__doc__)
def _overload(
    classifier: Source = SENTIMENT, seconds: Seconds = 10, rounds: int = 5, out: Out = _OUT
) -> None:
    bundles, out = {"label": bundle_of(classifier)}, out / "overload"
    workload = _workload(["short"], bundles)
    with Rig(out, {"models": bundles} | overload.SETTINGS) as rig:
        raise typer.Exit(overload.run(rig, workload, seconds, rounds).conclude(out))


@app.command("fairness", help=fairness.__doc__)
def _fairness(
    classifier: Source = SENTIMENT,
    answerer: Source = QA,
    rounds: int = 3,
    only: Annotated[
        list[str] | None, typer.Option(help=f"One of {', '.join(fairness.KINDS)}.")
    ] = None,
    out: Out = _OUT,
) -> None:
    if unknown := set(only or ()) - set(fairness.KINDS):
        raise InputError(f"There is no case {min(unknown)!r}. Choose from {fairness.KINDS}.")
    bundles, out = {"label": bundle_of(classifier), "qa": bundle_of(answerer)}, out / "fairness"
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * fairness.NUM_LISTENERS), hard))
    with Rig(out, {"models": bundles} | fairness.SETTINGS) as rig:
        raise typer.Exit(fairness.run(rig, rounds, only or fairness.KINDS).conclude(out))


@app.command("soak", help=soak.__doc__)
def _soak(users: Users = 3, seconds: Seconds = 600, out: Out = _OUT) -> None:
    bundles, out = _small_xlnets(), out / "soak"
    workload = _workload(list(MIX), bundles)
    models = {"label": {"source": bundles["label"], "replicas": 2}, "qa": bundles["qa"]}
    with Rig(out, {"models": models} | soak.SETTINGS) as rig:
        raise typer.Exit(soak.run(rig, workload, list(models), users, seconds).conclude(out))


@app.command("monitoring", help=monitoring.__doc__)
def _monitoring(users: Users = 4, seconds: Seconds = 30, out: Out = _OUT) -> None:
    bundles, out = _small_xlnets(), out / "monitoring"
    workload = _workload(list(MIX), bundles)
    with Rig(out, {"models": bundles, "replicas": 2}) as rig:
        raise typer.Exit(monitoring.run(rig, workload, users, seconds).conclude(out))


@app.command()
def nodes(out: Out = _OUT) -> None:
    """A document survives the loss of the Ray node that is reading it."""
    _run_isolated("nodes", small_xlnet(), out / "nodes")


@app.command()
def failover(out: Out = _OUT) -> None:
    """Uploads and readings outlive an ingress, the Redis primary and a worker node."""
    _run_isolated("failover", small_xlnet(), out / "failover")


@app.command()
def sentinel(out: Out = _OUT) -> None:
    """Redis fails over while no name resolves, and starts again at other addresses."""
    _run_isolated("sentinel", out / "sentinel")


@app.command("containers", help=containers.__doc__)
def _containers(
    engine: Annotated[str | None, typer.Option(help="docker, or without it podman.")] = None,
    compose: Annotated[str | None, typer.Option(help="In place of `ENGINE compose`.")] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SOURCE", help="One each for questions, labels and vectors."),
    ] = None,
    image: Annotated[list[str] | None, typer.Option(help="In place of cpu, then slim.")] = None,
    seconds: Seconds = 20,
    out: Out = _OUT,
) -> None:
    if not (engine := engine or shutil.which("docker") or shutil.which("podman")):
        raise InputError("This needs Docker or podman, with Compose.")
    if not all("=" in each for each in model or ()):
        raise InputError("Write --model NAME=SOURCE.")
    models, out = dict(each.split("=", 1) for each in model or ()), out / "containers"
    stack = Stack(engine, compose or f"{engine} compose", models, out)
    raise typer.Exit(containers.run(stack, image or ["cpu", "slim"], seconds).conclude(out))


@app.command()
def corpus(
    part: Literal["memory", "ray-memory", "speedup", "hosts", "s3"],
    classifier: Annotated[str | None, typer.Option(help="In place of a small XLNet.")] = None,
    rows: Annotated[int | None, typer.Option(min=100)] = None,
    out: Out = _OUT,
) -> None:
    """A corpus run's memory, its speed on two workers, the loss of a host, or a kill on S3."""
    bundle = bundle_of(classifier) if classifier else small_xlnet()
    _run_isolated("corpus", bundle, out / part / "corpus", part, rows or 0)


def _run_isolated(trial: str, *arguments: object) -> None:
    if not hosts.can_isolate():
        raise InputError("This needs Linux, iproute2, and root or user namespaces.")
    command = hosts.isolated(f"loadtests.trials.{trial}", *map(str, arguments))
    raise typer.Exit(subprocess.call(command))


@app.command("sizing", help=sizing.__doc__)
def _sizing(uploads: Annotated[int, typer.Option(min=100)] = 10_000, out: Out = _OUT) -> None:
    bundle, out = small_xlnet(window=512), out / "sizing"
    budget = sizing.NUM_MEMORIES * stored_size(Bundle.open(bundle).manifest)
    with Rig(out, {"models": {"label": bundle}, "memory_budget": budget, "threads": 1}) as rig:
        raise typer.Exit(sizing.run(rig, uploads).conclude(out))


@app.command("streaming", help=streaming.__doc__)
def _streaming(book: Annotated[Path, typer.Argument(exists=True)], out: Out = _OUT) -> None:
    config, out = {"models": {"label": small_xlnet(window=512)}, "threads": 1}, out / "streaming"
    with Rig(out, config) as rig:
        raise typer.Exit(streaming.run(rig, book.read_bytes()).conclude(out))


def _workload(kinds: list[Kind], bundles: dict[str, Path]) -> Workload:
    answerer = "qa" if "qa" in bundles else None
    return Workload(cases=make_cases(kinds, in_process(bundles), "label", answerer))


def _workload_of(service: Gauges, kinds: list[Kind]) -> Workload:
    """For the first model of each task that a running service has."""
    if key := os.environ.get("LOADTEST_API_KEY"):
        service.headers["Authorization"] = f"Bearer {key}"
    until(service.is_ready, f"{service.base_url} to be ready", 900)
    if not (response := service.get("/v1/models")).is_success:
        raise InputError(f"The service does not list its models: {response.text}")
    models = {model["task"]: model for model in reversed(response.json()["models"])}
    needed = {"qa" if kind == "questions" else "classify" for kind in kinds}
    if missing := needed - models.keys():
        raise InputError(f"This scenario needs a model whose task is {missing.pop()}.")
    classifier, answerer = (models.get(task, {}).get("name") for task in ("classify", "qa"))
    workload = Workload(cases=make_cases(kinds, before_the_load(service), classifier, answerer))
    if any(model["precision"] != "fp32" for model in models.values()):
        workload.tolerance = _LOW_PRECISION_TOLERANCE
    return workload


def _small_xlnets() -> dict[str, Path]:
    return {"label": small_xlnet(), "qa": small_xlnet(answers=True)}


if __name__ == "__main__":
    try:
        app(prog_name="python -m loadtests")
    except (UnabridgedError, TimeoutError, subprocess.SubprocessError) as error:
        raise SystemExit(f"Error: {error}") from None
