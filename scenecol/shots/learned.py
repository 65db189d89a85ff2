"""The default detector: small temporal networks over the similarities of sparse samples.

They run on NumPy, as importing torch takes longer than finding a short film's shots.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from scenecol.errors import ModelError
from scenecol.media.decode import thread_count
from scenecol.media.reel import MIN_GAP_SECONDS, Density, Reel
from scenecol.shots import similarities
from scenecol.shots.detector import WEIGHTS, Detection
from scenecol.shots.locate import add_plain_fades, join_fades, locate_cuts
from scenecol.timeline.values import Transition, TransitionKind

# The network's outputs: a softmax over no transition and KINDS, then whether a gap is central.
KINDS: tuple[TransitionKind, ...] = ("cut", "dissolve", "fade", "wipe")
DILATIONS = (1, 2, 4, 8, 16, 1, 3)
FEATURE_BLOCK = 384
NETWORK_BLOCK = 16_384
# Probabilities. A gradual transition must be surer than a cut, because movement can mimic one.
POSSIBLE, DOUBTFUL, LIKELY, SURE, CERTAIN = 0.15, 0.3, 0.5, 0.7, 0.8
# A gap this long, over which the picture changes by this many levels, may hide a brief shot.
WIDE_GAP_SECONDS, WIDE_GAP_CHANGE = 0.15, 20


class Learned:
    density: Density = "sparse"
    size = (similarities.WIDTH, similarities.HEIGHT)

    def __init__(self, weights: Path = WEIGHTS["learned"]) -> None:
        try:
            stacked = load_file(weights)
            count = len(stacked["enter.weight"])
        except (SafetensorError, KeyError) as error:
            raise ModelError(
                f"{weights}: holds no weights of this detector. Give a file that "
                "scripts/train_detector.py wrote."
            ) from error
        self._members = [{name: each[n] for name, each in stacked.items()} for n in range(count)]

    def detect(self, reel: Reel, span: tuple[int, int] | None = None) -> Detection:
        """Look at the whole reel, or from one decoded frame to another."""
        reel.fetch(_hidden_frames(reel, samples(reel, span)))
        frames = samples(reel, span)
        margin, outputs = sum(DILATIONS), [np.zeros((0, len(KINDS) + 2), np.float32)]
        for first in range(0, len(frames) - 1, NETWORK_BLOCK):
            start = max(first - margin, 0)
            block = features(reel, frames[start : first + NETWORK_BLOCK + margin + 1])
            votes = np.mean([network(member, block) for member in self._members], axis=0)
            outputs.append(votes[first - start :][:NETWORK_BLOCK])
        logits = np.concatenate(outputs)
        odds = np.exp(logits[:, :-1] - logits[:, :-1].max(axis=1, keepdims=True))
        kinds = odds[:, 1:] / odds.sum(axis=1, keepdims=True)
        central = 0.5 + 0.5 * np.tanh(logits[:, -1] / 2)

        cuts, gradual = [], []
        for first, stop, kind in events(kinds, central):
            before, after = int(frames[first]), int(frames[stop])
            if kind == "cut" or stop - first == 1:
                cuts.append((before, after))
            else:
                slack = int(frames[first + 1] - before - 1) // 2
                gradual.append(Transition(kind, before + 1 + slack, after - slack))
        found = add_plain_fades(reel, frames, locate_cuts(reel, cuts) + gradual)
        return Detection(join_fades(reel, frames, found), frames[1:], kinds.sum(axis=1))


def samples(reel: Reel, span: tuple[int, int] | None = None) -> np.ndarray:
    """Thin the decoded frames to MIN_GAP_SECONDS apart, keeping the first and the last."""
    frames, kept, due = reel.frames, [], -1.0
    if span:
        frames = frames[frames.searchsorted(span[0]) : frames.searchsorted(span[1], "right")]
    for frame, seconds in zip(frames.tolist(), reel.film.times[frames].tolist(), strict=True):
        if seconds >= due:
            kept.append(frame)
            due = seconds + MIN_GAP_SECONDS
    return np.unique([*kept, frames[-1]])


def _hidden_frames(reel: Reel, frames: np.ndarray) -> Iterator[int]:
    for gap in np.flatnonzero(np.diff(reel.film.times[frames]) > WIDE_GAP_SECONDS):
        before, after = reel.pictures(frames[gap : gap + 2]).astype(np.int16)
        if np.abs(after - before).mean() > WIDE_GAP_CHANGE:
            yield from range(frames[gap] + 1, frames[gap + 1])


def features(reel: Reel, frames: np.ndarray) -> np.ndarray:
    """(gaps, features), in blocks that fit a processor's cache."""

    def block(first: int) -> np.ndarray:
        start = max(first - similarities.REACH, 0)
        numbers = frames[start : first + FEATURE_BLOCK + similarities.REACH + 1]
        found = similarities.gap_features(reel.pictures(numbers), reel.film.times[numbers])
        return found[first - start :][:FEATURE_BLOCK]

    with ThreadPoolExecutor(min(thread_count(), 4)) as pool:
        return np.concatenate(list(pool.map(block, range(0, len(frames) - 1, FEATURE_BLOCK))))


def network(weights: Mapping[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Residual dilated convolutions: (gaps, features) to (gaps, outputs) logits."""

    def linear(name: str, values: np.ndarray) -> np.ndarray:
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    state = linear("enter", (inputs - weights["mean"]) / weights["spread"])
    for layer, dilation in enumerate(DILATIONS):
        padded = np.pad(np.maximum(state, 0), ((dilation, dilation), (0, 0)))
        taps = np.hstack([padded[tap * dilation :][: len(state)] for tap in range(3)])
        state = state + linear(f"mix.{layer}", np.maximum(linear(f"look.{layer}", taps), 0))
    return linear("leave", np.maximum(state, 0))


def events(kinds: np.ndarray, central: np.ndarray) -> list[tuple[int, int, TransitionKind]]:
    """Group gaps into (first gap, stop gap, kind), from (gaps, KINDS) and (gaps,) probabilities."""
    change = kinds.sum(axis=1)
    edges = np.flatnonzero(np.diff(change > POSSIBLE, prepend=False, append=False))
    found: list[tuple[int, int, TransitionKind]] = []
    for start, end in edges.reshape(-1, 2).tolist():
        # Transitions that touch are parted at the least central gap between their centres.
        centres = start + np.flatnonzero(central[start:end] > LIKELY)
        splits = [
            a + 1 + int(central[a + 1 : b].argmin()) for a, b in pairwise(centres) if b > a + 1
        ]
        bounds: list[int] = [start, *(int(s) for s in splits if central[s] < DOUBTFUL), end]
        for first, stop in pairwise(bounds):
            kind, height = KINDS[kinds[first:stop].sum(axis=0).argmax()], change[first:stop].max()
            if kind == "cut" and height >= LIKELY:
                cut = np.pad(kinds[first:stop, 0], 1)
                is_peak = cut[1:-1] >= np.maximum(cut[:-2], cut[2:]).clip(min(LIKELY, cut.max()))
                gaps = first + np.flatnonzero(is_peak | (cut[1:-1] > CERTAIN))
                found += [(gap, gap + 1, kind) for gap in gaps.tolist()]
            elif height >= SURE and central[first:stop].max() >= DOUBTFUL:
                spread = first + np.flatnonzero(change[first:stop] > DOUBTFUL)
                found.append((int(spread[0]), int(spread[-1]) + 1, kind))
    return found
