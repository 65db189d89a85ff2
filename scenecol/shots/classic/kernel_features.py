"""FXPAL's features: the distances between the frames around a gap, seen through a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecol.errors import UsageError
from scenecol.shots.classic.samples import Samples, histogram_distance, yuv_histograms

GRID = 4
STILL = 0.15
NEIGHBOURS = 11
CHOICES: dict[str, Sequence[object]] = {
    "kernel": ("ss", "dcs", "row", "cs", "fs"),
    "features": ("raw", "kernel"),
    "lag": (5, 10),
    "dimensions": range(1, 381),
    "kappa": range(1, NEIGHBOURS + 1),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are those of the shipped weights.

    Attributes:
        features: the `raw` distances that the kernel weighs, or their sums under the `kernel`.
        lag: L, the frames on each side of a gap.
        dimensions: more features than this are projected at random to this many.
        kappa: the neighbours that must vote for a transition. Fewer find more.
    """

    kernel: str = "fs"
    features: str = "raw"
    lag: int = 10
    dimensions: int = 48
    kappa: int = 6

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                is_range = isinstance(allowed, range)
                hint = f"1 to {allowed[-1]}" if is_range else ", ".join(map(str, allowed))
                raise UsageError(f"--{name} cannot be {value}. Choose from {hint}.")


def weights(kernel: str, lag: int, scale: int) -> np.ndarray:
    """The weight of each pair among `lag` frames before a gap and as many after it.

    Only pairs within `scale` frames of the gap count. Frame 0 is the first after the gap.
    """
    early, late = np.array(np.triu_indices(2 * lag, 1)) - lag
    is_across = (early < 0) & (late >= 0)
    shape = {
        "ss": (late - early == 1) * np.exp(-2 * (late / scale) ** 2),
        "dcs": late - early == scale,
        "row": (early == 0) | (late == 0),
        "cs": is_across,
        "fs": np.where(is_across, 1, -1),
    }[kernel] * ((early >= -scale) & (late < scale))
    return shape / np.abs(shape).sum()


def reduction(settings: Settings) -> np.ndarray:
    """The matrix that turns `pair_distances` into features.

    Picking a kernel's pairs, correlating with it and projecting at random are all linear.
    """
    lag = settings.lag
    if settings.features == "raw":
        # Far pairs are many. Untapered, they would outweigh those that show where a cut lies.
        early, late = np.array(np.triu_indices(2 * lag, 1)) - lag
        one = np.diag(1 / np.maximum(-early, late + 1))[:, weights(settings.kernel, lag, lag) != 0]
    else:
        one = np.stack([weights(settings.kernel, lag, s) for s in range(2, lag + 1)], axis=1)
    both = np.kron(np.eye(2), one)
    if both.shape[1] > settings.dimensions:
        random = np.random.default_rng(0).normal(size=(both.shape[1], settings.dimensions))
        both = both @ np.linalg.qr(random).Q
    return both.astype(np.float32)


def pair_distances(samples: Samples, gaps: np.ndarray, lag: int) -> np.ndarray:
    """(gaps, 2 * pairs) for consecutive gaps: by global histograms, then by those of blocks."""
    cells = yuv_histograms(samples.pictures(np.arange(gaps[0] + 1 - lag, gaps[-1] + 1 + lag)), GRID)
    apart = np.zeros((len(cells), 2, 2 * lag), np.float32)
    for which, looks in enumerate([cells.mean(axis=1, keepdims=True), cells]):
        for step in range(1, 2 * lag):
            apart[:-step, which, step] = histogram_distance(looks[:-step], looks[step:])
    early, late = np.triu_indices(2 * lag, 1)
    pairs = apart[np.arange(len(gaps))[:, None] + early, :, late - early]
    # Pattern counts for more than size, so a faint cut lies nearer to cuts than to movement.
    roots = np.sqrt(pairs).swapaxes(1, 2).reshape(len(gaps), -1)
    return roots / (roots.mean(axis=1, keepdims=True) + STILL)
