"""`scenecol search`: answer one query, and print the hits or write them to a file."""

import logging
import sys
from pathlib import Path
from typing import Any

from scenecol.errors import UsageError
from scenecol.library.paths import stored_paths
from scenecol.summary.search.results import as_json, as_page, as_table
from scenecol.summary.search.searcher import search
from scenecol.support import files

RENDERERS = {".html": as_page, ".json": as_json}
log = logging.getLogger("scenecol")


def report_search(
    library: Path, query: str, output: Path | None, force: bool, **options: Any
) -> None:
    """Write the file `output`. Print JSON instead if it is `-`, and a table if it is None.

    The `options` are those of `search`.
    """
    file = None if output == Path("-") else output
    if file:
        if file.suffix.lower() not in RENDERERS:
            raise UsageError(f"{file}: is no kind of result. End the name with .html or .json.")
        film_name = query.rpartition("@")[0] or query
        inputs = [Path(query), Path(film_name), *stored_paths(library, options.get("model"))]
        files.check_output(file, force, inputs)
    hits = search(library, query, **options)
    if file:
        text = RENDERERS[file.suffix.lower()](query, hits)
        files.write_bytes(file, text.encode(errors="replace"))
        log.info(f"Wrote {file}")
    else:
        sys.stdout.write(as_json(query, hits) if output else as_table(hits))
    if not hits:
        log.info(f"No shot has the tag {query!r}.")
