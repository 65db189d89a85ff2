"""Find where the markers and clips of an editor's timeline lie in the film.

The timeline was either cut from the film (its source), or the film was made from the timeline (its
render). The film's length tells which. All times are seconds at the editor's constant rate.
"""

import logging
from bisect import bisect_right
from operator import attrgetter

from scenecol.errors import FormatError
from scenecol.formats.editors.contents import SAME_TIME_SECONDS, Contents, Marker, PictureClip
from scenecol.formats.entries import END_SLACK_SECONDS, Entry
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.editor_clock import EditorClock
from scenecol.timeline.timecode import format_time
from scenecol.timeline.values import TIME_DECIMALS

log = logging.getLogger("scenecol")


def to_entries(timeline: Contents, clock: FrameClock, for_shots: bool) -> list[Entry]:
    """List the markers, or the clips if there is no marker. A shot list prefers the clips."""
    clips = sorted(timeline.clips, key=attrgetter("start"))
    film_clips = _clips_cut_from_film(clips, timeline.length, clock) if clips else []
    if not (for_shots and len(clips) > 1):
        _warn_of_trimmed_markers(timeline)
        if markers := timeline.markers:
            if film_clips:
                markers = [_follow_into_film(marker, film_clips) for marker in markers]
            return [_entry(marker, marker.start) for marker in _one_for_each_time(markers)]
    if film_clips:
        film_clips.sort(key=attrgetter("start_in_media"))
        return [_entry(clip, clip.start_in_media, clip.end_in_media) for clip in film_clips]
    return [_entry(clip, clip.start, clip.end) for clip in clips]


def _clips_cut_from_film(
    clips: list[PictureClip], timeline_length: float, clock: FrameClock
) -> list[PictureClip]:
    """The clips that were cut from the film, or none if the timeline's own times apply."""
    editor = EditorClock.of(clock)
    film_length = float(editor.frame_count / editor.rate)
    render_misfit = abs(timeline_length - film_length)
    may_be_render = render_misfit <= END_SLACK_SECONDS
    sources = _possible_sources(clips, film_length, may_be_render)
    if len(sources) != 1:
        if not may_be_render:
            log.warning(
                f"The timeline lasts {timeline_length:.1f} s and the film {film_length:.1f} s. "
                "They are taken to start together."
            )
        return []
    [(name, source_misfit)] = sources.items()
    film_clips = [clip for clip in clips if clip.media and clip.media.name == name]
    moved = [
        clip for clip in film_clips if abs(clip.start_in_media - clip.start) > SAME_TIME_SECONDS
    ]
    if may_be_render and not moved:
        return []
    if moved and abs(render_misfit - source_misfit) < SAME_TIME_SECONDS:
        raise FormatError(
            f"{moved[0].place}: this clip was moved, and the film may be the timeline's source or "
            "its render, since both are as long. Export the markers alone, as a list."
        )
    return film_clips if source_misfit < render_misfit else []


def _possible_sources(
    clips: list[PictureClip], film_length: float, may_be_render: bool
) -> dict[str, float]:
    """The names of the files that are about as long as the film, with how far off each one is."""
    lengths = {clip.media.name: clip.media.length for clip in clips if clip.media}
    if list(lengths.values()) == [None]:
        # There is one file, of no stated length. It is the film, unless the film may be the render.
        # In that case, the file is taken to end with the last frame that the timeline uses.
        last_used = max(clip.end_in_media for clip in clips if clip.media)
        lengths = dict.fromkeys(lengths, last_used if may_be_render else film_length)
    misfits = {name: abs(length - film_length) for name, length in lengths.items() if length}
    return {name: misfit for name, misfit in misfits.items() if misfit <= END_SLACK_SECONDS}


def _follow_into_film(marker: Marker, film_clips: list[PictureClip]) -> Marker:
    """Move a marker to the film's time for the frame that lies under it."""
    time = marker.start + SAME_TIME_SECONDS
    clip = film_clips[bisect_right(film_clips, time, key=attrgetter("start")) - 1]
    if not clip.start <= time < clip.end:
        raise FormatError(
            f"{marker.place}: this marker is not over a clip of the film. "
            "Move it, or give the film that was rendered from the timeline."
        )
    shift = clip.start_in_media - clip.start
    return marker._replace(start=marker.start + shift)


def _one_for_each_time(markers: list[Marker]) -> list[Marker]:
    """Keep one marker at each time, since editors repeat a clip's markers on its sound."""
    kept: list[Marker] = []
    # Rounding keeps the markers of one time in the file's order.
    for marker in sorted(markers, key=lambda marker: round(marker.start, TIME_DECIMALS)):
        if not kept or marker.start - kept[-1].start > SAME_TIME_SECONDS:
            kept.append(marker)
        elif not kept[-1].title:
            kept[-1] = marker
    return kept


def _warn_of_trimmed_markers(timeline: Contents) -> None:
    """Warn only of those that no clip shows: both halves of a split clip list all its markers."""
    shown = {marker.title for marker in timeline.markers}
    if lost := [marker for marker in timeline.trimmed_markers if marker.title not in shown]:
        log.warning(
            f"The marker {lost[0].title!r} ({lost[0].place}) is left out, with any other that is "
            "on a part of a clip which the timeline does not show."
        )


def _entry(item: Marker | PictureClip, start: float, end: float | None = None) -> Entry:
    end_text = "" if end is None else _signed_time(end)
    return Entry(item.place, _signed_time(start), end_text, item.title, unit="edit")


def _signed_time(seconds: float) -> str:
    """A time before the film's start keeps its sign, so that it is refused later."""
    sign = "-" if seconds < -SAME_TIME_SECONDS else ""
    return sign + format_time(abs(seconds))
