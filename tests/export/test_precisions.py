"""Each lower precision's graph, on whatever this machine can run it with."""

import numpy as np
import pytest

from tests.export.oracles import largest_change, random_ids, read_together
from tests.texts import prose
from unabridged_client.errors import ModelError
from unabridged_export.fidelity import Alternatives, compare
from unabridged_model.bundle.bundle import Bundle
from unabridged_model.bundle.manifest import Fidelity
from unabridged_model.reading.memory import dump_memory, load_memory
from unabridged_model.reading.window_reader import WindowReader
from unabridged_model.runtime import choice as runtime
from unabridged_model.runtime.choice import REFERENCE, choose_runtime, open_runner
from unabridged_model.runtime.device_runner import DeviceMemory, DeviceRunner
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.onnx_runner import OnnxRunner
from unabridged_model.runtime.openvino_runner import OpenVinoRunner
from unabridged_model.tasks.classify import Classify

RUNNERS = {
    "bf16": lambda bundle: OpenVinoRunner(bundle, "bf16", 1),
    "int8": lambda bundle: OnnxRunner(bundle, "int8", 1),
    "fp16": lambda bundle: DeviceRunner(bundle, "fp16", 1, "cpu"),
}
# Of the spread of the logits. Another window, or no memory, moves them by about all of it.
MOST_DRIFT = {"bf16": 0.15, "int8": 0.15, "fp16": 0.03}


def documents(manifest):
    """A long one, and a short one that will be mostly padding."""
    question = (11, 12, 13) if manifest.task == "qa" else ()
    room = Layout(manifest, question).room
    long = [*(random_ids(room, seed) for seed in range(3)), random_ids(30, 3)]
    return [(long, question), ([random_ids(2, 4)], question)]


@pytest.mark.parametrize("precision", RUNNERS)
@pytest.mark.parametrize(
    "model",
    [("xlnet", "span"), ("xlnet", "single_label"), ("roberta", "single_label")],
    ids="-".join,
)
def test_a_lower_precision_stays_near_fp32_in_a_padded_batch(bundles, model, precision):
    bundle = bundles(*model, precision=precision)
    exact, lower = (
        [
            heads
            for each in read_together(runner, bundle.manifest, documents(bundle.manifest))
            for heads in each
        ]
        for runner in (open_runner(bundle, REFERENCE, 1), RUNNERS[precision](bundle))
    )
    spread = np.ptp(np.concatenate([values for heads in exact for values in heads.values()]))
    changes = [largest_change(*pair) for pair in zip(exact, lower, strict=True)]
    assert 0 < np.max(changes) < MOST_DRIFT[precision] * spread  # NaN fails too


def test_int8_does_not_depend_on_its_batch(bundles):
    bundle = bundles("roberta", "single_label", precision="int8")
    runner, layout = RUNNERS["int8"](bundle), Layout(bundle.manifest)
    passes = [layout.frame(random_ids(40, seed)) for seed in range(4)]
    for window, together in zip(passes, runner.run(passes), strict=True):
        assert largest_change(runner.run([window])[0].heads, together.heads) < 1e-5


@pytest.mark.parametrize("precision", RUNNERS)
def test_storing_memory_changes_nothing(bundles, precision):
    bundle = bundles("xlnet", "span", precision=precision)
    runner, layout = RUNNERS[precision](bundle), Layout(bundle.manifest, (11,))
    [first] = runner.run([layout.frame(random_ids(layout.room))])
    stored = load_memory(dump_memory(first.memory, layout, "owner"), "owner")
    one, other = (runner.run([layout.frame(random_ids(9), m)])[0] for m in (first.memory, stored))
    assert largest_change(one.heads, other.heads) == 0
    assert isinstance(first.memory[0], DeviceMemory) == (precision == "fp16")


def test_the_gpu_runner_reads_as_the_reference_does(bundles):
    bundle = bundles("xlnet", "single_label")
    runners = DeviceRunner(bundle, "fp32", 1, "cpu"), open_runner(bundle, REFERENCE, 1)
    bound, plain = (WindowReader(bundle, runner).read(prose(200), Classify()) for runner in runners)
    assert bound == plain


def test_asking_for_a_gpu_where_none_works_is_an_error(bundles, monkeypatch):
    if not runtime._cuda_obstacle():
        pytest.skip("this machine has a GPU")
    bundle = bundles("xlnet", "single_label")
    with pytest.raises(ModelError, match="--device cpu"):
        choose_runtime(bundle, device="cuda")
    with pytest.raises(ModelError):
        DeviceRunner(bundle, "fp32", 1, "cuda")
    runtime._cuda_obstacle.cache_clear()
    monkeypatch.setattr(runtime.ctypes, "CDLL", lambda name: None)  # a driver, but no device
    assert runtime._cuda_obstacle.__wrapped__()


@pytest.mark.parametrize(
    ("passed", "working", "chosen"),
    [
        (["bf16", "fp16"], ["bf16", "fp16"], "fp16"),
        (["bf16"], ["bf16", "fp16"], "bf16"),
        (["bf16", "int8"], ["int8"], "int8"),
        ([], ["bf16", "int8"], "fp32"),
    ],
)
def test_auto_takes_the_fastest_that_works_and_passed(
    bundles, monkeypatch, passed, working, chosen
):
    def obstacle(one):
        return None if one.precision in working or one == REFERENCE else "no"

    monkeypatch.setattr(runtime, "_obstacle", obstacle)
    bundle = bundles("xlnet", "single_label")
    checks = {name: Fidelity.model_construct(has_passed=name in passed) for name in RUNNERS}
    manifest = bundle.manifest.model_copy(update={"precisions": checks})
    assert choose_runtime(Bundle(bundle.path, manifest)).precision == chosen


@pytest.mark.parametrize(("noise", "has_passed"), [(0.005, True), (0.5, False), (np.nan, False)])
def test_the_fidelity_check_fails_a_precision_that_drifts(bundles, noise, has_passed):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (24, 3))
    exact, lower = (
        [Alternatives(np.arange(3), row) for row in rows]
        for rows in (logits, logits + noise * random.normal(size=logits.shape))
    )
    manifest = bundles("xlnet", "single_label").manifest
    assert compare(manifest, exact, lower).has_passed == has_passed


def test_a_token_classifier_is_checked_token_by_token(bundles):
    bundle = bundles("xlnet", "tokens", precision="bf16")
    [output] = RUNNERS["bf16"](bundle).run([Layout(bundle.manifest).frame(random_ids(40))])
    [exact] = open_runner(bundle, REFERENCE, 1).run([Layout(bundle.manifest).frame(random_ids(40))])
    logits = output.heads["token_logits"]
    assert 0 < largest_change(exact.heads, output.heads) < MOST_DRIFT["bf16"] * np.ptp(logits)
    if fidelity := bundle.manifest.precisions["bf16"]:  # None where bf16 does not pay
        assert fidelity.num_windows > 1000
        assert fidelity.num_agreeing > 0.9 * fidelity.num_windows
