"""Our own JSON, which holds everything that is known of a film."""

import json

from scenecol.formats.export import Export
from scenecol.timeline.records import to_record


def render(export: Export) -> str:
    record = to_record(export.segmentation)
    if export.breaks is not None:
        shots = [export.segmentation.shots[cut] for cut in export.breaks]
        record["breaks"] = [{"time": shot.end, "frame": shot.end_frame} for shot in shots]
    return json.dumps(record, indent=1) + "\n"
