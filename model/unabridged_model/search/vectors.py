"""Vectors, and the form in which they are stored."""

import base64

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


def unit(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    """Scaled to length 1, along the last axis."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def encode(vector: Vector) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def decode(vector: str) -> Vector:
    return np.frombuffer(base64.b64decode(vector), "<f4")
