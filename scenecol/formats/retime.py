"""Move a result that was made on a proxy onto the frames of the film itself."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

from scenecol.errors import FormatError
from scenecol.formats.entries import END_SLACK_SECONDS
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import PerCut, Shot, Transition


def retime(stated: Segmentation, clock: FrameClock) -> Segmentation:
    """Put each cut on the film's frame for its time. A shot that is left no frame is dropped."""
    _refuse_other_film(stated, clock)
    stated_frames = [shot.start_frame for shot in stated.shots]
    frames = [0, *(clock.nearest_frame(shot.start) for shot in stated.shots[1:])]
    if stated.shots[-1].end_frame == clock.frame_count:
        if frames == stated_frames and stated.video.frame_rate == clock.video.frame_rate:
            return stated
        if clock.steady and FrameClock.of(stated).steady:
            frames = [0, *stated_frames[1:]]  # the same frames at another speed, as 24 and 23.976

    edges = [*frames, clock.frame_count]
    kept = [index for index, (start, end) in enumerate(pairwise(edges)) if start < end]
    rate_ratio = float(clock.video.frame_rate / stated.video.frame_rate)
    shots = [
        _moved_shot(stated.shots[index], edges[index], edges[index + 1], rate_ratio, clock)
        for index in kept
    ]
    result = replace(stated, video=clock.video).with_shots(shots, partial(_of_kept_cuts, kept))
    if not stated.scenes:
        return result
    # Of the scenes that now start on one frame, the last gives its title.
    title_at = {frames[scene.first_shot]: scene.title for scene in stated.scenes}
    first_shots = [index for index, shot in enumerate(shots) if shot.start_frame in title_at]
    titles = [title_at[shots[index].start_frame] for index in first_shots]
    return result.with_scenes([index - 1 for index in first_shots if index], titles)


def _refuse_other_film(stated: Segmentation, clock: FrameClock) -> None:
    """Two copies of a film may differ in length by the usual slack and a frame of the slower."""
    slower_rate = float(min(stated.video.frame_rate, clock.video.frame_rate))
    frame_seconds = 1 / max(slower_rate, 1.0)
    if abs(stated.duration - clock.duration) > END_SLACK_SECONDS + frame_seconds:
        raise FormatError(
            f"describes a film of {format_time(stated.duration)}, but this one lasts "
            f"{format_time(clock.duration)}. Give the list that belongs to it."
        )


def _moved_shot(
    shot: Shot, start_frame: int, end_frame: int, rate_ratio: float, clock: FrameClock
) -> Shot:
    """The shot on these frames. Its transition keeps its kind and its length in seconds."""
    transition = None
    if start_frame:
        stated = shot.transition or Transition.cut(start_frame)
        length = round(abs(stated.end_frame - stated.start_frame) * rate_ratio)
        room = min(start_frame, clock.frame_count - start_frame)
        length = min(length, 2 * room)
        first = start_frame - length // 2
        transition = Transition(stated.kind if length else "cut", first, first + length)
    return replace(
        shot,
        start=clock.seconds(start_frame),
        end=clock.seconds(end_frame),
        start_frame=start_frame,
        end_frame=end_frame,
        transition=transition,
    )


def _of_kept_cuts(kept: list[int], values: PerCut) -> PerCut:
    """Cuts that fall on one frame keep the highest of their values."""
    return tuple(max(values[before:after]) for before, after in pairwise(kept))
