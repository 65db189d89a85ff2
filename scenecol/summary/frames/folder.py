"""A film's summary, and the folder that stores it."""

import re
import shutil
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from scenecol.media.pictures import to_jpeg
from scenecol.summary.frames.sheet import contact_sheet
from scenecol.support import files, fingerprints
from scenecol.timeline.timecode import format_time

FORMAT, VERSION = "scenecol.summary", 1
# The three entries of a summary's folder.
RECORD = "summary.json"
SHEET = "sheet.jpg"
FRAMES = "frames"
# A frame's file is named by its time and its number, as in 00-02-17.374_3296.jpg.
FRAME_NAME = re.compile(r"\d\d-\d\d-\d\d\.\d{3}_\d+\.jpg")


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame of a summary. `jpeg` is at full size, upright and with square pixels."""

    time: float
    frame: int
    shot: int
    jpeg: bytes = field(repr=False)

    @property
    def file(self) -> str:
        """Its path within the summary's folder."""
        time = format_time(self.time).replace(":", "-")
        return f"{FRAMES}/{time}_{self.frame}.jpg"


@dataclass(frozen=True)
class Summary:
    """The frames that stand for a film. `fingerprint` and `stamp` identify the film's file."""

    source: Path
    fingerprint: str
    density: str
    duration: float
    frame_count: int
    frames: tuple[Frame, ...]
    warnings: tuple[str, ...]
    stamp: str | None = None


def write_summary(summary: Summary, folder: Path) -> None:
    """Make `folder` appear whole, in place of whatever summary is there."""
    pictures = [(frame.time, frame.jpeg) for frame in summary.frames]
    sheet = contact_sheet(summary.source.name, summary.duration, pictures)
    listed = [
        {"time": frame.time, "frame": frame.frame, "shot": frame.shot, "file": frame.file}
        for frame in summary.frames
    ]
    fields = asdict(summary) | {"source": str(summary.source), "frames": listed}
    with files.atomic(folder) as new:
        (new / FRAMES).mkdir(parents=True)
        for frame in summary.frames:
            (new / frame.file).write_bytes(frame.jpeg)
        (new / SHEET).write_bytes(to_jpeg(sheet))
        files.write_record(new / RECORD, FORMAT, VERSION, fields)
        # A folder cannot be renamed over a full one, so an older summary is moved aside first.
        old = new.with_name(f"{new.name}-old")
        if (folder / RECORD).exists():
            folder.rename(old)
    shutil.rmtree(old, ignore_errors=True)


def is_summary_of(film: Path, record: dict[str, Any], record_path: Path) -> bool:
    """Whether the summary with this record was made from the file as it is now."""
    if not film.is_file():
        return False
    if "stamp" in record:
        save = partial(files.write_record, record_path, FORMAT, VERSION)
        return fingerprints.describes(record, film, save)

    # Release 0.1 stored no stamp, and a fingerprint of only some samples of the file.
    state = fingerprints.file_state(film)
    written_ns = record_path.stat().st_mtime_ns
    if 0 < state.changed_ns < written_ns and record.get("source") == str(film):
        return True
    if state.size > fingerprints.SAMPLED_BYTES and state.modified_ns > written_ns:
        return False  # The edit may lie between the samples.
    return record.get("fingerprint") == fingerprints.sampled_fingerprint(film)
