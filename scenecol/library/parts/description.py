"""The two records that every stored film has: its description and its shots."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scenecol.errors import FormatError
from scenecol.library import layout
from scenecol.support import files
from scenecol.timeline import records
from scenecol.timeline.segmentation import Segmentation


@dataclass(frozen=True)
class Description:
    """The little that listing a film needs. `StoredFilm` explains the fields."""

    source: Path
    relpath: Path
    shot_count: int
    duration: float
    is_displaced: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / layout.DESCRIPTION
        record = layout.read_record(path)
        try:
            relpath = Path(record["relpath"])
            if relpath.anchor or ".." in relpath.parts or not relpath.name:
                raise ValueError("outputs named after it would leave their folder")
            return cls(
                source=Path(record["source"]),
                relpath=relpath,
                shot_count=int(record["shots"]),
                duration=float(record["duration"]),
                is_displaced=bool(record.get("displaced")),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise layout.damaged(path) from error

    @classmethod
    def of(cls, timeline: Segmentation, relpath: Path) -> Self:
        return cls(timeline.source, relpath, len(timeline.shots), timeline.duration)

    def write(self, folder: Path) -> None:
        fields = {
            "source": str(self.source.absolute()),
            "relpath": self.relpath.as_posix(),
            "shots": self.shot_count,
            "duration": self.duration,
            "displaced": self.is_displaced,
        }
        layout.write_record(folder / layout.DESCRIPTION, fields)


def read_timeline(folder: Path, shot_count: int | None = None) -> Segmentation:
    """Read the film's shots. They count as damaged unless there are `shot_count`, if given."""
    path = folder / layout.SHOTS
    record = layout.read_record(path, records.FORMAT, records.VERSION)
    try:
        timeline = records.from_record(record, path)
    except FormatError as error:
        raise layout.damaged(path) from error
    if shot_count not in (None, len(timeline.shots)):
        raise layout.damaged(path)
    return timeline


def write_timeline(folder: Path, timeline: Segmentation, relpath: Path) -> None:
    """Write the film's shots, and the description that goes with them."""
    record = records.to_record(timeline)
    files.write_bytes(folder / layout.SHOTS, json.dumps(record).encode())
    Description.of(timeline, relpath).write(folder)
