"""The edge change ratio: at a transition, edges appear and vanish far from the earlier ones."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scenecol.media.edges import canny
from scenecol.shots.classic.samples import luma, standardised
from scenecol.shots.classic.thresholds import TwinThreshold

# Added to each count of edge pixels, so that a picture with very few decides nothing.
FEW_PIXELS = 30


@dataclass(frozen=True)
class Edge(TwinThreshold):
    cut_floor: float = 0.1
    cut_ratio: float = 1.2
    low_floor: float = 0.05
    low_ratio: float = 1.9
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, 2, pixels) bool: the edges, and what lies further than a pixel from any."""
        edges = canny(standardised(luma(pictures)), low=0.08, high=0.16)
        is_near = ndimage.binary_dilation(edges, ndimage.generate_binary_structure(2, 1)[None])
        return np.stack([edges, ~is_near], axis=1).reshape(len(pictures), 2, -1)

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        def share_lost(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            return (old[:, 0] & new[:, 1]).sum(axis=1) / (old[:, 0].sum(axis=1) + FEW_PIXELS)

        return np.maximum(share_lost(before, after), share_lost(after, before))
