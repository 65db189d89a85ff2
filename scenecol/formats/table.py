"""The table that the terminal shows."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator
from operator import attrgetter

from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.timecode import format_time, short_time
from scenecol.timeline.values import Chapter, Shot

# A row's cells, by the headings of their columns.
Cells = dict[str, str]

TEXT_COLUMNS = {"Title", "Transition", "Labels", "Tags"}


def render(export: Export) -> str:
    result = export.segmentation
    tables = []
    if result.scenes:
        tables.append(list(_chapter_rows(export)))
    if not result.scenes or any(shot.tags for shot in result.shots):
        tables.append(list(_shot_rows(result)))
    if export.breaks:
        tables.append(list(_break_rows(result, export.breaks)))
    return _heading(result) + "\n".join(aligned(rows, left=TEXT_COLUMNS) for rows in tables)


def aligned(rows: list[Cells], left: Container[str]) -> str:
    """Lay out rows under their headings, which align right unless they are in `left`.

    An empty column is left out.
    """
    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        if any(cells):
            column = [heading, *cells]
            width = max(map(len, column))
            pad = str.ljust if heading in left else str.rjust
            columns.append([pad(cell, width) for cell in column])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _heading(result: Segmentation) -> str:
    facts = [short_time(result.duration)]
    for noun, count in ("scene", len(result.scenes)), ("shot", len(result.shots)):
        if count:
            facts.append(f"1 {noun}" if count == 1 else f"{count} {noun}s")
    return f"{one_line(str(result.source))}: {', '.join(facts)}\n"


def _chapter_rows(export: Export) -> Iterator[Cells]:
    shots = export.segmentation.shots
    for number, chapter in enumerate(export.chapters, 1):
        first = bisect_right(shots, chapter.start, key=attrgetter("end"))
        stop = bisect_left(shots, chapter.end, key=attrgetter("start"))
        score = export.score_before(first)
        yield {
            "Scene": str(number),
            **_time_cells(chapter),
            "Shots": str(stop - first),
            "Score": "" if score is None else f"{score:.2f}",
            "Title": one_line(chapter.title),
            "Labels": _labels(shots[first:stop]),
        }


def _shot_rows(result: Segmentation) -> Iterator[Cells]:
    for number, shot in enumerate(result.shots, 1):
        yield {
            "Shot": str(number),
            **_time_cells(shot),
            "Frame": str(shot.start_frame),
            "Transition": shot.transition.kind if shot.transition else "",
            "Labels": _labels([shot]),
            "Tags": one_line(", ".join(shot.tags)),
        }


def _break_rows(result: Segmentation, cuts: Iterable[int]) -> Iterator[Cells]:
    for number, cut in enumerate(cuts, 1):
        yield {
            "Break": str(number),
            "Time": format_time(result.shots[cut].end),
            "Score": f"{result.scores[cut]:.2f}" if result.scores else "",
            "Loudness": f"{result.cues.loudness[cut]:.0f} dB" if result.cues.loudness else "",
        }


def _time_cells(span: Chapter | Shot) -> Cells:
    return {
        "Start": format_time(span.start),
        "End": format_time(span.end),
        "Length": f"{span.end - span.start:.1f} s",
    }


def _labels(shots: Iterable[Shot]) -> str:
    distinct = dict.fromkeys(label for shot in shots for label in shot.labels)
    return one_line(", ".join(distinct))
