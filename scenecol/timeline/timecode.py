"""Times as people type and read them, and SMPTE timecode.

A timecode, `HH:MM:SS:FF`, numbers a frame. It counts a whole number of frames to each second, so at
29.97 fps it falls behind the clock. Drop-frame timecode catches up by skipping the first numbers of
nine minutes in every ten. No frame is dropped.
"""

import re
from fractions import Fraction

from scenecol.errors import FormatError

# NTSC's rates, such as 29.97 fps, are whole rates that are slowed by this factor.
NTSC_DENOMINATOR = 1001
NTSC_SLOWDOWN = Fraction(1000, NTSC_DENOMINATOR)
# The rates that have drop-frame timecode, and how many numbers it skips in a short minute.
DROP_FRAME_SKIPS = {30 * NTSC_SLOWDOWN: 2, 60 * NTSC_SLOWDOWN: 4}
# A cycle of drop-frame timecode is one full minute followed by short ones.
MINUTES_PER_CYCLE = 10
SHORT_MINUTES_PER_CYCLE = MINUTES_PER_CYCLE - 1
SECONDS_PER_DAY = 24 * 3600

TIMECODE = re.compile(
    r"(?P<hours>\d{1,2})[:;](?P<minutes>[0-5]\d)[:;](?P<seconds>[0-5]\d)"
    r"(?P<separator>[:;])(?P<frames>\d{2,3})"
)
_WITH_COLONS = re.compile(
    r"(?:(?P<hours>\d{1,6}):)?(?P<minutes>\d{1,6}):(?P<seconds>[0-5]?\d(?:[.,]\d{1,18})?)"
)
_NUMBER = r"(?:\d{1,12}(?:[.,]\d{0,18})?|[.,]\d{1,18})"
# A last number after the hours counts minutes, so that 1h30 is an hour and a half.
_END_AFTER_HOURS = r"(?(hours)$|(?!))"
_WITH_UNITS = re.compile(
    rf"(?:(?P<hours>{_NUMBER}) ?h(?:ours?|rs?)? ?)?"
    rf"(?:(?P<minutes>{_NUMBER}) ?(?:m(?:inutes?|ins?)? ?|{_END_AFTER_HOURS}))?"
    rf"(?:(?P<seconds>{_NUMBER}) ?(?:s(?:econds?|ecs?)?)?)?",
    re.IGNORECASE,
)


def parse_time(text: str) -> float:
    """Read `90`, `90,5`, `1:30`, `1:02:03.5`, `90s`, `10m` or `1h30m` as seconds."""
    match = _WITH_COLONS.fullmatch(text.strip())
    if not match or (match["hours"] and int(match["minutes"]) >= 60):
        match = _WITH_UNITS.fullmatch(text.strip())
    if not match or not any(match.groups()):
        raise FormatError(f"{text[:40]!r} is not a time. Write it as 90, 1:30, 1:02:03.5 or 10m.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 9)


def format_time(seconds: float, decimals: int = 3) -> str:
    """Write `HH:MM:SS.mmm`."""
    whole, fraction = divmod(round(seconds * 10**decimals), 10**decimals)
    clock = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
    return f"{clock}.{fraction:0{decimals}}" if decimals else clock


def short_time(seconds: float) -> str:
    """Write whole seconds as a player does: `0:07`, `12:30`, `1:02:03`."""
    return format_time(seconds, 0).removeprefix("00:").removeprefix("0")


def is_timecode(text: str) -> bool:
    return TIMECODE.fullmatch(text) is not None


def nominal_rate(rate: Fraction) -> int:
    """How many frames a second of timecode counts: 24 at 23.976 fps."""
    return max(1, round(rate))


def format_timecode(frame: int, rate: Fraction, drop: bool) -> str:
    """Write a frame's timecode. `drop` asks for drop-frame, at the rates that have it."""
    skip = DROP_FRAME_SKIPS.get(rate, 0) if drop else 0
    full_minute = 60 * nominal_rate(rate)
    short_minute = full_minute - skip
    cycles, frame_in_cycle = divmod(frame, full_minute + SHORT_MINUTES_PER_CYCLE * short_minute)
    short_minutes = cycles * SHORT_MINUTES_PER_CYCLE
    if frame_in_cycle >= full_minute:
        short_minutes += 1 + (frame_in_cycle - full_minute) // short_minute
    seconds, frames = divmod(frame + skip * short_minutes, nominal_rate(rate))
    separator = ";" if skip else ":"
    return f"{format_time(seconds % SECONDS_PER_DAY, 0)}{separator}{frames:02}"


def parse_timecode(text: str, rate: Fraction, drop: bool = False) -> int:
    """Return the frame that has this timecode. A semicolon before FF means drop-frame too."""
    match = TIMECODE.fullmatch(text.strip())
    if not match or int(match["frames"]) >= nominal_rate(rate):
        raise FormatError(
            f"{text[:40]!r} is no timecode at {float(rate):.5g} fps. Check the list's frame rate."
        )
    skip = DROP_FRAME_SKIPS.get(rate, 0) if drop or match["separator"] == ";" else 0
    minutes = 60 * int(match["hours"]) + int(match["minutes"])
    number_in_minute = int(match["seconds"]) * nominal_rate(rate) + int(match["frames"])
    is_short_minute = minutes % MINUTES_PER_CYCLE != 0
    if is_short_minute and number_in_minute < skip:
        raise FormatError(f"drop-frame timecode skips {text}. Give the next frame.")
    short_minutes = minutes - minutes // MINUTES_PER_CYCLE
    return 60 * minutes * nominal_rate(rate) + number_in_minute - skip * short_minutes


def frames_per_day(rate: Fraction, drop: bool) -> int:
    """How many frames timecode counts before it starts again at midnight."""
    return parse_timecode("24:00:00:00", rate, drop)
