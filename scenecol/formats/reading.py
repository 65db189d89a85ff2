"""Read a list in any format as a film's chapters, or as the transitions between its shots."""

import logging
from itertools import pairwise
from pathlib import Path

from scenecol.errors import FormatError
from scenecol.formats import measuring
from scenecol.formats.entries import END_SLACK_SECONDS, Entry, errors_at
from scenecol.formats.measuring import TIME_SLACK_SECONDS, Span
from scenecol.formats.retime import retime
from scenecol.formats.sniffing import load
from scenecol.support.text import plain
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import Chapter, Transition

log = logging.getLogger("scenecol")


def read_list(path: Path, clock: FrameClock) -> Segmentation | list[Chapter]:
    """Read the chapters in any chapter file, film or typed list. The first may start after 0 s.

    Our JSON comes back whole, with its shots and scores, on the frames of this film.
    """
    with errors_at(path):
        content = load(path, clock)
        if isinstance(content, Segmentation):
            return retime(content, clock)
        spans = measuring.in_seconds(content, clock, path)
        _check_chapters(spans, clock, path)
        return _chapters(spans, clock)


def read_transitions(path: Path, clock: FrameClock) -> list[Transition]:
    """Read a list of shots or cuts. A gap between two shots is a gradual transition."""
    with errors_at(path):
        content = load(path, clock, for_shots=True)
        if isinstance(content, Segmentation):
            return retime(content, clock).transitions
        spans = measuring.in_frames(content, clock, path)
        _check_shots(spans, clock)
        return _transitions(spans, clock)


def _check_chapters(spans: list[Span], clock: FrameClock, path: Path) -> None:
    """Refuse starts outside the film, and warn of ends and frames that do not fit."""
    duration = clock.duration
    for entry, start, end in spans:
        closes_the_list = entry is spans[-1].entry and start <= duration + TIME_SLACK_SECONDS
        if start >= duration and not closes_the_list:
            raise _past_the_end_error(entry, entry.start, clock)
        if end is not None and end > duration + END_SLACK_SECONDS:
            log.warning(f"{path}: {_past_the_end_error(entry, entry.end, clock)}")
        frame = entry.stated_frame
        if frame.isdecimal() and abs(float(frame) - clock.nearest_frame(start)) > 1:
            log.warning(f"{path}: {entry.place}: the time and the frame differ. The time is used.")


def _chapters(spans: list[Span], clock: FrameClock) -> list[Chapter]:
    """Each chapter lasts until the next. A list of boundaries may close with the film's end."""
    spans = [span for span in spans if clock.nearest_frame(span.start) < clock.frame_count]
    edges = [*(span.start for span in spans), clock.duration]
    return [
        Chapter(start, end, plain(span.entry.title))
        for span, (start, end) in zip(spans, pairwise(edges), strict=True)
    ]


def _check_shots(spans: list[Span], clock: FrameClock) -> None:
    last_end = clock.frame_count + END_SLACK_SECONDS * clock.video.frame_rate
    for entry, start, end in spans:
        if end is not None and end > last_end:
            raise _past_the_end_error(entry, entry.end, clock)
        if start > clock.frame_count:
            raise _past_the_end_error(entry, entry.start, clock)


def _transitions(spans: list[Span], clock: FrameClock) -> list[Transition]:
    counts_frames = spans[0].entry.unit == "frames"
    are_markers = not counts_frames and all(span.start == span.end for span in spans)
    if are_markers:
        spans = [span._replace(end=None) for span in spans]
    if spans[0].end is None:  # In a list of cuts, the first entry is a cut too.
        spans = [spans[0]._replace(start=0), *spans]
    # An end is the shot's last frame (`0 95`, `96 143`), or the frame after it (`0 96`, `96 144`).
    steps = [after.start - shot.end for shot, after in pairwise(spans) if shot.end is not None]
    ends_are_included = counts_frames and steps.count(1) >= steps.count(0)

    transitions = []
    for before, shot in pairwise(spans):
        start = int(shot.start)
        gap_start = start if before.end is None else int(before.end) + ends_are_included
        if gap_start > start:
            raise measuring.overlap_error(shot.entry)
        if start in (0, clock.frame_count):
            continue
        transitions.append(Transition("dissolve" if gap_start < start else "cut", gap_start, start))
    return transitions


def _past_the_end_error(entry: Entry, time: str, clock: FrameClock) -> FormatError:
    return entry.error(
        f"{time} is past the film's end ({format_time(clock.duration)}, "
        f"{clock.frame_count} frames). Check that the list belongs to this film."
    )
