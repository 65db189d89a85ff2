"""Move a result that was made on a proxy onto the frames of the film itself."""

from dataclasses import replace
from itertools import pairwise

from scenecol.errors import FormatError
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import Transition

# Two copies of a film may differ in length by this, and by a frame of the slower one.
LENGTH_SLACK_SECONDS = 1.0


def retime(stated: Segmentation, clock: FrameClock) -> Segmentation:
    """Put each cut on the film's frame for its time. A shot that is left no frame is dropped."""
    slowest = float(min(stated.video.frame_rate, clock.video.frame_rate))
    if abs(stated.duration - clock.duration) > LENGTH_SLACK_SECONDS + 1 / max(slowest, 1.0):
        raise FormatError(
            f"describes a film of {format_time(stated.duration)}, but this one lasts "
            f"{format_time(clock.duration)}. Give the list that belongs to it."
        )
    stated_frames = [shot.start_frame for shot in stated.shots]
    frames = [0, *(clock.nearest_frame(shot.start) for shot in stated.shots[1:])]
    if stated.shots[-1].end_frame == clock.frame_count:
        if frames == stated_frames and stated.video.frame_rate == clock.video.frame_rate:
            return stated
        if clock.steady and FrameClock.of(stated).steady:  # as at 24 and 23.976 fps
            frames = [0, *stated_frames[1:]]

    spans = list(pairwise([*frames, clock.frame_count]))
    kept = [index for index, (first, stop) in enumerate(spans) if first < stop]
    stretch = float(clock.video.frame_rate / stated.video.frame_rate)
    shots = []
    for index in kept:
        shot, (first, stop) = stated.shots[index], spans[index]
        way_in = _moved(shot.transition, first, stretch, clock.frame_count) if first else None
        shots.append(
            replace(
                shot,
                start=clock.seconds(first),
                end=clock.seconds(stop),
                start_frame=first,
                end_frame=stop,
                transition=way_in,
            )
        )
    result = replace(
        stated,
        video=clock.video,
        shots=tuple(shots),
        scores=_of_kept_cuts(stated.scores, kept),
        loudness=_of_kept_cuts(stated.loudness, kept),
    )
    if not stated.scenes:
        return result
    shot_at = {shot.start_frame: number for number, shot in enumerate(shots)}
    titles = {
        shot_at[frames[scene.first_shot]]: scene.title
        for scene in stated.scenes
        if frames[scene.first_shot] in shot_at
    }
    return result.with_scenes([first - 1 for first in titles if first], list(titles.values()))


def _moved(transition: Transition | None, frame: int, stretch: float, frames: int) -> Transition:
    """The same kind and length of transition, with its middle at `frame`."""
    if transition is None:
        return Transition.cut(frame)
    room = 2 * min(frame, frames - frame)
    length = min(round(abs(transition.end_frame - transition.start_frame) * stretch), room)
    first = frame - length // 2
    return Transition(transition.kind if length else "cut", first, first + length)


def _of_kept_cuts(values: tuple[float, ...] | None, kept: list[int]) -> tuple[float, ...] | None:
    """Cuts that fall on one frame keep the highest of their values."""
    return values and tuple(max(values[before:after]) for before, after in pairwise(kept))
