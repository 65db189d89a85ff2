"""Small operations on NumPy arrays."""

import numpy as np
from numpy.typing import NDArray


def true_runs(mask: NDArray[np.bool_]) -> list[list[int]]:
    """The first index and the stop index of each run of True in a one-dimensional mask."""
    changes = np.diff(mask, prepend=False, append=False)
    return np.flatnonzero(changes).reshape(-1, 2).tolist()


def unit_length(vectors: NDArray[np.floating], floor: float = 1e-30) -> NDArray[np.float32]:
    """Scale (..., dim) vectors to length 1. One shorter than `floor` is divided by `floor`."""
    squared_lengths = np.einsum("...d,...d->...", vectors, vectors, dtype=np.float64)
    lengths = np.maximum(np.sqrt(squared_lengths), floor)
    return np.multiply(vectors, 1 / lengths[..., None], dtype=np.float32)
