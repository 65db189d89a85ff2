"""Number a film's frames and time them as a player does, from the stamps of its packets."""

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import av
import numpy as np
from av.container import InputContainer

from scenecol.media.container import fraction, start_seconds
from scenecol.media.packets import NO_STAMP, Packets
from scenecol.timeline.timecode import NTSC_DENOMINATOR
from scenecol.timeline.values import TIME_DECIMALS

DEFAULT_FRAME_RATE = 25
# A stated rate outside these multiples of the measured one is really the file's time base.
MIN_RATE_RATIO, MAX_RATE_RATIO = 0.4, 2.5
# Up to half of the packets may be second fields, which need no stamp.
MAX_UNSTAMPED_SHARE = 0.6
FORMATS_WITHOUT_DISPLAY_TIMES = ("avi", "asf")
# In formats whose clock may restart, FFmpeg's own tools close a gap of this length too.
JUMP_AHEAD_SECONDS = 10.0
JUMP_BACK_SECONDS = 0.5
MIN_JUMP_FRAMES = 4
# Sound that outlasts the picture by more than this makes the film longer.
SOUND_OUTLASTS_SECONDS = 0.5
MIN_FRAME_SECONDS = 0.001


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
        offsets: (joins + 1,) seconds to add to the stamps before, between and after the joins.
    """

    times: np.ndarray
    frame_of_packet: np.ndarray
    frame_rate: Fraction
    knows_order: bool
    joins: np.ndarray
    join_positions: list[int]
    offsets: list[float]

    @cached_property
    def last_packet_up_to(self) -> np.ndarray:
        """(frames,) the last packet needed to show each frame and all before it."""
        shown = np.flatnonzero(self.frame_of_packet >= 0)
        packet_of_frame = shown[np.argsort(self.frame_of_packet[shown])]
        return np.maximum.accumulate(packet_of_frame)

    def player_seconds(self, stamp_seconds: float, position: int) -> float:
        """Correct a stamp of any stream, given the byte position of its packet."""
        return stamp_seconds + self.offsets[bisect_right(self.join_positions, position)]


def read_timestamps(
    container: InputContainer, stream: av.VideoStream, packets: Packets
) -> Timestamps:
    tick = float(fraction(stream.time_base))
    start = start_seconds(container)
    stated_rate = fraction(stream.guessed_rate or stream.average_rate, DEFAULT_FRAME_RATE)
    reorders = bool(stream.codec_context.has_b_frames) and not packets.is_marked_sync.all()

    pts = np.where(packets.pts == NO_STAMP, np.nan, packets.pts * tick)
    dts = np.where(packets.dts == NO_STAMP, np.nan, packets.dts * tick)
    if np.isnan(pts).mean() > MAX_UNSTAMPED_SHARE:
        pts = dts = start + np.arange(len(packets)) / float(stated_rate)
    elif reorders and container.format.name in FORMATS_WITHOUT_DISPLAY_TIMES:
        pts = np.where(np.isnan(dts), pts, dts)
    shown = _shown_packets(packets, has_stamp=~np.isnan(pts))
    seconds = pts[shown] - start
    frame_seconds, frame_rate = _frame_period_and_rate(seconds, stated_rate)

    decode_seconds = pts[shown] if np.isnan(dts[shown]).all() else dts[shown]
    joins = _find_joins(container, decode_seconds, frame_seconds)
    offsets = [-start]
    for earlier, later in pairwise(np.split(seconds, joins)):
        shift = earlier.max() + frame_seconds - later.min()
        later += shift  # It is a view, so this corrects `seconds`.
        offsets.append(float(shift - start))

    order = np.argsort(seconds, kind="stable")
    frame_of_packet = np.full(len(packets), -1)
    frame_of_packet[shown[order]] = np.arange(len(shown))
    stamps_reorder = bool((np.diff(order) < 0).any())

    end = seconds.max() + max(packets.last_duration * tick, frame_seconds)
    sound_end = packets.sound_end_seconds - start
    if not joins and sound_end > end + SOUND_OUTLASTS_SECONDS:
        end = sound_end
    return Timestamps(
        times=_strictly_ascending(np.append(seconds[order], end).clip(0)),
        frame_of_packet=frame_of_packet,
        frame_rate=frame_rate,
        knows_order=stamps_reorder or not reorders,
        joins=shown[joins],
        join_positions=packets.position[shown[joins]].tolist(),
        offsets=offsets,
    )


def _shown_packets(packets: Packets, has_stamp: np.ndarray) -> np.ndarray:
    """The indices of the packets that show a frame."""
    is_shown = has_stamp & ~packets.is_hidden
    first_sync = packets.is_marked_sync.argmax()
    is_shown[:first_sync] = False  # A recording may begin before its first sync packet.
    return np.flatnonzero(is_shown if is_shown.any() else has_stamp)


def _frame_period_and_rate(seconds: np.ndarray, stated_rate: Fraction) -> tuple[float, Fraction]:
    """The usual seconds from frame to frame, and the stated rate unless they contradict it."""
    steps = np.diff(np.sort(seconds))
    period = float(np.median(steps[steps > 0])) if steps.any() else 1 / float(stated_rate)
    if MIN_RATE_RATIO < period * stated_rate < MAX_RATE_RATIO:
        return period, stated_rate
    return period, Fraction(1 / period).limit_denominator(NTSC_DENOMINATOR)


def _find_joins(
    container: InputContainer, decode_seconds: np.ndarray, frame_seconds: float
) -> list[int]:
    """The indices into `decode_seconds` at which the clock has jumped."""
    known = np.flatnonzero(~np.isnan(decode_seconds))
    steps = np.diff(decode_seconds[known])
    min_jump = MIN_JUMP_FRAMES * frame_seconds
    is_jump = steps < -max(JUMP_BACK_SECONDS, min_jump)
    if container.format.flags & av.format.Flags.ts_discont.value:
        is_jump |= steps > max(JUMP_AHEAD_SECONDS, min_jump)
    return known[1:][is_jump].tolist()


def _strictly_ascending(seconds: np.ndarray) -> np.ndarray:
    """Move equal times apart, so that no shot can have zero length."""
    ramp = np.arange(len(seconds)) * MIN_FRAME_SECONDS
    return np.round(np.maximum.accumulate(seconds - ramp) + ramp, TIME_DECIMALS)
