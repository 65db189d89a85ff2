"""Podcasting 2.0 JSON chapters."""

import json
from collections.abc import Iterator
from typing import Any

from scenecol.export.listing import Entry, Listing


def render(listing: Listing) -> str:
    chapters = [
        {"startTime": c.start, "endTime": c.end, "title": c.title} for c in listing.chapters
    ]
    return json.dumps({"version": "1.2.0", "chapters": chapters}, indent=1) + "\n"


def read(record: dict[str, Any]) -> Iterator[Entry]:
    for number, chapter in enumerate(record["chapters"], 1):
        fields = {key.lower(): value for key, value in chapter.items() if value is not None}
        if fields.get("toc") is not False:
            start, end, title = (str(fields.get(k, "")) for k in ("starttime", "endtime", "title"))
            yield Entry(f"chapter {number}", start, end, title)
