"""Compare a stored film's keyframes with another film's pictures, where digests cannot tell."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scenecol import progress
from scenecol.errors import LibraryError
from scenecol.library.film import StoredFilm
from scenecol.timeline.material import KEYFRAMES_PER_SHOT, Keyframes
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.media.reel import Reel

THUMBNAIL_SIZE = (16, 9)
# Left, top, right and bottom, as shares. The edges are left out, as traces of bars may be there.
INNER_BOX = np.array([0.05, 0.05, 0.95, 0.95])
# Distances are mean squared differences, as a share of the two pictures' own contrast.
# These allow for frames up to half a second apart, and for neighbouring frames.
ALIKE, CLOSE = 0.15, 0.05
# Levels squared. Flatter pictures, such as black ones, are found in any film.
MIN_CONTRAST = 25.0
# Two encodes of a film do not take their keyframes from quite the same frames.
NEARLY_ALL = 0.9
SLACK_SECONDS = 0.5
# A still shows a keyframe's very moment if it is this much nearer than the shot's other keyframes.
SAME_MOMENT_RATIO = 0.25
# Of the shots that look alike, this share must show the very same moments.
SAME_RECORDING_SHARE = 1 / 3
PAIRS_AT_ONCE = 2**22
KEYFRAME_PLACES = np.arange(1, KEYFRAMES_PER_SHOT + 1) / (KEYFRAMES_PER_SHOT + 1)

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Stills:
    """Thumbnails from a film: (stills, values) levels, and each one's seconds."""

    timeline: Segmentation
    levels: NDArray[np.float32]
    times: NDArray[np.float64]

    @classmethod
    def of_reel(cls, reel: "Reel", timeline: Segmentation) -> Self:
        from scenecol.media.keyframes import bar_free_box
        from scenecol.media.pictures import to_jpeg

        numbers, box = reel.stills.numbers, bar_free_box(reel)
        # Another edit of the film may have shown no bars, so the whole stills are always there.
        versions = [_thumbnails(reel.stills[number] for number in numbers)]
        if box[:2] != (0, 0):
            versions.append(_thumbnails(to_jpeg(reel.still(n).crop(box)) for n in numbers))
        times = np.tile(reel.film.times[numbers], len(versions))
        return cls(timeline, np.concatenate(versions), times)

    @classmethod
    def of_keyframes(cls, keyframes: Keyframes, timeline: Segmentation) -> Self:
        places = np.ndindex(len(timeline.shots), KEYFRAMES_PER_SHOT)
        levels = _thumbnails(keyframes.jpeg(*place) for place in places)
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


def _thumbnails(jpegs: Iterable[bytes]) -> NDArray[np.float32]:
    rows = []
    with progress.task("Comparing films") as advance:
        for jpeg in jpegs:
            picture = Image.open(io.BytesIO(jpeg))
            box = tuple(INNER_BOX * np.tile(picture.size, 2))
            small = picture.convert("RGB").resize(THUMBNAIL_SIZE, Image.Resampling.BOX, box)
            rows.append(np.asarray(small).ravel())
            advance(1)
    return np.array(rows, np.float32)


def _contrast(levels: NDArray[np.float32]) -> NDArray[np.float32]:
    """(stills,) the variance within each colour."""
    return levels.reshape(len(levels), -1, 3).var(axis=1).mean(axis=1)


def _by_shot(values: NDArray[Any]) -> NDArray[Any]:
    """From (keyframes, ...) to (shots, KEYFRAMES_PER_SHOT, ...)."""
    return values.reshape(-1, KEYFRAMES_PER_SHOT, *values.shape[1:])


