"""The table that the terminal shows."""

from scenecol.export.listing import Chapter, Listing, one_line
from scenecol.timecode import format_time, short_time

LEFT_ALIGNED = {"Title", "Transition", "Tags"}


def render(listing: Listing) -> str:
    segmentation = listing.segmentation
    counts = {"scene": len(segmentation.scenes), "shot": len(segmentation.shots)}
    summary = ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
    heading = (
        f"{one_line(str(segmentation.source))}: {short_time(segmentation.duration)}, {summary}"
    )
    tables = [[_row(listing, chapter) for chapter in listing.chapters]]
    if listing.breaks:
        tables.append([_break_row(listing, *pair) for pair in enumerate(listing.breaks, 1)])
    return heading + "\n" + "\n".join(map(_aligned, tables))


def _row(listing: Listing, chapter: Chapter) -> dict[str, str]:
    row = {
        listing.noun.title(): str(chapter.number),
        "Start": format_time(chapter.start),
        "End": format_time(chapter.end),
        "Length": f"{chapter.end - chapter.start:.1f} s",
    }
    if listing.segmentation.scenes:
        return row | {
            "Shots": str(chapter.last_shot - chapter.first_shot + 1),
            "Score": "" if chapter.score is None else f"{chapter.score:.2f}",
            "Title": one_line(chapter.title),
        }
    shot = listing.segmentation.shots[chapter.first_shot]
    return row | {
        "Frame": str(shot.start_frame),
        "Transition": shot.transition.kind if shot.transition else "",
        "Tags": one_line(", ".join([*shot.labels, *shot.tags])),
    }


def _break_row(listing: Listing, number: int, cut: int) -> dict[str, str]:
    scores, loudness = listing.segmentation.scores, listing.segmentation.loudness
    return {
        "Break": str(number),
        "Time": format_time(listing.segmentation.shots[cut].end),
        "Score": f"{scores[cut]:.2f}" if scores else "",
        "Loudness": f"{loudness[cut]:.0f} dB" if loudness else "",
    }


def _aligned(rows: list[dict[str, str]]) -> str:
    columns = []
    for name in rows[0]:
        cells = [name, *(row[name] for row in rows)]
        if any(cells[1:]):
            pad, width = str.ljust if name in LEFT_ALIGNED else str.rjust, max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
    return "".join("  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True))
