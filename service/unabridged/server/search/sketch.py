"""One bit for each number of a vector, from which its cosine with a query can be estimated.

Vectors of one model point much the same way, so the bits are the signs of a vector less the mean.
"""

from collections.abc import Mapping

import numpy as np

from unabridged.server.search.rows import Array

_FAINT = 0.6  # a query's numbers are left out if they are below this share of their usual size


def of(vectors: Array) -> dict[str, Array]:
    centre = vectors.mean(axis=0)
    rest = vectors - centre
    return {
        "centre": centre,
        "signs": np.ascontiguousarray(_packed(rest > 0).T),  # [words, rows]
        "scales": np.square(rest).sum(axis=1) / np.abs(rest).sum(axis=1).clip(1e-12),
        "offsets": rest @ centre,
    }


def cosines(sketch: Mapping[str, Array], query: Array) -> Array:
    """q.x = q.c + c.(x - c) + (q - c).(x - c), of which only the last is an estimate."""
    rest = query - sketch["centre"]
    sizes, energy = np.abs(rest), rest @ rest
    is_clear = sizes >= _FAINT * np.sqrt(energy / len(rest))
    signs, mask = _packed(np.array([rest > 0, is_clear]))[:, :, None]
    differing = np.bitwise_count((sketch["signs"] ^ signs) & mask).sum(axis=0, dtype=np.int16)
    agreement = np.count_nonzero(is_clear) - 2 * differing.astype(np.float32)
    scale = energy / max(sizes @ is_clear, 1e-12)
    return np.asarray(
        query @ sketch["centre"] + sketch["offsets"] + scale * sketch["scales"] * agreement
    )


def _packed(bits: Array) -> Array:
    """[rows, bits] to [rows, words of 64]."""
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), bool)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1).view("<u8")
