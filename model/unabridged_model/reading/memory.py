"""Segment memory in its stored form."""

import zlib

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from unabridged_model.bundle.manifest import Manifest
from unabridged_model.runtime.passes import Memory

FORMAT = 1


def stored_size(manifest: Manifest) -> int:
    """The most bytes that `dump_memory` gives for this bundle."""
    header = 128 * (manifest.memory_layers + 1)
    return header + manifest.memory_layers * manifest.memory * manifest.memory_width * 4


def dump_memory(memory: Memory, owner: str) -> bytes:
    """Serialise memory, sealed with the name of the reading and window that it belongs to."""
    layers = tuple(np.ascontiguousarray(layer) for layer in memory)
    tensors = {str(number): layer for number, layer in enumerate(layers)}
    return safetensors.numpy.save({**tensors, "seal": np.array(_seal(layers, owner), np.int64)})


def load_memory(blob: bytes, owner: str) -> Memory | None:
    """The memory in `blob`, or None if it is damaged or another owner's."""
    try:
        tensors = safetensors.numpy.load(blob)
        memory = tuple(tensors[str(number)] for number in range(len(tensors) - 1))
        return memory if tensors["seal"].tolist() == _seal(memory, owner) else None
    except (SafetensorError, KeyError):
        return None


def _seal(memory: Memory, owner: str) -> list[int]:
    checksum = zlib.crc32(owner.encode())
    for layer in memory:
        checksum = zlib.crc32(layer.data, checksum)
    return [FORMAT, checksum]
