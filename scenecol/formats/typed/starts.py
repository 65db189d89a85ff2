"""Turn the times of a typed list or a table into starts, by what their heading says of them."""

import re
from itertools import accumulate, pairwise

from scenecol.errors import FormatError
from scenecol.formats.entries import (
    WHOLE_NUMBER,
    Entry,
    Unit,
    are_row_numbers,
    errors_at,
    format_number,
    rough_value,
    tidy_number,
)
from scenecol.formats.typed.headings import Heading
from scenecol.formats.typed.rows import TOTAL
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import SECONDS_PER_DAY, is_timecode, parse_time, parse_timecode

# Stated lengths are rounded, so their sum misses the film's length by up to this much for each.
SLACK_SECONDS_EACH = 1.0

_BARE_NUMBER = re.compile(r"\d+([.,]\d+)?")
_DOTTED_CLOCK = re.compile(r"\d{1,3}[.,][0-5]\d")  # 1.30
_PACKED_CLOCK = re.compile(r"\d\d[0-5]\d")  # 0130
_THOUSANDS = re.compile(r"0|[1-9]\d{0,2}[.,]\d{3}")  # 1.500
_DAY_FRACTION = re.compile(r"0|0[.,]0\d{4,}")  # 0.000694
_ENTRY_UNITS: dict[str, Unit] = {"": "unknown", "frames": "frames", "milliseconds": "milliseconds"}
_SUFFIXES = {"minutes": "m", "hours": "h"}


def as_starts(
    entries: list[Entry], heading: Heading, clock: FrameClock, end_unit: str = ""
) -> list[Entry]:
    """Rewrite entries whose `start` is a time under `heading`, so that they need no heading.

    Their ends count in `end_unit`, or else as their starts do.
    """
    if heading.role == "length" and TOTAL.fullmatch(entries[-1].title):
        entries = entries[:-1]
    if not entries:
        return []
    if len(entries) > 1:
        _refuse_other_readings(entries, heading, clock)
    unit = _ENTRY_UNITS.get(heading.unit, "seconds")
    entries = [
        entry._replace(
            start=_spell(entry, entry.start, heading.unit),
            end=_spell(entry, entry.end, end_unit or heading.unit),
            unit=unit,
        )
        for entry in entries
    ]
    if heading.role == "length":
        return _from_lengths(entries, clock)
    if heading.role == "end":
        if unit == "frames":
            raise entries[0].error("a last frame may lie before or after its cut. Give the starts.")
        return _between(["0", *(entry.start for entry in entries)], entries, unit)
    return entries


def rough_seconds(entry: Entry, unit: str, clock: FrameClock) -> float:
    """An entry's time under a heading with this unit, or NaN if it is no time."""
    value = rough_value(_spell(entry, entry.start, unit))
    if unit == "frames":
        return value / clock.video.frame_rate
    return value / 1000 if unit == "milliseconds" else value


def refuse_lengths(entries: list[Entry], heading: Heading, clock: FrameClock) -> None:
    """Raise if the list may be a track list, which gives each title's length and not its start."""
    if heading.role != "time" or len(entries) < 2:
        return
    if rough_value(entries[0].start) == 0:
        return
    if _fill_the_film([rough_seconds(entry, heading.unit, clock) for entry in entries], clock):
        raise entries[0].error(
            "the times add up to the film's length, so they may be durations. "
            "Head them with `duration` or `start`."
        )


def _fill_the_film(lengths: list[float], clock: FrameClock) -> bool:
    return abs(sum(lengths) - clock.duration) <= SLACK_SECONDS_EACH * len(lengths)


def _spell(entry: Entry, time: str, unit: str) -> str:
    """Write one of an entry's times so that it means the same without its heading."""
    time = tidy_number(time)
    if unit in ("mm:ss", "hh:mm") and _DOTTED_CLOCK.fullmatch(time):
        time = re.sub("[.,]", ":", time)
    if unit in ("hh:mm", "hours") and time.count(":") == 1:
        return f"{time}:00"
    if unit == "mm:ss:ff" and time.count(":") == 2:
        return f"00:{time.zfill(len(unit))}"
    if not _BARE_NUMBER.fullmatch(time) or rough_value(time) == 0:
        return time
    if unit in ("other", "mm:ss", "hh:mm", "mm:ss:ff"):
        raise entry.error(
            f"the heading leaves open what {time} counts. Name seconds or frames in it."
        )
    if unit == "milliseconds" and _THOUSANDS.fullmatch(time):
        raise _thousands_error(entry, time)
    return time + _SUFFIXES.get(unit, "")