def _is_same_recording(old: Stills, new: Stills, matches: NDArray[np.intp], alike: Mask) -> bool:
    """Whether the keyframes of `old` that are `alike` in `new` do more than look alike.

    A fixed camera's recordings look alike too. So a shot must have the very same picture, or move
    in the same way. `matches` gives the new still that is nearest to each old keyframe.
    """
    keyframes, matched = _by_shot(old.levels), _by_shot(new.levels[matches])
    exact = {still.tobytes() for still in new.levels}
    is_equal = _by_shot(np.array([keyframe.tobytes() in exact for keyframe in old.levels]))

    # Each keyframe is compared with the shot's next one, and the last with the first.
    movement = np.square(keyframes - np.roll(keyframes, -1, axis=1)).mean(axis=2)
    errors = np.square(keyframes - matched).mean(axis=2)
    errors = np.maximum(errors, np.roll(errors, -1, axis=1))
    delays = _by_shot(new.times[matches] - old.times)
    keeps_pace = np.abs(delays - np.roll(delays, -1, axis=1)) <= 2 * SLACK_SECONDS
    moves_alike = keeps_pace & (errors < SAME_MOMENT_RATIO * movement)

    is_certain = (is_equal | moves_alike).any(axis=1)
    is_alike = _by_shot(alike).any(axis=1)
    possible = min(is_alike.sum(), len(new.timeline.shots))  # `new` may be a short part of `old`.
    return bool(possible and (is_certain & is_alike).sum() >= SAME_RECORDING_SHARE * possible)


def are_same_shots(stored: Stills, other: Stills) -> bool:
    """Whether two sets of keyframes, taken from the same spans, show the same recording."""
    scale = _contrast(stored.levels) + _contrast(other.levels) + MIN_CONTRAST
    distances = np.square(stored.levels - other.levels).mean(axis=1) / scale
    is_close = distances < CLOSE
    if _by_shot(is_close).any(axis=1).mean() < NEARLY_ALL:
        return False
    return _is_same_recording(stored, other, np.arange(len(other.levels)), is_close)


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
    is_found, is_kept, matches, delays, delay = [], [], [], [], 0.0
    for shot, (is_alike, nearest) in zip(old.timeline.shots, _compare(old, new), strict=True):
        # A shot that keeps its own cut may come later. Of such places, the likeliest moves least.
        similar = is_alike.any(axis=0)
        options = start_of_still[similar] - shot.start
        options = options[(options > -SLACK_SECONDS) & (options < longest_delay)]
        if len(options):
            delay = options[np.abs(options - delay).argmin()]
        times = new.times[similar] - delay
        is_kept.append(len(options) > 0 or ((times >= shot.start) & (times < shot.end)).any())
        is_found.append(is_alike.any(axis=1))
        matches.append(nearest)
        delays.append(delay)

    found = np.concatenate(is_found)
    found_in_detail = found & (_contrast(old.levels) > MIN_CONTRAST)
    evidence = found_in_detail if found_in_detail.any() else found
    if not _is_same_recording(old, new, np.concatenate(matches), evidence):
        return Overlap(0, 0, np.array(delays))
    lengths = np.diff(old.timeline.shot_times)
    shorter = min(old.timeline.duration, new.timeline.duration)
    shared_seconds = np.dot(lengths, _by_shot(found_in_detail).mean(axis=1))
    kept_seconds = lengths[np.array(is_kept)].sum()
    return Overlap(shared_seconds / shorter, kept_seconds / old.timeline.duration, np.array(delays))


def _compare(old: Stills, new: Stills) -> Iterator[tuple[Mask, NDArray[np.intp]]]:
    """For each old shot: (keyframes, new stills) which look alike, and (keyframes,) the nearest."""
    old_contrast, new_contrast = _contrast(old.levels), _contrast(new.levels)
    old_power, new_power = (np.square(stills.levels).mean(axis=1) for stills in (old, new))
    step = KEYFRAMES_PER_SHOT * max(PAIRS_AT_ONCE // (KEYFRAMES_PER_SHOT * len(new.levels)), 1)
    with progress.task("Comparing films", len(old.levels)) as advance:
        for start in range(0, len(old.levels), step):
            rows = slice(start, start + step)
            # The squared difference is expanded, so that one matrix product compares many pairs.
            products = old.levels[rows] @ new.levels.T / new.levels.shape[1]
            distances = old_power[rows, None] + new_power - 2 * products
            is_alike = distances < ALIKE * (old_contrast[rows, None] + new_contrast + MIN_CONTRAST)
            yield from zip(_by_shot(is_alike), _by_shot(distances.argmin(axis=1)), strict=True)
            advance(len(is_alike))
