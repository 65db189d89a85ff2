"""The CSV of PySceneDetect's `list-scenes`, whose frames count from 1 and include the last."""

from scenecol.formats.export import Export
from scenecol.formats.spreadsheet import to_csv
from scenecol.timeline.timecode import format_time

HEADER = (
    "Scene Number,Start Frame,Start Timecode,Start Time (seconds),End Frame,End Timecode,"
    "End Time (seconds),Length (frames),Length (timecode),Length (seconds)"
)


def render(export: Export) -> str:
    cuts = [format_time(chapter.start) for chapter in export.chapters[1:]]
    rows = [
        [
            chapter.number,
            *_moment(chapter.start_frame + 1, chapter.start),
            *_moment(chapter.end_frame, chapter.end),
            *_moment(chapter.end_frame - chapter.start_frame, chapter.end - chapter.start),
        ]
        for chapter in export.chapters
    ]
    return to_csv([["Timecode List:", *cuts] if cuts else [], HEADER.split(","), *rows])


def _moment(frame: int, seconds: float) -> tuple[int, str, str]:
    return frame, format_time(seconds), f"{seconds:.3f}"
