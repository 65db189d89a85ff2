"""Our CSV: a row for each scene or shot, or for each ad break when those were asked for."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from scenecol.formats.export import Export
from scenecol.support.text import one_line, with_bom_unless_ascii
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.editor_clock import EditorClock
from scenecol.timeline.timecode import format_time

# A formula that follows apostrophes gets one more, so that reading can always take one away.
_FORMULA = re.compile(r"'*[=+\-@]")


def render(export: Export) -> str:
    rows = _scene_rows(export) if export.breaks is None else _break_rows(export)
    return with_bom_unless_ascii(to_csv(rows))


def to_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def escape_formula(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _scene_rows(export: Export) -> Iterator[list[object]]:
    is_tagged = export.segmentation.is_tagged
    header = [export.noun, "start", "end", "start_frame", "end_frame", "score", "transition"]
    yield [*header, "title", "tags"] if is_tagged else [*header, "title"]
    for number, scene in enumerate(export.scenes, 1):
        shots = export.segmentation.shots[scene.first_shot : scene.last_shot + 1]
        score = export.score_before(scene.first_shot)
        row: list[object] = [
            number,
            f"{scene.start:.3f}",
            f"{scene.end:.3f}",
            shots[0].start_frame,
            shots[-1].end_frame,
            "" if score is None else f"{score:.3f}",
            shots[0].transition.kind if shots[0].transition else "",
            escape_formula(scene.title),
        ]
        if is_tagged:
            tags = dict.fromkeys(tag for shot in shots for tag in (*shot.labels, *shot.tags))
            row.append(escape_formula(one_line(", ".join(tags))))
        yield row


def _break_rows(export: Export) -> Iterator[list[object]]:
    result = export.segmentation
    clock = EditorClock.of(FrameClock.of(result))
    yield ["break", "time", "seconds", "frame", "timecode", "score", "loudness_db"]
    for number, cut in enumerate(export.breaks or (), 1):
        shot_before = result.shots[cut]
        yield [
            number,
            format_time(shot_before.end),
            f"{shot_before.end:.3f}",
            shot_before.end_frame,
            clock.timecode(shot_before.end_frame),
            f"{result.scores[cut]:.3f}" if result.scores else "",
            f"{result.cues.loudness[cut]:.1f}" if result.cues.loudness else "",
        ]
