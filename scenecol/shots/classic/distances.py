"""Five detectors, each of which is only a distance between two pictures.

`TwinThreshold` finds the transitions. scripts/fit_detectors.py fitted its five thresholds for each.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import entr

from scenecol.media.quality import canny
from scenecol.shots.classic.histograms import histogram_distance, histograms, yuv_histograms
from scenecol.shots.classic.thresholds import TwinThreshold
from scenecol.shots.thumbnails import NOISE_LEVELS, flattened, halved, luma, standardised

# Canny's two slopes, in standard deviations a pixel.
WEAK_EDGE, STRONG_EDGE = 0.08, 0.16
# Added to each count of edge pixels, so that a picture with very few decides nothing.
EDGE_COUNT_FLOOR = 30

# In pixels of the halved thumbnail, 32 by 18: a block is sought up to a tenth of the width away.
BLOCK_HEIGHT, BLOCK_WIDTH = 6, 4
REACH_DOWN, REACH_ACROSS = 2, 3

# Six tones of grey, parted at these standard deviations from the picture's mean. The shift keeps
# the pixels of a blank picture, which all lie near 0, in one tone.
TONE_EDGES = np.array([-0.9, -0.45, 0, 0.45, 0.9], np.float32) + 0.1
# Added to the joint entropy, so that two nearly blank pictures are close.
ENTROPY_FLOOR = 0.5


@dataclass(frozen=True)
class Pixel(TwinThreshold):
    """Compares pixel by pixel. It is the simplest measure, and movement upsets it most."""

    cut_floor: float = 0.12
    cut_ratio: float = 1.5
    low_floor: float = 0.05
    low_ratio: float = 1.9
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return flattened(halved(pictures))

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The mean change of a pixel, as a share of the two pictures' contrast."""
        contrast = before.std(axis=1) + after.std(axis=1) + 2 * NOISE_LEVELS
        return np.abs(after - before).mean(axis=1) / contrast


@dataclass(frozen=True)
class Histogram(TwinThreshold):
    """Compares the colours in each part of the picture, which movement changes little."""

    cut_floor: float = 0.16
    cut_ratio: float = 1.5
    low_floor: float = 0.08
    low_ratio: float = 1.2
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return yuv_histograms(pictures)

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return histogram_distance(before, after)


@dataclass(frozen=True)
class Edge(TwinThreshold):
    """The edge change ratio: at a transition, edges appear and vanish far from the earlier ones."""

    cut_floor: float = 0.1
    cut_ratio: float = 1.2
    low_floor: float = 0.05
    low_ratio: float = 1.9
    high: float = 0.38

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, 2, pixels) bool: the edges, and what lies further than a pixel from any."""
        is_edge = canny(standardised(luma(pictures)), WEAK_EDGE, STRONG_EDGE)
        four_neighbours = ndimage.generate_binary_structure(rank=2, connectivity=1)
        is_near = ndimage.binary_dilation(is_edge, four_neighbours[None])
        return np.stack([flattened(is_edge), flattened(~is_near)], axis=1)

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The share of edges that vanish or the share that appear, whichever is larger."""

        def share_lost(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            was_edge, is_far = old[:, 0], new[:, 1]
            return (was_edge & is_far).sum(axis=1) / (was_edge.sum(axis=1) + EDGE_COUNT_FLOOR)

        return np.maximum(share_lost(before, after), share_lost(after, before))


@dataclass(frozen=True)
class Motion(TwinThreshold):
    """Block matching: a transition is a change that no movement of the picture's parts explains."""

    cut_floor: float = 0.12
    cut_ratio: float = 1.5
    low_floor: float = 0.08
    low_ratio: float = 1.2
    high: float = 0.48

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        return standardised(halved(luma(pictures)))

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The mean difference that is left between each block and its best match."""
        count, height, width = after.shape
        # With the pairs on the last axis, every operation runs over long rows of memory.
        old = np.ascontiguousarray(np.moveaxis(before, 0, -1))
        new = np.ascontiguousarray(np.moveaxis(after, 0, -1))
        old = np.pad(old, ((REACH_DOWN, REACH_DOWN), (REACH_ACROSS, REACH_ACROSS), (0, 0)), "edge")
        by_block = (height // BLOCK_HEIGHT, BLOCK_HEIGHT, width // BLOCK_WIDTH, BLOCK_WIDTH, count)
        block_errors = []
        for down, across in np.ndindex(2 * REACH_DOWN + 1, 2 * REACH_ACROSS + 1):
            errors = np.abs(new - old[down : down + height, across : across + width])
            block_errors.append(errors.reshape(by_block).mean(axis=(1, 3)))
        return np.min(block_errors, axis=0).mean(axis=(0, 1))


@dataclass(frozen=True)
class Entropy(TwinThreshold):
    """Mutual information: within a shot, a pixel's tone in one picture tells its next tone."""

    cut_floor: float = 0.0094
    cut_ratio: float = 1.2
    low_floor: float = 0.064
    low_ratio: float = 1.2
    high: float = 0.77

    def describe(self, pictures: np.ndarray) -> np.ndarray:
        """(pictures, height, width): the number of each pixel's tone."""
        return TONE_EDGES.searchsorted(standardised(halved(luma(pictures))))

    def distance(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The entropy that the two do not share, as a part of their joint entropy.

        It is large at a cut, which leaves no mutual information, and in a fade, which drains one
        picture's entropy.
        """
        tones = len(TONE_EDGES) + 1
        joint = histograms(before * tones + after, tones**2).reshape(-1, tones, tones)
        joint_entropy = entr(joint).sum(axis=(1, 2))
        old_shares, new_shares = joint.sum(axis=2), joint.sum(axis=1)
        separate_entropy = (entr(old_shares) + entr(new_shares)).sum(axis=1)
        mutual_information = separate_entropy - joint_entropy
        return (joint_entropy - mutual_information) / (joint_entropy + ENTROPY_FLOOR)
