"""Times as people type and read them, and SMPTE timecode."""

import re
from fractions import Fraction

from scenecol.errors import FormatError

_NUMBER = r"(?:\d{1,12}(?:[.,]\d{0,18})?|[.,]\d{1,18})"
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d{1,18})?)")
_UNITS = re.compile(
    rf"(?:({_NUMBER}) ?h(?:ours?|rs?)? ?)?"
    rf"(?:({_NUMBER}) ?(?:m(?:inutes?|ins?)? ?|(?(1)$|(?!))))?"  # 1h30 is an hour and a half
    rf"(?:({_NUMBER}) ?(?:s(?:econds?|ecs?)?)?)?",
    re.IGNORECASE,
)
TIMECODE = re.compile(r"(\d{1,2})[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d{2,3})")
DROPPED_LABELS = {Fraction(30000, 1001): 2, Fraction(60000, 1001): 4}


def parse_time(text: str) -> float:
    """Read `90`, `90,5`, `1:30`, `1:02:03.5`, `90s`, `10m` or `1h30m` as seconds."""
    clock = _CLOCK.fullmatch(text.strip())
    match = clock or _UNITS.fullmatch(text.strip())
    if not match or not any(match.groups()) or (clock and clock[1] and int(clock[2]) > 59):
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


def nominal_rate(rate: Fraction) -> int:
    """How many frames a second of timecode counts: 24 at 23.976 fps."""
    return max(1, round(rate))


def format_timecode(frame: int, rate: Fraction, drop: bool) -> str:
    """Label a frame. Drop-frame skips labels, not frames, and exists only at 29.97 and 59.94."""
    nominal, dropped = nominal_rate(rate), DROPPED_LABELS.get(rate, 0) if drop else 0
    tens, rest = divmod(frame, 600 * nominal - 9 * dropped)
    frame += dropped * (9 * tens + max(0, (rest - dropped) // (60 * nominal - dropped)))
    seconds, frames = divmod(frame, nominal)
    return f"{format_time(seconds % 86400, 0)}{';' if dropped else ':'}{frames:02}"


def parse_timecode(text: str, rate: Fraction, drop: bool = False) -> int:
    """Return the frame that `HH:MM:SS:FF` labels. A semicolon before FF means drop-frame too."""
    match = TIMECODE.fullmatch(text.strip())
    if not match or int(match[5]) >= nominal_rate(rate):
        raise FormatError(
            f"{text[:40]!r} is no timecode at {float(rate):.5g} fps. Check the list's frame rate."
        )
    minutes, seconds, frames = 60 * int(match[1]) + int(match[2]), int(match[3]), int(match[5])
    dropped = DROPPED_LABELS.get(rate, 0) if drop or match[4] == ";" else 0
    if minutes % 10 and seconds == 0 and frames < dropped:
        raise FormatError(f"drop-frame timecode skips {text}. Give the next frame.")
    labels = (60 * minutes + seconds) * nominal_rate(rate) + frames
    return labels - dropped * (minutes - minutes // 10)