def _refuse_other_readings(entries: list[Entry], heading: Heading, clock: FrameClock) -> None:
    """Raise if all the times have a second reading, and the last would still lie in the film."""
    times = [entry.start for entry in entries]
    last = entries[-1]
    are_titled = all(entry.title for entry in entries)
    if are_titled and heading == Heading() and not entries[0].end and _count_up(times):
        raise entries[0].error(
            f"{times[0]}, {times[1]} and so on seem to number the rows. "
            "Give each a time, or put the line `seconds` or `minutes` at the top."
        )
    value = rough_value(last.start)
    if all(map(_THOUSANDS.fullmatch, times)) and 0 < 1000 * value < clock.duration:
        raise _thousands_error(last, last.start)
    if all(map(_DAY_FRACTION.fullmatch, times)) and 0 < SECONDS_PER_DAY * value <= clock.duration:
        raise last.error(
            f"{last.start} seems to be a spreadsheet's fraction of a day. "
            "Format the column as h:mm:ss."
        )
    if are_titled and heading.leaves_unit_open and _may_lack_colons(times):
        with_colon = f"{last.start[:-2].rstrip('.,')}:{last.start[-2:]}"
        if parse_time(with_colon) < clock.duration:
            raise last.error(
                f"{last.start} may be seconds, or mean {with_colon}. "
                "Write a colon, or put the line `seconds` at the top."
            )


def _count_up(times: list[str]) -> bool:
    """Whether these number rows from the top, or from further down as 5, 6, 7 do."""
    if are_row_numbers(times):
        return True
    if len(times) < 3 or not all(map(str.isdecimal, times)):
        return False
    return all(after - before == 1 for before, after in pairwise(map(float, times)))


def _may_lack_colons(times: list[str]) -> bool:
    if all(map(_PACKED_CLOCK.fullmatch, times)):
        return times[0].startswith("0")
    if not all(map(_DOTTED_CLOCK.fullmatch, times)):
        return False
    are_whole = all(time.endswith("00") for time in times)  # A spreadsheet shows 90 s as 90.00.
    return not are_whole or rough_value(times[-1]) < 60


def _thousands_error(entry: Entry, time: str) -> FormatError:
    return entry.error(
        f"{time} may hold a thousands separator. Leave that out, or add a decimal place."
    )


def _from_lengths(entries: list[Entry], clock: FrameClock) -> list[Entry]:
    """Add up the lengths. The last may be absent, since its chapter ends with the film."""
    stated = entries if entries[-1].start else entries[:-1]
    lengths = [_length(entry, clock) for entry in stated]
    unit = entries[0].unit
    if unit == "unknown":
        are_bare = all(_BARE_NUMBER.fullmatch(entry.start) for entry in entries[:-1])
        if are_bare and not _fill_the_film(lengths, clock):
            raise entries[0].error(
                "as seconds, the durations do not fill the film. "
                "Name their unit, as in `Duration (s)`."
            )
        unit = "seconds"
    if is_timecode(entries[0].start):
        unit = "edit"
    edges = map(format_number, accumulate(lengths, initial=0.0))
    return _between([*edges, ""], entries, unit)


def _length(entry: Entry, clock: FrameClock) -> float:
    """A length in the entry's own unit, or in seconds if it is a timecode."""
    with errors_at(entry.place):
        if is_timecode(entry.start):
            rate = clock.video.frame_rate
            return float(parse_timecode(entry.start, rate) / rate)
        if entry.unit == "frames" and not WHOLE_NUMBER.fullmatch(entry.start):
            raise FormatError(f"{entry.start[:40]!r} is no count of frames. Give a whole number.")
        if entry.unit == "milliseconds" and not _BARE_NUMBER.fullmatch(entry.start):
            return 1000 * parse_time(entry.start)
        return parse_time(entry.start)


def _between(edges: list[str], entries: list[Entry], unit: Unit) -> list[Entry]:
    """Make each entry run from its edge to the next."""
    return [
        entry._replace(start=start, end=end, unit=unit)
        for entry, (start, end) in zip(entries, pairwise(edges), strict=False)
    ]
