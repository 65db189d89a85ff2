"""Block matching: a transition is a change that no movement of the picture's parts explains."""

from dataclasses import dataclass

import numpy as np

from scenecol.shots.classic.samples import halved, luma, standardised
from scenecol.shots.classic.thresholds import TwinThreshold

# In pixels of the halved thumbnail, 32 by 18: a block is sought a tenth of the width away.
BLOCK_HEIGHT, BLOCK_WIDTH = 6, 4
REACH_DOWN, REACH_ACROSS = 2, 3


@dataclass(frozen=True)
class Motion(TwinThreshold):
    cut_floor: float = 0.12
    cut_ratio: float = 1.5
    low_floor: float = 0.08
    low_ratio: float = 1.2
    high: float = 0.48

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return standardised(halved(luma(pictures)))

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """What is left when each block has been compared with its best match."""
        count, height, width = after.shape
        # With the pairs on the last axis, every operation runs over long rows of memory.
        margins = (REACH_DOWN, REACH_DOWN), (REACH_ACROSS, REACH_ACROSS), (0, 0)
        old, new = np.pad(np.moveaxis(before, 0, -1), margins, "edge"), np.moveaxis(after, 0, -1)
        old, new = np.ascontiguousarray(old), np.ascontiguousarray(new)
        tiled = height // BLOCK_HEIGHT, BLOCK_HEIGHT, width // BLOCK_WIDTH, BLOCK_WIDTH, count
        errors = [
            np.abs(new - old[down : down + height, across : across + width])
            .reshape(tiled)
            .mean(axis=(1, 3))
            for down, across in np.ndindex(2 * REACH_DOWN + 1, 2 * REACH_ACROSS + 1)
        ]
        return np.min(errors, axis=0).mean(axis=(0, 1))
