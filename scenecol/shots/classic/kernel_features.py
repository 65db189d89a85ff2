"""The features of the `kernel` detector: the distances among the frames around a gap.

Every pair among the `lag` frames before a gap and the `lag` after it has a distance. A kernel is a
pattern of weights over those pairs. Frame 0 is the first after the gap, and -1 the last before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecol.errors import UsageError
from scenecol.shots.classic.histograms import histogram_distance, yuv_histograms
from scenecol.shots.classic.samples import Samples, blocks
from scenecol.shots.thumbnails import flattened

VOTERS = 11
# The number of raw features at the longest lag: 190 pairs, with two distances each.
MAX_DIMENSIONS = 380
# Added to the mean distance before dividing by it, so that noise in a still shot stays small.
DISTANCE_FLOOR = 0.15
CHOICES: dict[str, Sequence[object]] = {
    "kernel": ("ss", "dcs", "row", "cs", "fs"),
    "features": ("raw", "kernel"),
    "lag": (5, 10),
    "dimensions": range(1, MAX_DIMENSIONS + 1),
    "kappa": range(1, VOTERS + 1),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the shipped weights.

    Attributes:
        kernel: which pairs count; see `kernel_weights`.
        features: the `raw` distances that the kernel weighs, or their sums under the `kernel`.
        lag: the paper's L, the frames on each side of a gap.
        dimensions: more features than this are projected at random to this many.
        kappa: how many of the VOTERS must vote for a transition. Fewer find more.
    """

    kernel: str = "fs"
    features: str = "raw"
    lag: int = 10
    dimensions: int = 48
    kappa: int = 6

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if value not in allowed:
                is_range = isinstance(allowed, range)
                hint = f"1 to {allowed[-1]}" if is_range else ", ".join(map(str, allowed))
                raise UsageError(f"--{name} cannot be {value}. Choose from {hint}.")


def describe_gaps(samples: Samples, lag: int, matrix: np.ndarray) -> np.ndarray:
    """(gaps, dimensions): the features of every gap. `matrix` comes from `reduction`."""
    features = np.zeros((len(samples) - 1, matrix.shape[1]), np.float32)
    for gaps in blocks(len(features)):
        features[gaps] = pair_distances(samples, gaps, lag) @ matrix
    return features


def pair_distances(samples: Samples, gaps: np.ndarray, lag: int) -> np.ndarray:
    """(gaps, 2 * pairs) for consecutive gaps: by whole pictures' histograms, then by cells'."""
    pictures = samples.pictures(np.arange(gaps[0] + 1 - lag, gaps[-1] + 1 + lag))
    of_cells = yuv_histograms(pictures)
    of_wholes = of_cells.mean(axis=1, keepdims=True)
    # Neighbouring gaps share most of their pairs, so each picture is compared once with later ones.
    to_later = np.zeros((len(pictures), 2, 2 * lag), np.float32)
    for kind, histograms in enumerate([of_wholes, of_cells]):
        for step in range(1, 2 * lag):
            to_later[:-step, kind, step] = histogram_distance(histograms[:-step], histograms[step:])

    early, late = _pairs(lag)
    early_picture = np.arange(len(gaps))[:, None] + lag + early
    distances = to_later[early_picture, :, late - early]  # (gaps, pairs, 2)
    # Pattern counts for more than size, so that a faint cut lies nearer to cuts than to movement.
    roots = flattened(np.sqrt(distances).swapaxes(1, 2))
    return roots / (roots.mean(axis=1, keepdims=True) + DISTANCE_FLOOR)


def reduction(settings: Settings) -> np.ndarray:
    """The (2 * pairs, dimensions) matrix that turns `pair_distances` into features.

    Picking a kernel's pairs, summing under it and projecting at random are all linear.
    """
    kernel, lag = settings.kernel, settings.lag
    if settings.features == "raw":
        # Far pairs are many. Untapered, they would outweigh those that show where a cut lies.
        early, late = _pairs(lag)
        taper = 1 / np.maximum(-early, late + 1)
        is_weighed = kernel_weights(kernel, lag, scale=lag) != 0
        matrix = np.diag(taper)[:, is_weighed]
    else:
        at_each_scale = [kernel_weights(kernel, lag, scale) for scale in range(2, lag + 1)]
        matrix = np.stack(at_each_scale, axis=1)
    matrix = np.kron(np.eye(2), matrix)  # The same again for the second kind of distance.

    feature_count = matrix.shape[1]
    if feature_count > settings.dimensions:
        random = np.random.default_rng(0).normal(size=(feature_count, settings.dimensions))
        matrix = matrix @ np.linalg.qr(random).Q
    return matrix.astype(np.float32)


def kernel_weights(kernel: str, lag: int, scale: int) -> np.ndarray:
    """(pairs,): the weight of each pair. Only those within `scale` frames of the gap have any."""
    early, late = _pairs(lag)
    is_across = (early < 0) & (late >= 0)
    kernels = {
        # Scale space: adjacent frames, under a bell curve.
        "ss": (late - early == 1) * np.exp(-2 * (late / scale) ** 2),
        # Diagonal cross similarity: frames that are `scale` apart.
        "dcs": late - early == scale,
        # The first new frame against each of the others.
        "row": (early == 0) | (late == 0),
        # Cross similarity: every pair that has the gap between it.
        "cs": is_across,
        # Full similarity: the same, and change on one side of the gap counts against a boundary.
        "fs": np.where(is_across, 1, -1),
    }
    is_within_scale = (early >= -scale) & (late < scale)
    weights = kernels[kernel] * is_within_scale
    return weights / np.abs(weights).sum()


def _pairs(lag: int) -> tuple[np.ndarray, np.ndarray]:
    """The earlier and the later frame of each pair."""
    early, late = np.triu_indices(2 * lag, 1)
    return early - lag, late - lag
