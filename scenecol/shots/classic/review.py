"""The review that all classic detectors share: it turns the spans they propose into transitions.

Two pictures are compared in two ways. Their change is how far their pixels differ. Their likeness
ignores the lighting: it is 1 for two pictures of one view, and near 0 for unrelated ones.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from scenecol.media.reel import Density, Reel
from scenecol.shots.classic.samples import HEIGHT, WIDTH, Samples, Span
from scenecol.shots.cuts import locate_cuts
from scenecol.shots.detector import Detection
from scenecol.shots.fades import is_blank, join_fades
from scenecol.shots.thumbnails import flattened, halved, luma, mean_change, overshoot, standardised
from scenecol.timeline.values import Transition, TransitionKind

MAX_GRADUAL_SECONDS = 4.0
# After a flash, the same view soon comes back, to within this share of the change.
FLASH_SECONDS = 0.25
FLASH_RETURN_SHARE = 0.6
MIN_FLASH_LIKENESS = 0.4
# Ends with more likeness than this show one view, so no transition lies between them.
MAX_CUT_LIKENESS = 0.9
MAX_MIX_LIKENESS = 0.8
LIKENESS_FLOOR = 0.01  # It makes two blank pictures alike.
# A fade drains the contrast to below this share of its ends', and by some levels more.
FADE_CONTRAST_SHARE = 0.4
FADE_MARGIN_LEVELS = 0.5
# A step with this share of all the steps' change is a cut.
MIN_CUT_SHARE = 0.8
# Pixels that overshoot the ends by more than this share of the change show movement, not a mix.
MAX_OVERSHOOT_SHARE = 0.14
# Movement blurs where a mix starts and ends, so both are judged from between these shares of it.
STEEP_FROM, STEEP_TO = 0.15, 0.85
# A mix counts as a wipe if a wipe's error is below this share of a dissolve's.
MAX_WIPE_ERROR_SHARE = 0.8


class Verdict(NamedTuple):
    """What a span holds, with the old shot's last sample and the new shot's first."""

    kind: TransitionKind
    before: int
    after: int


class Classic(ABC):
    """The base of the classic detectors, each of which has only to propose spans."""

    density: ClassVar[Density] = "every"
    size: ClassVar[tuple[int, int]] = (WIDTH, HEIGHT)

    @abstractmethod
    def propose(self, samples: Samples) -> tuple[list[Span], np.ndarray]:
        """Return spans that do not overlap, and the method's signal at each gap."""

    def detect(self, reel: Reel) -> Detection:
        samples = Samples(reel)
        spans, signal = self.propose(samples) if len(samples) > 1 else ([], np.zeros(0))
        return Detection(to_transitions(samples, spans), samples.frames[1:], signal)


def to_transitions(samples: Samples, spans: list[Span]) -> list[Transition]:
    """Review each span, and give the transitions among them their exact frames."""
    cuts, gradual = [], []
    for span in spans:
        verdict = review(samples, *span)
        if verdict is None:
            continue
        before, after = samples.frames[[verdict.before, verdict.after]].tolist()
        if verdict.kind == "cut":
            cuts.append((before, after))
        else:
            gradual.append(Transition(verdict.kind, before + 1, after))
    found = join_fades(samples.reel, samples.frames, locate_cuts(samples.reel, cuts) + gradual)
    # A fade of one step that was joined to nothing mixes no frames, so it is a cut.
    return [t if t.start_frame < t.end_frame else Transition.cut(t.end_frame) for t in found]


