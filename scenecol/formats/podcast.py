"""Podcasting 2.0 JSON chapters. Those of yt-dlp and ffprobe are read here too, being alike."""

import json
from collections.abc import Iterator
from typing import Any

from scenecol.errors import FormatError
from scenecol.formats.entries import Entry
from scenecol.formats.export import Export


def render(export: Export) -> str:
    chapters = [
        {"startTime": chapter.start, "endTime": chapter.end, "title": chapter.title}
        for chapter in export.chapters
    ]
    return json.dumps({"version": "1.2.0", "chapters": chapters}, indent=1) + "\n"


def read(chapters: list[Any]) -> Iterator[Entry]:
    for number, chapter in enumerate(chapters, 1):
        fields = _fields(chapter)
        if "starttime" not in fields:
            raise FormatError(f"chapter {number}: has no startTime or start_time. Give it one.")
        if fields.get("toc") is False:  # it is hidden from the table of contents
            continue
        fields = _fields(fields.get("tags")) | fields  # ffprobe gives the title among the tags
        start, end, title = (str(fields.get(key, "")) for key in ("starttime", "endtime", "title"))
        yield Entry(f"chapter {number}", start, end, title)


def _fields(record: object) -> dict[str, Any]:
    """The fields that have a value, with `startTime` and `start_time` both as `starttime`."""
    items = record.items() if isinstance(record, dict) else ()
    return {key.lower().replace("_", ""): value for key, value in items if value is not None}
