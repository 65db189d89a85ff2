"""From the times in a typed list or a table to starts, by what their heading says of them."""

import re
from itertools import accumulate, pairwise

from scenecol.errors import FormatError
from scenecol.formats.entries import WHOLE_NUMBER, Entry, Unit, tidy_number
from scenecol.formats.typed.headings import Heading
from scenecol.formats.typed.notation import count_rows, rough_value
from scenecol.timeline.clock import FrameClock, is_timecode
from scenecol.timeline.timecode import parse_time, parse_timecode

TOTAL = re.compile(
    r"\W*(total|sum|summe|gesamt|total time|(total )?(length|duration|run(ning)? ?time))\W*",
    re.IGNORECASE,
)
# Stated lengths are rounded, so their sum misses the film's length by up to this much.
SLACK_SECONDS_EACH = 1.0

_BARE_NUMBER = re.compile(r"\d+([.,]\d+)?")
_DOTTED_CLOCK = re.compile(r"\d{1,3}[.,][0-5]\d")
_PACKED_CLOCK = re.compile(r"\d\d[0-5]\d")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DAY_FRACTION = re.compile(r"0|0[.,]0\d{4,}")
MINUTE_SECONDS, DAY_SECONDS = 60, 86_400
_ENTRY_UNITS: dict[str, Unit] = {"": "unknown", "frames": "frames", "milliseconds": "milliseconds"}


def as_starts(entries: list[Entry], heading: Heading, clock: FrameClock | None) -> list[Entry]:
    if heading.role == "length" and entries and TOTAL.fullmatch(entries[-1].title):
        entries = entries[:-1]
    if not entries:
        return []
    _refuse_other_readings(entries, heading, clock)
    unit = _ENTRY_UNITS.get(heading.unit, "seconds")
    entries = [
        entry._replace(start=spell(entry.place, entry.start, heading.unit), unit=unit)
        for entry in entries
    ]
    if heading.role == "length":
        return _from_lengths(entries, clock)
    if heading.role == "end":
        return _from_ends(entries)
    return entries


def spell(place: str, text: str, unit: str) -> str:
    """Write a time so that it means the same without its heading."""
    text = tidy_number(text)
    if unit in ("mm:ss", "hh:mm") and _DOTTED_CLOCK.fullmatch(text):
        text = re.sub("[.,]", ":", text)
    if unit in ("hh:mm", "hours") and text.count(":") == 1:
        return f"{text}:00"
    if unit == "mm:ss:ff" and text.count(":") == 2:
        return f"00:{text.zfill(8)}"
    if not _BARE_NUMBER.fullmatch(text) or rough_value(text) == 0:
        return text
    if unit in ("other", "mm:ss", "hh:mm", "mm:ss:ff"):
        raise FormatError(
            f"{place}: the heading leaves open what {text} counts. Name seconds or frames in it."
        )
    if unit == "milliseconds" and _THOUSANDS.fullmatch(text):
        raise _may_hold_thousands(place, text)
    return text + {"minutes": "m", "hours": "h"}.get(unit, "")


def refuse_lengths(entries: list[Entry], heading: Heading, clock: FrameClock | None) -> None:
    """A track list gives each title's length where a chapter list gives its start."""
    if not clock or heading.role != "time" or len(entries) < 2:
        return
    each = {"frames": float(1 / clock.video.frame_rate), "milliseconds": 0.001}.get(heading.unit, 1)
    times = (spell(entry.place, entry.start, heading.unit) for entry in entries)
    lengths = [each * rough_value(time) for time in times]
    if lengths[0] and _fill_the_film(lengths, clock):
        raise FormatError(
            f"{entries[0].place}: the times add up to the film's length, so they may be durations. "
            "Head them with `duration` or `start`."
        )


def _fill_the_film(lengths: list[float], clock: FrameClock) -> bool:
    return abs(sum(lengths) - clock.duration) <= SLACK_SECONDS_EACH * len(lengths)


