"""The CSV of PySceneDetect's `list-scenes`, whose frames count from 1 and include the last."""

from collections.abc import Sequence

from scenecol.formats.export import Export
from scenecol.formats.spreadsheet import to_csv
from scenecol.timeline.timecode import format_time

HEADER = (
    "Scene Number,Start Frame,Start Timecode,Start Time (seconds),End Frame,End Timecode,"
    "End Time (seconds),Length (frames),Length (timecode),Length (seconds)"
)


def render(export: Export) -> str:
    cuts = [format_time(scene.start) for scene in export.scenes[1:]]
    rows: list[Sequence[object]] = [["Timecode List:", *cuts] if cuts else [], HEADER.split(",")]
    for number, scene in enumerate(export.scenes, 1):
        frames = export.frames_of(scene)
        start = _cells(frames.start + 1, scene.start)
        end = _cells(frames.stop, scene.end)
        length = _cells(len(frames), scene.duration)
        rows.append([number, *start, *end, *length])
    return to_csv(rows)


def _cells(frames: int, seconds: float) -> list[object]:
    """The three columns that state one time or length."""
    return [frames, format_time(seconds), f"{seconds:.3f}"]
