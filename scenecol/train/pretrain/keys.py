"""The positive key: which shots each query may be paired with."""

import numpy as np
from numpy.typing import NDArray

from scenecol.support import neighbours
from scenecol.train.pretrain.settings import KeyChoice, Settings


def nearest_steps(
    embeddings: NDArray[np.floating], settings: Settings, gpu: int | None = None
) -> NDArray[np.int16]:
    """Return (shots, key_choices): the steps from each shot of a film to its nearest neighbours.

    Rows are padded with 0 where the film has too few shots.
    """
    lengths = np.linalg.norm(embeddings, axis=1, keepdims=True)
    unit = embeddings / np.maximum(lengths, 1e-12)
    found = neighbours.nearest_in_window(unit, settings.window, settings.key_choices, gpu)
    steps = found - np.arange(len(found))[:, None]
    return np.where(found == neighbours.NO_NEIGHBOUR, 0, steps).astype(np.int16)


def draw_steps(
    nearest: NDArray[np.int16], settings: Settings, random: np.random.Generator
) -> NDArray[np.int64]:
    """Return (shots,): the step from each shot of a film, of two shots or more, to its key."""
    shots = np.arange(len(nearest))
    if settings.keys == KeyChoice.self:
        return np.zeros_like(shots)
    if settings.keys == KeyChoice.nearest:
        choices = np.maximum(np.count_nonzero(nearest, axis=1), 1)
        return nearest[shots, random.integers(choices)].astype(np.int64)
    reach = 1 if settings.keys == KeyChoice.adjacent else settings.window
    steps = random.integers(-np.minimum(shots, reach), np.minimum(shots[::-1], reach))
    return steps + (steps >= 0)
