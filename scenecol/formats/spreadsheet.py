"""Our CSV: a row for each scene or shot, or for each ad break when those were asked for."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from scenecol.formats.export import Export
from scenecol.support.text import one_line, with_bom_unless_ascii
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.timecode import format_time

_FORMULA = re.compile(r"'*[=+\-@]")


def render(export: Export) -> str:
    rows = _chapter_rows(export) if export.breaks is None else _break_rows(export)
    return with_bom_unless_ascii(to_csv(rows))


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _chapter_rows(export: Export) -> Iterator[list[object]]:
    shots = export.segmentation.shots
    tagged = export.segmentation.is_tagged
    names = ["start", "end", "start_frame", "end_frame", "score", "transition", "title"]
    yield [export.noun, *names, *["tags"] * tagged]
    for chapter in export.chapters:
        members = shots[chapter.first_shot : chapter.last_shot + 1]
        tags = dict.fromkeys(tag for shot in members for tag in (*shot.labels, *shot.tags))
        yield [
            chapter.number,
            f"{chapter.start:.3f}",
            f"{chapter.end:.3f}",
            chapter.start_frame,
            chapter.end_frame,
            "" if chapter.score is None else f"{chapter.score:.3f}",
            members[0].transition.kind if members[0].transition else "",
            as_text(chapter.title),
            *[as_text(one_line(", ".join(tags)))] * tagged,
        ]


def _break_rows(export: Export) -> Iterator[list[object]]:
    film, clock = export.segmentation, FrameClock.of(export.segmentation)
    yield ["break", "time", "seconds", "frame", "timecode", "score", "loudness_db"]
    for number, cut in enumerate(export.breaks or (), 1):
        before = film.shots[cut]
        yield [
            number,
            format_time(before.end),
            f"{before.end:.3f}",
            before.end_frame,
            clock.timecode(before.end_frame),
            f"{film.scores[cut]:.3f}" if film.scores else "",
            f"{film.loudness[cut]:.1f}" if film.loudness else "",
        ]
