"""The default detector: small temporal networks that read how sparse samples differ.

They run on NumPy, as importing torch takes longer than finding a short film's shots.
scripts/train_detector.py trains them.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from scenecol.errors import ModelError
from scenecol.media.decode import thread_count
from scenecol.media.reel import MIN_GAP_SECONDS, Density, Reel
from scenecol.shots.cuts import locate_cuts
from scenecol.shots.detector import WEIGHTS, Detection
from scenecol.shots.fades import add_contrast_fades, join_fades
from scenecol.shots.gap_features import HEIGHT, REACH, WIDTH, gap_features
from scenecol.shots.thumbnails import mean_change
from scenecol.support.arrays import true_runs
from scenecol.timeline.values import Transition, TransitionKind

# For each gap, a network gives the logits of no transition and of each of KINDS. Its last logit
# says whether the gap is central, which means in the middle half of a transition.
KINDS: tuple[TransitionKind, ...] = ("cut", "dissolve", "fade", "wipe")
OUTPUTS = 1 + len(KINDS) + 1
DILATIONS = (1, 2, 4, 8, 16, 1, 3)
TAPS = 3

# Gaps are taken in blocks: large ones that keep memory flat, and small ones that fit a CPU's cache.
NETWORK_BLOCK = 16_384
FEATURE_BLOCK = 384
MAX_FEATURE_THREADS = 4

# Probabilities. A gradual transition must be surer than a cut, because movement can mimic one.
POSSIBLE = 0.15
DOUBTFUL = 0.3
LIKELY = 0.5
SURE = 0.7
CERTAIN = 0.8

# A gap this long, over which the picture changes by this many levels, may hide a brief shot.
WIDE_GAP_SECONDS = 0.15
WIDE_GAP_LEVELS = 20


class GapRun(NamedTuple):
    """The gaps that one transition covers: from `first` up to, but not including, `stop`."""

    kind: TransitionKind
    first: int
    stop: int


class Learned:
    """An ensemble of networks, which give each gap the probability of each kind of transition."""

    density: Density = "sparse"
    size = (WIDTH, HEIGHT)

    def __init__(self, weights: Path = WEIGHTS["learned"]) -> None:
        try:
            stacked = load_file(weights)  # Each tensor has a first axis for the members.
            member_count = len(stacked["enter.weight"])
        except (SafetensorError, KeyError) as error:
            raise ModelError(
                f"{weights}: holds no weights of this detector. Give a file that "
                "scripts/train_detector.py wrote."
            ) from error
        self._members = []
        for member in range(member_count):
            self._members.append({name: tensor[member] for name, tensor in stacked.items()})

    def detect(self, reel: Reel, span: tuple[int, int] | None = None) -> Detection:
        """Look at the whole reel, or from the first frame of `span` to its last."""
        reel.fetch(_frames_in_wide_gaps(reel, sample_frames(reel, span)))
        frames = sample_frames(reel, span)
        kinds, central = self._probabilities(reel, frames)

        cuts, gradual = [], []
        for kind, first, stop in _group_gaps(kinds, central):
            before, after = int(frames[first]), int(frames[stop])
            if kind == "cut" or stop - first == 1:
                cuts.append((before, after))
            else:
                # The true ends lie somewhere in the outer gaps, so half a gap is left out of each.
                half_gap = int(frames[first + 1] - before - 1) // 2
                gradual.append(Transition(kind, before + 1 + half_gap, after - half_gap))
        found = locate_cuts(reel, cuts) + gradual
        found = add_contrast_fades(reel, frames, found)
        found = join_fades(reel, frames, found)
        return Detection(found, frames[1:], signal=kinds.sum(axis=1))

    def _probabilities(self, reel: Reel, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(gaps, KINDS) for each kind of transition, and (gaps,) for being central to one."""

        def mean_logits(block_frames: np.ndarray) -> np.ndarray:
            inputs = features(reel, block_frames)
            return np.mean([network(member, inputs) for member in self._members], axis=0)

        blocks = [np.zeros((0, OUTPUTS), np.float32)]  # A film of one frame has no gap.
        for first in range(0, len(frames) - 1, NETWORK_BLOCK):
            blocks.append(_block(mean_logits, frames, first, NETWORK_BLOCK, margin=sum(DILATIONS)))
        logits = np.concatenate(blocks)
        kind_logits, central_logits = logits[:, :-1], logits[:, -1]
        odds = np.exp(kind_logits - kind_logits.max(axis=1, keepdims=True))
        softmax = odds / odds.sum(axis=1, keepdims=True)
        sigmoid = 0.5 + 0.5 * np.tanh(central_logits / 2)  # This form cannot overflow.
        return softmax[:, 1:], sigmoid


