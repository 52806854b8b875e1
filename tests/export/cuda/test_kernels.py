"""What ONNX Runtime's CUDA provider makes of our graphs. The stubs compute nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.export.cuda import stubs
from tests.needs import need

FUSED = "attention_kernel_batched_impl"
SHAPE_ARITHMETIC = {"Add", "Concat", "Div", "Mul", "Squeeze", "Sub"}


@pytest.fixture(scope="module")
def with_stubs(tmp_path_factory):
    need(stubs.PROVIDER.exists(), "Install onnxruntime-gpu.")
    need(shutil.which("gcc"), "Install gcc.")
    stubs.build(folder := tmp_path_factory.mktemp("cuda"))
    env = os.environ | {"LD_LIBRARY_PATH": str(folder)}
    return lambda *args: subprocess.check_output([sys.executable, *args], env=env, text=True)


@pytest.mark.parametrize("family", ["xlnet", "roberta"])
def test_the_card_runs_all_but_shapes_and_attention_is_fused(bundles, with_stubs, family):
    bundle = bundles(family, "span", precision="fp16")
    lines = with_stubs("-m", stubs.__name__, bundle.path, "fp16").splitlines()
    on_cpu = {line.split()[1] for line in lines if line.startswith("CPUExecutionProvider")}
    assert on_cpu <= SHAPE_ARITHMETIC
    assert not [line for line in lines if "Memcpy" in line]
    num_nodes = lines.count("CUDAExecutionProvider Attention")
    assert sum(FUSED in line for line in lines) == stubs.NUM_WINDOWS * num_nodes > 0


def test_a_card_whose_kernels_do_not_run_fails_the_probe(with_stubs):
    probe = "from unabridged_model.runtime.device_runner import *; print(cuda_obstacle())"
    launched, *_, obstacle = with_stubs("-c", probe).splitlines()
    assert "Sigmoid" in launched
    assert "cannot run on this card" in obstacle
