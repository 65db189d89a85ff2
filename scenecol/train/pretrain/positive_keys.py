"""Choose each query's positive key. A key is given as its offset in shots from the query."""

import numpy as np
from numpy.typing import NDArray

from scenecol.support import neighbours
from scenecol.support.arrays import unit_length
from scenecol.train.pretrain.settings import KeyChoice, Settings


def nearest_offsets(
    embeddings: NDArray[np.floating], settings: Settings, gpu: int | None = None
) -> NDArray[np.int16]:
    """Return (shots, key_choices): the offsets of the shots in the window most like each shot.

    `embeddings` are those of one film. Rows are padded with 0 where it has too few shots.
    """
    unit = unit_length(embeddings)
    nearest = neighbours.nearest_in_window(unit, settings.window, settings.key_choices, gpu)
    offsets = nearest - np.arange(len(nearest))[:, None]
    return np.where(nearest == neighbours.NO_NEIGHBOUR, 0, offsets).astype(np.int16)


def draw_offsets(
    nearest: NDArray[np.int16], settings: Settings, random: np.random.Generator
) -> NDArray[np.int64]:
    """Return (shots,): the offset of each shot's key, for a film of two shots or more.

    `nearest` is what `nearest_offsets` returned for the film.
    """
    shots = np.arange(len(nearest))
    if settings.keys == KeyChoice.self:
        return np.zeros_like(shots)
    if settings.keys == KeyChoice.nearest:
        choice_counts = np.maximum(np.count_nonzero(nearest, axis=1), 1)
        return nearest[shots, random.integers(choice_counts)].astype(np.int64)
    reach = 1 if settings.keys == KeyChoice.adjacent else settings.window
    shots_before = np.minimum(shots, reach)
    shots_after = np.minimum(shots[::-1], reach)
    offsets = random.integers(-shots_before, shots_after)
    return offsets + (offsets >= 0)  # This skips 0, the query itself.