def review(samples: Samples, before: int, after: int) -> Verdict | None:
    """Give a span its kind and its true ends, or None if it holds just light or movement."""
    if after - before > samples.gaps_in(MAX_GRADUAL_SECONDS):
        return None
    # A margin is read beyond each end, in which a flash would be over.
    margin = samples.gaps_in(FLASH_SECONDS)
    inside = slice(margin, -margin)
    thumbnails = samples.pictures(np.arange(before - margin, after + margin + 1))
    with_margins = halved(thumbnails)
    pictures = with_margins[inside]
    old, new = pictures[0], pictures[-1]

    contrast = _contrast(with_margins)
    end_contrast = contrast[inside][[0, -1]]
    dips = contrast[inside].min() < FADE_CONTRAST_SHARE * end_contrast.min() - FADE_MARGIN_LEVELS
    if dips and after - before > margin:
        return Verdict("fade", before, after)

    change = mean_change(old, new)
    earlier, later = with_margins[: margin + 1], with_margins[-margin - 1 :]
    if _recurs(old, later, change) or _recurs(new, earlier, change):
        return None

    likeness = _likeness(old, new)
    steps = mean_change(pictures[:-1], pictures[1:])
    if steps.max() >= MIN_CUT_SHARE * steps.sum():
        if likeness >= MAX_CUT_LIKENESS:
            return None
        gap = before + int(steps.argmax())
        # Some measures see only the step into a fade's darkest frames and the step out of them.
        is_in_fade = end_contrast.max() < FADE_CONTRAST_SHARE * contrast.max()
        return Verdict("fade" if is_in_fade else "cut", gap, gap + 1)

    blank = is_blank(thumbnails[inside])
    if blank.any() and not blank.all():
        return Verdict("fade", before, after)
    is_movement = overshoot(pictures[1:-1], old, new).mean() > MAX_OVERSHOOT_SHARE * change
    if is_movement or likeness > MAX_MIX_LIKENESS:
        return None
    kind, first, last = _review_mix(pictures)
    return Verdict(kind, before + first, before + last)


def _review_mix(pictures: np.ndarray) -> Verdict:
    """Trim a mix to its true ends, counted from the first picture, and tell its kind.

    In a dissolve, all pixels go from old to new together. In a wipe, each is one or the other.
    """
    moved = pictures - pictures[0]
    whole = moved[-1]
    done = np.tensordot(moved, whole, axes=3) / np.vdot(whole, whole)  # From 0 to 1.

    # The steep part is extended at its own pace, back to 0 and on to 1.
    steep_first = int(np.flatnonzero(done < STEEP_FROM)[-1])
    steep_last = steep_first + int((done[steep_first:] > STEEP_TO).argmax())
    full_length = (steep_last - steep_first) / (done[steep_last] - done[steep_first])
    lead_in = full_length * max(done[steep_first], 0)
    lead_out = full_length * max(1 - done[steep_last], 0)
    first = max(round(steep_first - lead_in), 0)
    last = min(round(steep_last + lead_out), len(pictures) - 1)
    if last <= first + 1:
        return Verdict("cut", first, last)

    dissolve_error = np.abs(moved - np.multiply.outer(done, whole)).sum()
    wipe_error = np.minimum(np.abs(moved), np.abs(moved - whole)).sum()
    is_wipe = wipe_error < MAX_WIPE_ERROR_SHARE * dissolve_error
    return Verdict("wipe" if is_wipe else "dissolve", first, last)


def _recurs(picture: np.ndarray, others: np.ndarray, change: np.ndarray) -> bool:
    """Whether one end of a span is seen again among `others`, which lie beyond its other end."""
    is_near = mean_change(picture, others) <= FLASH_RETURN_SHARE * change
    is_alike = _likeness(picture, others) > MIN_FLASH_LIKENESS
    return bool((is_near & is_alike).any())


def _contrast(pictures: np.ndarray) -> np.ndarray:
    """The range between the quartiles, in which a logo or a caption on black counts for nothing."""
    greys = np.sort(flattened(luma(pictures)))
    pixel_count = greys.shape[1]
    return greys[:, -pixel_count // 4] - greys[:, pixel_count // 4]


def _likeness(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    old, new = standardised(luma(before)), standardised(luma(after))
    shared = (2 * old * new).mean(axis=(-2, -1))
    total = (old**2 + new**2).mean(axis=(-2, -1))
    return (shared + LIKENESS_FLOOR) / (total + LIKENESS_FLOOR)
