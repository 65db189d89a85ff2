"""The table that the terminal shows."""

from collections.abc import Container
from dataclasses import replace

from scenecol.formats.export import Export, Row
from scenecol.support.text import one_line
from scenecol.timeline.timecode import format_time, short_time

LEFT_ALIGNED = {"Title", "Transition", "Labels", "Tags"}


def render(export: Export) -> str:
    segmentation = export.segmentation
    counts = {"scene": len(segmentation.scenes), "shot": len(segmentation.shots)}
    summary = ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
    heading = (
        f"{one_line(str(segmentation.source))}: {short_time(segmentation.duration)}, {summary}"
    )
    tables = [[_row(export, chapter) for chapter in export.chapters]]
    if segmentation.scenes and any(shot.tags for shot in segmentation.shots):
        shots = Export(replace(segmentation, scenes=()))
        tables.append([_row(shots, chapter) for chapter in shots.chapters])
    if export.breaks:
        tables.append([_break_row(export, *pair) for pair in enumerate(export.breaks, 1)])
    return heading + "\n" + "\n".join(map(aligned, tables))


def _row(export: Export, chapter: Row) -> dict[str, str]:
    row = {
        export.noun.title(): str(chapter.number),
        "Start": format_time(chapter.start),
        "End": format_time(chapter.end),
        "Length": f"{chapter.end - chapter.start:.1f} s",
    }
    shots = export.segmentation.shots[chapter.first_shot : chapter.last_shot + 1]
    labels = one_line(", ".join(dict.fromkeys(label for shot in shots for label in shot.labels)))
    if export.segmentation.scenes:
        return row | {
            "Shots": str(len(shots)),
            "Score": "" if chapter.score is None else f"{chapter.score:.2f}",
            "Title": one_line(chapter.title),
            "Labels": labels,
        }
    [shot] = shots
    return row | {
        "Frame": str(shot.start_frame),
        "Transition": shot.transition.kind if shot.transition else "",
        "Labels": labels,
        "Tags": one_line(", ".join(shot.tags)),
    }


def _break_row(export: Export, number: int, cut: int) -> dict[str, str]:
    scores, loudness = export.segmentation.scores, export.segmentation.loudness
    return {
        "Break": str(number),
        "Time": format_time(export.segmentation.shots[cut].end),
        "Score": f"{scores[cut]:.2f}" if scores else "",
        "Loudness": f"{loudness[cut]:.0f} dB" if loudness else "",
    }


def aligned(rows: list[dict[str, str]], left: Container[str] = LEFT_ALIGNED) -> str:
    """Lay out rows under their keys. An empty column is left out."""
    columns = []
    for name in rows[0]:
        cells = [name, *(row[name] for row in rows)]
        if any(cells[1:]):
            pad, width = str.ljust if name in left else str.rjust, max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
    return "".join("  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True))
