"""Measure a list's entries on a film's clock, and refuse those that are out of order."""

import logging
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import WHOLE_NUMBER, Entry, Unit, errors_at
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.editor_clock import EditorClock
from scenecol.timeline.timecode import is_timecode, parse_time

log = logging.getLogger("scenecol")

# Other programs round their times to milliseconds, so two that mean the same may differ by this.
TIME_SLACK_SECONDS = 0.002

_INTEGER = re.compile(r"-?\d{1,12}")
_COLON_OR_UNIT = re.compile("[:a-zA-Z]")


class Span(NamedTuple):
    """An entry's start and any end, both in seconds or both in frames."""

    entry: Entry
    start: float
    end: float | None


def in_seconds(entries: list[Entry], clock: FrameClock, path: Path) -> list[Span]:
    """Measure a list of chapters. `path` names it in warnings."""
    editor = _clock_of_list(entries[0], clock, path)
    entries = _settle_unit(entries, clock, path, for_shots=False)
    return _measure(entries, partial(_seconds, editor), max_overlap=TIME_SLACK_SECONDS)


def in_frames(entries: list[Entry], clock: FrameClock, path: Path) -> list[Span]:
    """Measure a list of shots."""
    editor = _clock_of_list(entries[0], clock, path)
    entries = _settle_unit(entries, clock, path, for_shots=True)
    return _measure(entries, partial(_frame, editor), max_overlap=0)


def _clock_of_list(first: Entry, clock: FrameClock, path: Path) -> EditorClock:
    """Timecode counts from the film's own start, unless it comes from an editor's timeline."""
    own = EditorClock.of(clock)
    opens_on_the_hour = first.start.replace(";", ":") == "01:00:00:00" and not own.origin
    is_from_editor = first.unit == "edit" and is_timecode(first.start)
    if not is_from_editor and not opens_on_the_hour:
        return own
    with errors_at(first.place):
        timeline = own.on_timeline(first.start)
    if timeline.origin != own.origin:
        log.info(f"{path}: its timeline is taken to start at {timeline.start_timecode}.")
    return timeline


def _settle_unit(
    entries: list[Entry], clock: FrameClock, path: Path, for_shots: bool
) -> list[Entry]:
    """Decide whether bare numbers count seconds or frames, where the list does not say."""
    if entries[0].unit != "unknown":
        return entries
    unit: Unit
    if not all(_INTEGER.fullmatch(entry.start) for entry in entries):
        unit = "seconds"
    elif _ends_before_next_start(entries) or (for_shots and entries[0].end):
        unit = "frames"
    else:
        unit = _unit_that_fits(entries, clock, path)
    return [entry._replace(unit=unit) for entry in entries]


def _ends_before_next_start(entries: list[Entry]) -> bool:
    """Whether some end is a last frame, as in `0 95` above `96 143`."""
    return any(
        _INTEGER.fullmatch(entry.end) and int(entry.end) + 1 == int(following.start)
        for entry, following in pairwise(entries)
    )


def _unit_that_fits(entries: list[Entry], clock: FrameClock, path: Path) -> Unit:
    """Whole numbers are seconds if they all fit the film so, and frames if most do not."""
    later = [entry for entry in entries if int(entry.start)]
    if not later:
        return "seconds"
    duration = clock.duration
    beyond = [entry for entry in later if int(entry.start) > duration]
    if 0 < len(beyond) <= len(later) / 2:
        raise beyond[0].error(
            f"{beyond[0].start} is past the film's end if the list counts seconds. "
            "Mend it, or put the line `frames` at the top."
        )
    unit: Unit = "frames" if beyond else "seconds"
    other = "seconds" if beyond else "frames"
    log.warning(
        f"{path}: its whole numbers are read as {unit}. "
        f"To settle it, put the line `{unit}` or `{other}` at the top."
    )
    return unit


def _measure(
    entries: list[Entry], convert: Callable[[str, Unit], float], max_overlap: float
) -> list[Span]:
    """Convert each entry's times, and refuse those that run backwards, are unsorted or overlap."""
    spans: list[Span] = []
    for entry in entries:
        with errors_at(entry.place):
            start = convert(entry.start, entry.unit)
            end = convert(entry.end, entry.unit) if entry.end else None
        if end is not None and end < start:
            raise entry.error(f"ends at {entry.end}, before it starts. Mend it.")
        if spans and start <= spans[-1].start:
            raise entry.error(
                f"{entry.start} is not later than the start before it. "
                "Sort the list, and give each start once."
            )
        if spans and start < (spans[-1].end or 0) - max_overlap:
            raise overlap_error(entry)
        spans.append(Span(entry, start, end))
    return spans


def _seconds(clock: EditorClock, time: str, unit: Unit) -> float:
    if is_timecode(time):
        return clock.timecode_seconds(time)
    if unit == "frames":
        return clock.film.seconds(_frame_number(time))
    if unit == "edit":
        return clock.seconds(round(parse_time(time) * clock.rate))
    if unit == "milliseconds" and not _COLON_OR_UNIT.search(time):
        return parse_time(time) / 1000
    return parse_time(time)


def _frame(clock: EditorClock, time: str, unit: Unit) -> int:
    """The nearest frame. Past the film's end, frames are counted on at its nominal rate."""
    if unit == "frames" and not is_timecode(time):
        return _frame_number(time)
    seconds = _seconds(clock, time, unit)
    frames_beyond = max(0, round((seconds - clock.film.duration) * clock.rate))
    return clock.film.nearest_frame(seconds) + frames_beyond


def _frame_number(text: str) -> int:
    if whole := WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    raise FormatError(f"{text[:40]!r} is no frame number. Give a whole number from 0, like 1234.")


def overlap_error(entry: Entry) -> FormatError:
    return entry.error(
        f"starts at {entry.start}, before the one above has ended. "
        "Move that end too, or leave the ends out."
    )
