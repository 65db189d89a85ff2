"""The frame of the classic detectors: a method proposes spans, and they become transitions."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from scenecol.media.reel import Density, Reel
from scenecol.shots.classic.samples import HEIGHT, WIDTH, Samples, halved, luma, standardised
from scenecol.shots.detector import Detection
from scenecol.shots.locate import is_blank, join_fades, locate_cuts
from scenecol.timeline.values import Transition, TransitionKind

# The last sample of the old shot and the first of the new.
Span = tuple[int, int]

MAX_GRADUAL_SECONDS = 4.0
# In a flash, the picture soon comes back to within this share of the change.
FLASH_SECONDS, FLASH_RETURN = 0.25, 0.6
# Ends with more likeness than this show one view.
SAME_VIEW_CUT, SAME_VIEW_MIX, SAME_VIEW_FLASH = 0.9, 0.8, 0.4
# A fade drains the contrast below this share of its ends', by at least so many levels.
DIP, LEAST_CONTRAST = 0.4, 0.5
# A step with this share of all the change is a cut.
CUT_SHARE = 0.8
# A mix keeps each pixel between its two ends. Movement strays by more than this share.
MAX_STRAY = 0.14
# Movement blurs where a mix starts and ends, so both are judged from between these shares of it.
STEEP_FROM, STEEP_TO = 0.15, 0.85
# A wipe must fit this much better than a dissolve.
WIPE_SHARE = 0.8


class Classic(ABC):
    density: ClassVar[Density] = "every"
    size: ClassVar[tuple[int, int]] = (WIDTH, HEIGHT)

    @abstractmethod
    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        """Return spans that do not overlap, and the method's signal at each gap."""

    def detect(self, reel: Reel) -> Detection:
        samples = Samples(reel)
        spans, signal = self.propose(samples) if len(samples) > 1 else ([], np.zeros(0))
        return Detection(transitions(samples, spans), samples.frames[1:], signal)


def transitions(samples: Samples, spans: list[Span]) -> list[Transition]:
    cuts, gradual = [], []
    for kind, *span in filter(None, (review(samples, *span) for span in spans)):
        before, after = samples.frames[span].tolist()
        if kind == "cut":
            cuts.append((before, after))
        else:
            gradual.append(Transition(kind, before + 1, after))
    found = sorted(locate_cuts(samples.reel, cuts) + gradual, key=lambda t: t.middle_frame)
    joined = join_fades(samples.reel, samples.frames, found)
    return [t if t.start_frame < t.end_frame else Transition.cut(t.end_frame) for t in joined]


def review(samples: Samples, before: int, after: int) -> tuple[TransitionKind, int, int] | None:
    """Give a span its kind and its true ends, or None if it holds just light or movement."""
    if after - before > samples.count(MAX_GRADUAL_SECONDS):
        return None
    reach = samples.count(FLASH_SECONDS)
    thumbnails = samples.pictures(np.arange(before - reach, after + reach + 1))
    around, blank = halved(thumbnails), is_blank(thumbnails[reach:-reach])
    pictures, old, new = around[reach:-reach], around[: reach + 1], around[-reach - 1 :]
    whole = _change(old[-1], new[0])
    contrast = _contrast(around)
    ends, deep = contrast[[reach, -reach - 1]], contrast[reach:-reach].min()
    if after - before > reach and deep < DIP * ends.min() - LEAST_CONTRAST:
        return "fade", before, after
    for end, others in ((old[-1], new), (new[0], old)):
        is_back = _change(end, others) <= FLASH_RETURN * whole
        if (is_back & (_likeness(end, others) > SAME_VIEW_FLASH)).any():
            return None

    likeness, steps = _likeness(old[-1], new[0]), _change(pictures[:-1], pictures[1:])
    if steps.max() >= CUT_SHARE * steps.sum():
        gap = before + int(steps.argmax())
        # Some measures see only the step into a fade's darkest frames and the step out of them.
        kind: TransitionKind = "fade" if ends.max() < DIP * contrast.max() else "cut"
        return (kind, gap, gap + 1) if likeness < SAME_VIEW_CUT else None
    if blank.any() and not blank.all():
        return "fade", before, after
    between = pictures.clip(np.minimum(old[-1], new[0]), np.maximum(old[-1], new[0]))
    if likeness > SAME_VIEW_MIX or _change(pictures, between)[1:-1].mean() > MAX_STRAY * whole:
        return None
    return _mix(pictures, before)


def _mix(pictures: np.ndarray, before: int) -> tuple[TransitionKind, int, int]:
    """In a dissolve all pixels go from old to new together; in a wipe each is one or the other."""
    moved, way = pictures - pictures[0], pictures[-1] - pictures[0]
    shares = np.tensordot(moved, way, 3) / np.vdot(way, way)
    first = int(np.flatnonzero(shares < STEEP_FROM)[-1])
    last = first + int((shares[first:] > STEEP_TO).argmax())
    pace = (last - first) / (shares[last] - shares[first])
    first = max(round(first - pace * max(shares[first], 0)), 0)
    last = min(round(last + pace * max(1 - shares[last], 0)), len(shares) - 1)
    unlike_dissolve = np.abs(moved - np.multiply.outer(shares, way)).sum()
    unlike_wipe = np.minimum(np.abs(moved), np.abs(moved - way)).sum()
    kind: TransitionKind = "wipe" if unlike_wipe < WIPE_SHARE * unlike_dissolve else "dissolve"
    return kind if last > first + 1 else "cut", before + first, before + last


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.abs(after - before).mean(axis=(-3, -2, -1))


def _contrast(pictures: np.ndarray) -> np.ndarray:
    """Between the quartiles, so that a logo or a caption on black counts for nothing."""
    greys = np.sort(luma(pictures).reshape(len(pictures), -1))
    return greys[:, -greys.shape[1] // 4] - greys[:, greys.shape[1] // 4]


def _likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Like a correlation: 1 for one view in any light, and near 0 for unrelated ones."""
    old, new = standardised(luma(before)), standardised(luma(after))
    shared, total = (2 * old * new).mean(axis=(-2, -1)), (old**2 + new**2).mean(axis=(-2, -1))
    return (shared + 0.01) / (total + 0.01)