def sample_frames(reel: Reel, span: tuple[int, int] | None = None) -> np.ndarray:
    """Thin the decoded frames to MIN_GAP_SECONDS apart, keeping the first and the last."""
    frames = reel.frames
    if span:
        first, last = span
        frames = frames[frames.searchsorted(first) : frames.searchsorted(last, "right")]
    kept = []
    next_seconds = -np.inf
    for frame, seconds in zip(frames.tolist(), reel.film.times[frames].tolist(), strict=True):
        if seconds >= next_seconds:
            kept.append(frame)
            next_seconds = seconds + MIN_GAP_SECONDS
    return np.unique([*kept, frames[-1]])


def features(reel: Reel, frames: np.ndarray) -> np.ndarray:
    """The network's (gaps, features) inputs for the samples at these frames."""

    def measure(block_frames: np.ndarray) -> np.ndarray:
        return gap_features(reel.pictures(block_frames), reel.film.times[block_frames])

    block_at = partial(_block, measure, frames, size=FEATURE_BLOCK, margin=REACH)
    with ThreadPoolExecutor(min(thread_count(), MAX_FEATURE_THREADS)) as pool:
        blocks = pool.map(block_at, range(0, len(frames) - 1, FEATURE_BLOCK))
        return np.concatenate(list(blocks))


def network(weights: Mapping[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Residual dilated convolutions: (gaps, features) to (gaps, OUTPUTS) logits."""

    def linear(name: str, values: np.ndarray) -> np.ndarray:
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def relu(values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 0)

    standardised = (inputs - weights["mean"]) / weights["spread"]
    state = linear("enter", standardised)
    for layer, dilation in enumerate(DILATIONS):
        # A convolution is a linear layer over a gap and the gaps `dilation` before and after it.
        padded = np.pad(relu(state), ((dilation, dilation), (0, 0)))
        taps = np.hstack([padded[tap * dilation :][: len(state)] for tap in range(TAPS)])
        hidden = relu(linear(f"look.{layer}", taps))
        state = state + linear(f"mix.{layer}", hidden)
    return linear("leave", relu(state))


def _block(
    compute: Callable[[np.ndarray], np.ndarray],
    frames: np.ndarray,
    first: int,
    size: int,
    margin: int,
) -> np.ndarray:
    """The rows of `size` gaps from gap `first` on, computed with `margin` more gaps at each end."""
    start = max(first - margin, 0)
    rows = compute(frames[start : first + size + margin + 1])
    return rows[first - start :][:size]


def _frames_in_wide_gaps(reel: Reel, frames: np.ndarray) -> Iterator[int]:
    """The frames that were skipped where a brief shot could lie."""
    gap_seconds = np.diff(reel.film.times[frames])
    for gap in np.flatnonzero(gap_seconds > WIDE_GAP_SECONDS):
        before, after = reel.pictures(frames[gap : gap + 2]).astype(np.int16)
        if mean_change(before, after) > WIDE_GAP_LEVELS:
            yield from range(frames[gap] + 1, frames[gap + 1])


def _group_gaps(kinds: np.ndarray, central: np.ndarray) -> Iterator[GapRun]:
    """Group gaps into transitions, by their (gaps, KINDS) and (gaps,) probabilities."""
    any_kind = kinds.sum(axis=1)
    for first, stop in _possible_transitions(any_kind, central):
        kind = KINDS[kinds[first:stop].sum(axis=0).argmax()]
        peak = any_kind[first:stop].max()
        if kind == "cut" and peak >= LIKELY:
            cut_gaps = first + _cut_gaps(kinds[first:stop, KINDS.index("cut")])
            for gap in cut_gaps.tolist():
                yield GapRun(kind, gap, gap + 1)
        elif peak >= SURE and central[first:stop].max() >= DOUBTFUL:
            inside = first + np.flatnonzero(any_kind[first:stop] > DOUBTFUL)
            yield GapRun(kind, int(inside[0]), int(inside[-1]) + 1)


def _possible_transitions(any_kind: np.ndarray, central: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and the stop gap of each run that may hold a transition.

    Transitions that touch are parted at the least central gap between their centres.
    """
    for first, stop in true_runs(any_kind > POSSIBLE):
        centres = first + np.flatnonzero(central[first:stop] > LIKELY)
        splits = []
        for earlier, later in pairwise(centres.tolist()):
            between = central[earlier + 1 : later]
            if len(between) and between.min() < DOUBTFUL:
                splits.append(earlier + 1 + int(between.argmin()))
        yield from pairwise([first, *splits, stop])


def _cut_gaps(probabilities: np.ndarray) -> np.ndarray:
    """Which gaps of a run hold a cut: its likeliest, each likely peak, and each certain one."""
    padded = np.pad(probabilities, 1)
    is_peak = probabilities >= np.maximum(padded[:-2], padded[2:])
    is_likely = probabilities >= min(LIKELY, probabilities.max())
    return np.flatnonzero((is_peak & is_likely) | (probabilities > CERTAIN))
