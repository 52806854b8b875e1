"""Stand-ins for CUDA's libraries, with which ONNX Runtime's real CUDA provider loads and runs.

Usage, with the stubs on LD_LIBRARY_PATH: python -m tests.export.cuda.stubs BUNDLE PRECISION
It reads two windows, and prints where each node runs and each kernel that is launched.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from unabridged_model.bundle.bundle import Bundle
from unabridged_model.runtime.device_runner import DeviceRunner
from unabridged_model.runtime.layout import Layout
from unabridged_model.runtime.onnx_runner import onnxruntime

PROVIDER = Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
CARD = Path(__file__).with_name("card.c")
NUM_WINDOWS = 2  # a full one, and a short one with its memory


def build(folder):
    """A library for each that the provider needs, with the symbols that it takes from there."""
    listed = subprocess.check_output(["nm", "-D", "--undefined-only", PROVIDER], text=True)
    symbols = {"libcurand.so.10": [], "libcuda.so.1": re.findall(r" (cu\w+)$", listed, re.M)}
    for name, library in re.findall(r"(\w+)@(libcu\S+)", listed):
        symbols.setdefault(library, []).append(name)
    for library, names in symbols.items():
        source = folder / f"{library}.c"
        source.write_text("".join(f"__attribute__((weak)) int {x}() {{return 0;}}" for x in names))
        sources = [source, CARD] if library.startswith("libcudart") else [source]
        linked = f"-Wl,-soname,{library},--default-symver"
        subprocess.check_call(["gcc", "-shared", "-fPIC", linked, "-o", folder / library, *sources])


class Recording(onnxruntime.SessionOptions):
    def __init__(self):
        super().__init__()
        self.add_session_config_entry("session.record_ep_graph_assignment_info", "1")


def main(path, precision):
    onnxruntime.SessionOptions = Recording
    bundle = Bundle.open(Path(path))
    runner = DeviceRunner(bundle, precision, 1, "cuda")
    layout = Layout(bundle.manifest, (11, 12, 13) if bundle.manifest.task == "qa" else ())
    [first] = runner.run([layout.frame(np.full(layout.room, 20))])
    runner.run([layout.frame(np.full(21, 20), first.memory)])
    for part in runner._session.get_provider_graph_assignment_info():
        for node in part.get_nodes():
            print(part.ep_name, node.op_type)


if __name__ == "__main__":
    main(*sys.argv[1:])
