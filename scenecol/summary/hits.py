"""`scenecol search`: what was found, as a table, as JSON or as a page of thumbnails."""

import base64
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scenecol.errors import UsageError
from scenecol.formats.table import aligned
from scenecol.library.paths import stored_paths
from scenecol.summary.search import Hit, search
from scenecol.support import files
from scenecol.support.templates import render_template
from scenecol.support.text import one_line
from scenecol.timeline.timecode import format_time

FORMAT, VERSION = "scenecol.search", 1
log = logging.getLogger("scenecol")


def report_search(
    library: Path, query: str, output: Path | None, force: bool, **options: Any
) -> None:
    """Print a table, or JSON if `output` is `-`; or write the file. `options` are `search`'s."""
    if output is None or output == Path("-"):
        hits = search(library, query, **options)
        sys.stdout.write(as_json(query, hits) if output else as_table(hits))
    else:
        render = {".html": as_page, ".json": as_json}.get(output.suffix.lower())
        if render is None:
            raise UsageError(f"{output}: is no kind of result. End the name with .html or .json.")
        queried = [Path(query), Path(query.rpartition("@")[0] or query)]
        files.check_output(output, force, [*queried, *stored_paths(library, options.get("model"))])
        hits = search(library, query, **options)
        files.write_bytes(output, render(query, hits).encode(errors="replace"))
        log.info(f"Wrote {output}")
    if not hits:
        log.info(f"No shot has the tag {query!r}.")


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
        {"film": hit.film.name, "source": hit.source and str(hit.source)}
        | {name: getattr(hit, name) for name in ("shot", "start", "end", "scene", "score")}
        for hit in hits
    ]
    record = {"format": FORMAT, "version": VERSION, "query": query, "hits": listed}
    return json.dumps(record, indent=1) + "\n"


def as_page(query: str, hits: Sequence[Hit]) -> str:
    return render_template(
        "summary/hits.html", query=query, hits=hits, time=format_time, base64=base64.b64encode
    )
