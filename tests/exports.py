"""Tiny bundles, kept between runs for as long as nothing that they depend on changes."""

import contextlib
import functools
import hashlib
import importlib.metadata
import platform
import shutil
import sys
import time
from pathlib import Path
from unittest.mock import patch

from filelock import FileLock

ROOT = Path(__file__).parents[1]
INPUTS = (
    "client/**/*",
    "export/**/*",
    "model/**/*",
    "tests/checkpoints.py",
    "tests/decoders.py",
    "tests/exports.py",
    "tests/release/scripts/export_bundles.py",
)
_UNUSED_SECONDS = 24 * 3600


@functools.cache  # Ray adds libraries of its own to the path as it is imported
def _machine():
    """The libraries, and the processor, which decides the precisions that are checked."""
    facts = [f"{each.name}=={each.version}" for each in importlib.metadata.distributions()]
    with contextlib.suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        facts += [line for line in lines if line.startswith(("flags", "Features"))]
    return repr([sys.version, platform.machine(), sorted(set(facts))])


def digest(root=ROOT):
    whole = hashlib.sha256(_machine().encode())
    for path in sorted(path for pattern in INPUTS for path in root.glob(pattern)):
        if path.is_file() and "__pycache__" not in path.parts:
            whole.update(repr((path.relative_to(root).as_posix(), path.read_bytes())).encode())
    return whole.hexdigest()[:16]


def current_folder(root=ROOT):
    """Where this state of the source keeps its bundles. Those of others go after a day."""
    folder = root / "build" / "test-bundles" / digest(root)
    folder.mkdir(parents=True, exist_ok=True)
    folder.touch()
    for other in folder.parent.iterdir():
        if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
            shutil.rmtree(other, ignore_errors=True)
    return folder


def discard_if_outdated(folder, root=ROOT):
    """Source that was edited during a run may have made some of its bundles."""
    if folder.name != digest(root):
        shutil.rmtree(folder, ignore_errors=True)


def exported(kept, checkpoints, architecture, head, **options):
    """The folder in `kept` of that tiny checkpoint's bundle, which is exported if it is missing."""
    out = kept / _name(architecture, head, options)
    if not out.exists():
        with shared_trace(kept, architecture, head, **options) as layout:
            if not out.exists():  # another worker may have got there first
                from unabridged_export.export import export

                source = str(checkpoints(architecture, head))
                export(source, out, **layout | {"precision": "fp32"} | options)
    return out


@contextlib.contextmanager
def shared_trace(kept, architecture, head, **options):
    """For a block that exports that tiny checkpoint, with the layout that this yields."""
    from unabridged_export import export

    options.pop("precision", None)
    name = _name(architecture, head, options)
    once = functools.partial(_trace_once, export.trace, kept / f"{name}.trace")
    with FileLock(kept / f"{name}.wanted"), patch.object(export, "trace", once):
        yield {"window": 64, "overlap": 16, "memory": 48 * (architecture == "xlnet")} | options


def _name(architecture, head, options):
    return "-".join([architecture, head, *(f"{k}{v}" for k, v in sorted(options.items()))])


def _trace_once(trace, file, network, manifest):
    """Tracing is nearly all of an export, and is the same for every precision."""
    import onnx_ir as ir

    if file.exists():
        return ir.load(file, "protobuf")
    keep_onnx_functions()
    traced = trace(network, manifest)
    ir.save(traced, draft := file.with_suffix(".draft"), "protobuf")
    draft.rename(file)
    return traced


@functools.cache
def keep_onnx_functions():
    """For every trace, torch would parse the source of 500 ONNX functions anew."""
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))