def _refuse_other_readings(
    entries: list[Entry], heading: Heading, clock: FrameClock | None
) -> None:
    times = [entry.start for entry in entries]
    may_be_grouped = all(time == "0" or _THOUSANDS.fullmatch(time) for time in times)
    if (
        clock
        and may_be_grouped
        and len(times) > 1
        and 0 < 1000 * rough_value(times[-1]) < clock.duration
    ):
        raise _may_hold_thousands(entries[-1].place, times[-1])
    may_be_days = len(times) > 1 and all(map(_DAY_FRACTION.fullmatch, times))
    if clock and may_be_days and 0 < DAY_SECONDS * rough_value(times[-1]) <= clock.duration:
        raise FormatError(
            f"{entries[-1].place}: {times[-1]} seems to be a spreadsheet's fraction of a day. "
            "Format the column as h:mm:ss."
        )
    if not all(entry.title for entry in entries) or heading.unit not in ("", "time"):
        return
    steps = {rough_value(after) - rough_value(before) for before, after in pairwise(times)}
    run_on = steps == {1} and len(times) > 2 and all(map(str.isdecimal, times))
    if heading == Heading() and (count_rows(times) or run_on) and not entries[0].end:
        raise FormatError(
            f"{entries[0].place}: {times[0]}, {times[1]} and so on seem to number the rows. "
            "Give each a time, or put the line `seconds` or `minutes` at the top."
        )
    if clock and len(times) > 1:
        _refuse_clock_without_colons(entries, clock)


def _refuse_clock_without_colons(entries: list[Entry], clock: FrameClock) -> None:
    """As seconds, times that fit the film as `1.30` or `0130` would all lie near its start."""
    times, last = [entry.start for entry in entries], entries[-1]
    if all(map(_DOTTED_CLOCK.fullmatch, times)):
        if all(time.endswith("00") for time in times) and rough_value(last.start) >= MINUTE_SECONDS:
            return  # Whole seconds with two decimals, as a spreadsheet shows them.
    elif not (all(map(_PACKED_CLOCK.fullmatch, times)) and times[0].startswith("0")):
        return
    as_clock = f"{last.start[:-2].rstrip('.,')}:{last.start[-2:]}"
    if parse_time(as_clock) < clock.duration:
        raise FormatError(
            f"{last.place}: {last.start} may be seconds, or mean {as_clock}. "
            "Write a colon, or put the line `seconds` at the top."
        )


def _may_hold_thousands(place: str, text: str) -> FormatError:
    return FormatError(
        f"{place}: {text} may hold a thousands separator. Leave that out, or add a decimal place."
    )


def _from_ends(entries: list[Entry]) -> list[Entry]:
    if entries[0].unit == "frames":
        raise FormatError(
            f"{entries[0].place}: a last frame may lie before or after its cut. Give the starts."
        )
    starts = ["0", *(entry.start for entry in entries[:-1])]
    return [
        entry._replace(start=start, end=entry.start)
        for entry, start in zip(entries, starts, strict=True)
    ]


def _from_lengths(entries: list[Entry], clock: FrameClock | None) -> list[Entry]:
    last = entries[-1]
    lengths = [_length(entry, clock) for entry in (entries if last.start else entries[:-1])]
    unit = last.unit
    if unit == "unknown":
        are_bare = all(_BARE_NUMBER.fullmatch(entry.start) for entry in entries[:-1])
        if are_bare and not (clock and _fill_the_film(lengths, clock)):
            raise FormatError(
                f"{entries[0].place}: as seconds, the durations do not fill the film. "
                "Name their unit, as in `Duration (s)`."
            )
        unit = "seconds"
    if is_timecode(entries[0].start):
        unit = "edit"
    edges = [f"{edge:.9f}".rstrip("0").rstrip(".") for edge in accumulate(lengths, initial=0.0)]
    return [
        entry._replace(start=start, end=end, unit=unit)
        for entry, start, end in zip(entries, edges, [*edges[1:], ""], strict=False)
    ]


def _length(entry: Entry, clock: FrameClock | None) -> float:
    try:
        if clock and is_timecode(entry.start):
            rate = clock.video.frame_rate
            return float(parse_timecode(entry.start, rate) / rate)
        if entry.unit == "frames" and not WHOLE_NUMBER.fullmatch(entry.start):
            raise FormatError(f"{entry.start[:40]!r} is no count of frames. Give a whole number.")
        in_milliseconds = entry.unit == "milliseconds" and not _BARE_NUMBER.fullmatch(entry.start)
        return parse_time(entry.start) * (1000 if in_milliseconds else 1)
    except FormatError as error:
        raise FormatError(f"{entry.place}: {error}") from error
