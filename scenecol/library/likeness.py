"""Compare a stored film's keyframes with another film's pictures, where digests cannot tell."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.material import KEYFRAMES_PER_SHOT, Keyframes
from scenecol.timeline import Segmentation

if TYPE_CHECKING:
    from scenecol.media.reel import Reel

THUMBNAIL_SIZE = (16, 9)
# Left, top, right and bottom, as shares. The edges are left out, as traces of bars may be there.
INNER_BOX = np.array([0.05, 0.05, 0.95, 0.95])
# Distances are mean squared differences, as a share of the two pictures' own contrast.
# They are between frames up to half a second apart, neighbouring frames, and one frame's JPEGs.
ALIKE, CLOSE, IDENTICAL = 0.15, 0.05, 0.0002
# Levels squared. Flatter pictures, such as black ones, are found in any film.
MIN_CONTRAST = 25.0
# Two encodes of a film do not take their keyframes from quite the same frames.
NEARLY_ALL = 0.9
SLACK_SECONDS = 0.5
PAIRS_AT_ONCE = 2**23
KEYFRAME_PLACES = np.arange(1, KEYFRAMES_PER_SHOT + 1) / (KEYFRAMES_PER_SHOT + 1)


@dataclass(frozen=True)
class Stills:
    """Thumbnails from a film: (stills, values) levels, and each one's seconds."""

    timeline: Segmentation
    levels: NDArray[np.float32]
    times: NDArray[np.float64]

    @classmethod
    def of_reel(cls, reel: "Reel", timeline: Segmentation) -> Self:
        from scenecol.media.keyframes import bar_free_box

        numbers = reel.stills.numbers
        # Another edit of the film may have shown no bars, and its keyframes are then whole.
        boxes = {bar_free_box(reel), (0, 0, *reel.still(numbers[0]).size)}
        levels = _thumbnails(reel.still(number).crop(box) for box in boxes for number in numbers)
        return cls(timeline, levels, np.tile(reel.film.times[numbers], len(boxes)))

    @classmethod
    def of_keyframes(cls, keyframes: Keyframes, timeline: Segmentation) -> Self:
        places = np.ndindex(len(timeline.shots), KEYFRAMES_PER_SHOT)
        levels = _thumbnails(Image.open(io.BytesIO(keyframes.jpeg(*place))) for place in places)
        edges = np.array(timeline.shot_times)
        times = edges[:-1, None] + np.diff(edges)[:, None] * KEYFRAME_PLACES
        return cls(timeline, levels, times.ravel())

    @classmethod
    def of_stored(cls, film: StoredFilm) -> Self:
        if film.keyframes is None:
            raise LibraryError(f"{film.folder}: has no keyframes. Ingest the film again.")
        try:
            return cls.of_keyframes(film.keyframes, film.timeline)
        except (OSError, Image.DecompressionBombError) as error:
            raise LibraryError(
                f"{film.folder}: has a damaged keyframe. Ingest it again."
            ) from error


def _thumbnails(pictures: Iterable[Image.Image]) -> NDArray[np.float32]:
    rows = []
    with progress.task("Comparing films") as advance:
        for picture in pictures:
            box = tuple(INNER_BOX * np.tile(picture.size, 2))
            small = picture.convert("RGB").resize(THUMBNAIL_SIZE, Image.Resampling.BOX, box)
            rows.append(np.asarray(small).ravel())
            advance(1)
    return np.array(rows, np.float32)


def _contrast(levels: NDArray[np.float32]) -> NDArray[np.float32]:
    """(stills,) the variance within each colour."""
    return levels.reshape(len(levels), -1, 3).var(axis=1).mean(axis=1)


def are_same_shots(stored: Stills, other: Stills) -> bool:
    """Whether two sets of keyframes, taken from the same spans, show the same."""
    scale = _contrast(stored.levels) + _contrast(other.levels) + MIN_CONTRAST
    distances = np.square(stored.levels - other.levels).mean(axis=1) / scale
    if len(stored.timeline.shots) == 1:  # A fixed camera's recordings all look alike.
        return bool((distances < IDENTICAL).all())
    shots_alike = (distances < CLOSE).reshape(-1, KEYFRAMES_PER_SHOT).any(axis=1)
    return bool(shots_alike.mean() >= NEARLY_ALL)


def shows(stored: StoredFilm, reel: "Reel") -> bool:
    """Whether a decoded film has as many frames as the stored one, and its shots look the same."""
    from scenecol.media.keyframes import ReelKeyframes

    timeline = stored.timeline
    if timeline.shots[-1].end_frame != reel.film.frame_count:
        return False
    fresh = Stills.of_keyframes(ReelKeyframes(reel, timeline.shots), timeline)
    return are_same_shots(Stills.of_stored(stored), fresh)


@dataclass(frozen=True)
class Overlap:
    """How much of an old film a new one shows.

    Attributes:
        shared: the share of the shorter film that both show, in any order.
        kept: the share of the old film whose shots the new one has in their place.
        delays: (shots,) seconds by which each old shot comes later in the new film.
    """

    shared: float
    kept: float
    delays: NDArray[np.float64]


def overlap(old: Stills, new: Stills) -> Overlap:
    """`old` must be a film's keyframes. Footage may have been added to `new`, anywhere."""
    new_starts = np.array(new.timeline.shot_times[:-1])
    start_of_still = new_starts[new_starts.searchsorted(new.times, "right") - 1]
    longest_delay = max(new.timeline.duration - old.timeline.duration, 0) + SLACK_SECONDS
    has_detail = (_contrast(old.levels) > MIN_CONTRAST).reshape(-1, KEYFRAMES_PER_SHOT)
    shared_seconds, kept_seconds, delay, delays = 0.0, 0.0, 0.0, []
    for shot, is_alike, counts in zip(
        old.timeline.shots, _alike(old, new), has_detail, strict=True
    ):
        is_found = is_alike.any(axis=1) & counts
        shared_seconds += shot.duration * is_found.mean()

        matches = is_alike.any(axis=0)
        options = start_of_still[matches] - shot.start
        options = options[(options > -SLACK_SECONDS) & (options < longest_delay)]
        if len(options):
            delay = options[np.abs(options - delay).argmin()]
        times = new.times[matches] - delay
        if len(options) or ((times >= shot.start) & (times < shot.end)).any():
            kept_seconds += shot.duration
        delays.append(delay)
    shorter = min(old.timeline.duration, new.timeline.duration)
    return Overlap(shared_seconds / shorter, kept_seconds / old.timeline.duration, np.array(delays))


def _alike(old: Stills, new: Stills) -> Iterator[NDArray[np.bool_]]:
    """For each old shot, (keyframes, new stills): which look alike."""
    # The squared difference is expanded, so that one matrix product compares many pairs.
    old_part, new_part = (
        np.square(stills.levels).mean(axis=1) - ALIKE * _contrast(stills.levels)
        for stills in (old, new)
    )
    step = KEYFRAMES_PER_SHOT * max(PAIRS_AT_ONCE // (KEYFRAMES_PER_SHOT * len(new.levels)), 1)
    with progress.task("Comparing films", len(old.levels)) as advance:
        for start in range(0, len(old.levels), step):
            rows = slice(start, start + step)
            products = old.levels[rows] @ new.levels.T / new.levels.shape[1]
            is_alike = old_part[rows, None] + new_part - 2 * products < ALIKE * MIN_CONTRAST
            yield from is_alike.reshape(-1, KEYFRAMES_PER_SHOT, len(new.levels))
            advance(len(is_alike))
