"""A search's hits as a table, as JSON or as a page of thumbnails."""

import base64
import json
from collections.abc import Sequence

from scenecol.formats.table import aligned
from scenecol.summary.search.searcher import Hit
from scenecol.support.templates import render_template
from scenecol.support.text import one_line
from scenecol.timeline.timecode import format_time

FORMAT, VERSION = "scenecol.search", 1


def as_table(hits: Sequence[Hit]) -> str:
    rows = [
        {
            "Film": one_line(hit.film.name),
            "Start": format_time(hit.start),
            "End": format_time(hit.end),
            "Scene": str(hit.scene),
            "Score": f"{hit.score:.3f}",
        }
        for hit in hits
    ]
    return aligned(rows, {"Film"}) if rows else ""


def as_json(query: str, hits: Sequence[Hit]) -> str:
    listed = [
        {
            "film": hit.film.name,
            "source": str(hit.source) if hit.source else None,
            "shot": hit.shot,
            "start": hit.start,
            "end": hit.end,
            "scene": hit.scene,
            "score": hit.score,
        }
        for hit in hits
    ]
    record = {"format": FORMAT, "version": VERSION, "query": query, "hits": listed}
    return json.dumps(record, indent=1) + "\n"


def as_page(query: str, hits: Sequence[Hit]) -> str:
    return render_template(
        "summary/search/results.html",
        query=query,
        hits=hits,
        time=format_time,
        base64=base64.b64encode,
    )
