"""Read chapter files, label lists and shot lists, whatever their format, and check them."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from scenecol.errors import FormatError
from scenecol.formats.entries import WHOLE_NUMBER, Entry, Unit
from scenecol.formats.retime import retime
from scenecol.formats.sniffing import load
from scenecol.support.text import plain
from scenecol.timeline.clock import FrameClock, is_timecode
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time, parse_time
from scenecol.timeline.values import Chapter, Transition

log = logging.getLogger("scenecol")

# Ends that other programs state are rounded, and a film's sound may outlast its picture.
OVERLAP_SLACK_SECONDS = 0.002
END_SLACK_SECONDS = 1.0


def read_list(path: Path, clock: FrameClock) -> Segmentation | list[Chapter]:
    """Read the starts in any chapter file, film or typed list. A mark at 0 s may be absent.

    Our JSON comes back whole, with its shots and scores, on the frames of this film.
    """
    with _naming(path):
        content = load(path, clock)
        if isinstance(content, Segmentation):
            return retime(content, clock)
        return _marks(content, _on_its_clock(content, clock, path), path)


def _marks(content: list[Entry], clock: FrameClock, path: Path) -> list[Chapter]:
    entries = _with_units(content, clock, path)
    spans = _spans(entries, lambda text, unit: _seconds(text, unit, clock), OVERLAP_SLACK_SECONDS)
    marks = []
    for entry, (start, end) in zip(entries, spans, strict=True):
        if start > clock.duration + OVERLAP_SLACK_SECONDS or (
            entry is not entries[-1] and start >= clock.duration
        ):
            raise _past_the_end(entry, entry.start, clock)
        if end is not None and end > clock.duration + END_SLACK_SECONDS:
            log.warning(f"{path}: {_past_the_end(entry, entry.end, clock)}")
        frame = clock.nearest_frame(start)
        if entry.stated_frame.isdecimal() and abs(float(entry.stated_frame) - frame) > 1:
            log.warning(f"{path}: {entry.place}: the time and the frame differ. The time is used.")
        if frame < clock.frame_count:  # a list of boundaries may close with the film's end
            marks.append((start, plain(entry.title)))
    edges = [*(start for start, _ in marks), clock.duration]
    return [
        Chapter(start, end, title) for (start, title), end in zip(marks, edges[1:], strict=True)
    ]


def read_transitions(path: Path, clock: FrameClock | None = None) -> list[Transition]:
    """Read a list of shots or cuts. A gap between two shots is a gradual transition.

    Without the film's `clock`, the list must count in frames, and its range is not checked.
    """
    with _naming(path):
        content = load(path, clock, for_shots=True)
        if isinstance(content, Segmentation):
            return (retime(content, clock) if clock else content).transitions
        clock = clock and _on_its_clock(content, clock, path)
        entries = _with_units(content, clock, path, ranges_are_frames=True)
        spans = _spans(entries, lambda text, unit: _frame(text, unit, clock), 0)
        for entry, (start, end) in zip(entries, spans, strict=True):
            if clock and max(start, end or 0) > clock.frame_count + clock.video.frame_rate:
                raise _past_the_end(entry, entry.end or entry.start, clock)
            if clock and start > clock.frame_count:
                raise _past_the_end(entry, entry.start, clock)
        return _transitions(entries, spans, clock)


def _transitions(
    entries: list[Entry], spans: list[tuple[float, float | None]], clock: FrameClock | None
) -> list[Transition]:
    if all(start == end for start, end in spans) and entries[0].unit != "frames":
        spans = [(start, None) for start, _ in spans]  # markers, which end where they start
    if spans[0][1] is None:
        spans, entries = [(0, None), *spans], [entries[0], *entries]
    steps = [after[0] - before[1] for before, after in pairwise(spans) if before[1] is not None]
    last_included = entries[0].unit == "frames" and steps.count(0) <= steps.count(1)
    transitions = []
    for entry, ((_, end), (start, _)) in zip(entries[1:], pairwise(spans), strict=True):
        gap_start = int(start if end is None else end + last_included)
        if gap_start > start:
            raise _overlap(entry)
        if start > 0 and not (clock and start == clock.frame_count):
            kind = "cut" if gap_start == start else "dissolve"
            transitions.append(Transition(kind, gap_start, int(start)))  # type: ignore[arg-type]
    return transitions


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error


def _on_its_clock(entries: list[Entry], clock: FrameClock, path: Path) -> FrameClock:
    """Timecode counts from the film's own start, unless it comes from an editor's timeline."""
    first = entries[0]
    opens_on_the_hour = first.start.replace(";", ":") == "01:00:00:00" and not clock.origin
    if not is_timecode(first.start) or not (first.unit == "edit" or opens_on_the_hour):
        return clock
    try:
        timeline = clock.on_timeline(first.start)
    except FormatError as error:
        raise FormatError(f"{first.place}: {error}") from error
    if timeline.origin != clock.origin:
        log.info(f"{path}: its timeline is taken to start at {timeline.video.timecode}.")
    return timeline


def _with_units(
    entries: list[Entry], clock: FrameClock | None, path: Path, ranges_are_frames: bool = False
) -> list[Entry]:
    """Decide whether bare whole numbers count seconds or frames."""
    if entries[0].unit != "unknown":
        return entries
    unit: Unit = "seconds"
    if all(re.fullmatch(r"-?\d{1,12}", entry.start) for entry in entries):
        starts = [entry for entry in entries if int(entry.start)]
        beyond = [entry for entry in starts if clock and int(entry.start) > clock.duration]
        steps = [
            int(b.start) - int(a.end)
            for a, b in pairwise(entries)
            if a.end.isdecimal() and len(a.end) < 13
        ]
        if not clock or 1 in steps or (ranges_are_frames and entries[0].end):
            unit = "frames"
        elif 0 < len(beyond) <= len(starts) / 2:
            raise FormatError(
                f"{beyond[0].place}: {beyond[0].start} is past the film's end if the list counts "
                "seconds. Mend it, or put the line `frames` at the top."
            )
        elif starts:
            unit, other = ("frames", "seconds") if beyond else ("seconds", "frames")
            log.warning(
                f"{path}: its whole numbers are read as {unit}. "
                f"To settle it, put the line `{unit}` or `{other}` at the top."
            )
    return [entry._replace(unit=unit) for entry in entries]


def _spans(
    entries: list[Entry], measure: Callable[[str, Unit], float], slack: float
) -> list[tuple[float, float | None]]:
    """Measure each entry, and refuse those that run backwards, are unsorted or overlap."""
    spans: list[tuple[float, float | None]] = []
    for entry in entries:
        try:
            start = measure(entry.start, entry.unit)
            end = measure(entry.end, entry.unit) if entry.end else None
        except FormatError as error:
            raise FormatError(f"{entry.place}: {error}") from error
        if end is not None and end < start:
            raise FormatError(f"{entry.place}: ends at {entry.end}, before it starts. Mend it.")
        if spans and start <= spans[-1][0]:
            raise FormatError(
                f"{entry.place}: {entry.start} is not later than the start before it. "
                "Sort the list, and give each start once."
            )
        if spans and start < (spans[-1][1] or 0) - slack:
            raise _overlap(entry)
        spans.append((start, end))
    return spans


def _seconds(text: str, unit: Unit, clock: FrameClock) -> float:
    if is_timecode(text):
        return clock.timecode_seconds(text)
    if unit == "frames":
        return clock.seconds(_frame(text, unit, clock))
    if unit == "edit":
        return clock.edit_seconds(round(parse_time(text) * clock.video.frame_rate))
    in_milliseconds = unit == "milliseconds" and not re.search("[:a-zA-Z]", text)
    return parse_time(text) / (1000 if in_milliseconds else 1)


def _frame(text: str, unit: Unit, clock: FrameClock | None) -> int:
    if unit != "frames" or is_timecode(text):
        if clock is None:
            raise FormatError(f"{text[:40]!r} needs the film's clock. Give frame numbers.")
        seconds = _seconds(text, unit, clock)
        beyond = max(0, round((seconds - clock.duration) * clock.video.frame_rate))
        return clock.nearest_frame(seconds) + beyond
    if whole := WHOLE_NUMBER.fullmatch(text):
        return int(whole[1])
    raise FormatError(f"{text[:40]!r} is no frame number. Give a whole number from 0, like 1234.")


def _overlap(entry: Entry) -> FormatError:
    return FormatError(
        f"{entry.place}: starts at {entry.start}, before the one above has ended. "
        "Move that end too, or leave the ends out."
    )


def _past_the_end(entry: Entry, text: str, clock: FrameClock) -> FormatError:
    return FormatError(
        f"{entry.place}: {text} is past the film's end ({format_time(clock.duration)}, "
        f"{clock.frame_count} frames). Check that the list belongs to this film."
    )
