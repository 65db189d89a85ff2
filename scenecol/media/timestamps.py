"""Make time right, once: from packets' stamps to frame numbers and a player's seconds."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import av
import numpy as np
from av.container import InputContainer

from scenecol.media.container import fraction, start_seconds
from scenecol.media.packets import NO_STAMP, Packets

# In formats whose clock may restart, FFmpeg's own tools close a gap of this length too.
LEAP_SECONDS = 10.0
STEP_BACK_SECONDS = 0.5
SOUND_OUTLASTS_SECONDS = 0.5
FORMATS_WITHOUT_DISPLAY_TIMES = ("avi", "asf")


@dataclass(frozen=True)
class Timestamps:
    """Which frame each packet holds, and when a player shows it.

    Attributes:
        times: (frames + 1,) ascending seconds: each frame's start, then the film's end.
        frame_of_packet: (packets,) frame numbers; -1 where a packet shows no frame.
        knows_order: False when stamps do not say how frames are reordered, so that only
            counting decoded frames numbers them.
        joins: the packets at which the file's own clock jumps, as between joined recordings.
        join_positions: where in the file those packets lie.
        offsets: (joins + 1,) seconds to add to the stamps of each stretch between joins.
    """

    times: np.ndarray
    frame_of_packet: np.ndarray
    frame_rate: Fraction
    knows_order: bool
    joins: np.ndarray
    join_positions: np.ndarray
    offsets: np.ndarray

    @cached_property
    def last_packet_up_to(self) -> np.ndarray:
        """(frames,) the last packet needed to show each frame and all before it."""
        shown = np.flatnonzero(self.frame_of_packet >= 0)
        return np.maximum.accumulate(shown[np.argsort(self.frame_of_packet[shown])])

    def player_seconds(self, stamp_seconds: float, position: int) -> float:
        """Correct a stamp of any stream, given the byte position of its packet."""
        return stamp_seconds + float(
            self.offsets[self.join_positions.searchsorted(position, "right")]
        )


def read_timestamps(
    container: InputContainer, stream: av.VideoStream, packets: Packets
) -> Timestamps:
    tick = float(fraction(stream.time_base))
    rate = fraction(stream.guessed_rate or stream.average_rate, default=25)
    pts, dts = (np.where(s == NO_STAMP, np.nan, s * tick) for s in (packets.pts, packets.dts))
    reorders = bool(stream.codec_context.has_b_frames) and not packets.is_key.all()
    start = start_seconds(container)

    if np.isnan(pts).mean() > 0.6:  # Up to half may be second fields, which need no stamp.
        pts = dts = start + np.arange(len(packets)) / float(rate)
    elif reorders and container.format.name in FORMATS_WITHOUT_DISPLAY_TIMES:
        pts = np.where(np.isnan(dts), pts, dts)
    shown = ~np.isnan(pts) & ~packets.is_hidden
    shown[: packets.is_key.argmax()] = False  # A recording may begin before its first keyframe.
    if not shown.any():
        shown = ~np.isnan(pts)
    where = np.flatnonzero(shown)
    seconds = pts[where] - start

    steps = np.diff(np.sort(seconds))
    period = float(np.median(steps[steps > 0])) if steps.any() else 1 / float(rate)
    if not 0.4 < period * rate < 2.5:  # The header gives its time base, not a frame rate.
        rate = Fraction(1 / period).limit_denominator(1001)
    may_leap = bool(container.format.flags & av.format.Flags.ts_discont.value)
    joins = _find_joins(pts[where] if np.isnan(dts[where]).all() else dts[where], period, may_leap)
    offsets = [-start]
    for first, join, stop in zip([0, *joins], joins, [*joins[1:], len(where)], strict=False):
        shift = seconds[first:join].max() + period - seconds[join:stop].min()
        seconds[join:stop] += shift
        offsets.append(shift - start)

    frame_of_packet = np.full(len(packets), -1)
    order = np.argsort(seconds, kind="stable")
    frame_of_packet[where[order]] = np.arange(len(where))
    end = seconds.max() + max(packets.last_duration * tick, period)
    if not joins and packets.last_sound_seconds - start > end + SOUND_OUTLASTS_SECONDS:
        end = packets.last_sound_seconds - start
    return Timestamps(
        times=_strictly_ascending(np.append(seconds[order], end).clip(0)),
        frame_of_packet=frame_of_packet,
        frame_rate=rate,
        knows_order=not reorders or bool((np.diff(order) < 0).any()),
        joins=where[joins],
        join_positions=packets.position[where[joins]],
        offsets=np.array(offsets),
    )


def _find_joins(decode_seconds: np.ndarray, period: float, may_leap: bool) -> list[int]:
    known = np.flatnonzero(~np.isnan(decode_seconds))
    steps = np.diff(decode_seconds[known])
    jumps = steps < -max(STEP_BACK_SECONDS, 4 * period)
    if may_leap:
        jumps |= steps > max(LEAP_SECONDS, 4 * period)
    return known[1:][jumps].tolist()


def _strictly_ascending(seconds: np.ndarray) -> np.ndarray:
    """Part equal stamps by a millisecond, so that no shot can have zero length."""
    ramp = np.arange(len(seconds)) * 0.001
    return np.round(np.maximum.accumulate(seconds - ramp) + ramp, 6)
