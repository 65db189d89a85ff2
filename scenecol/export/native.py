"""Our own JSON, which holds everything that is known of a film."""

import json

from scenecol.export.listing import Listing
from scenecol.records import to_record


def render(listing: Listing) -> str:
    record = to_record(listing.segmentation)
    if listing.breaks is not None:
        shots = [listing.segmentation.shots[cut] for cut in listing.breaks]
        record["breaks"] = [{"time": shot.end, "frame": shot.end_frame} for shot in shots]
    return json.dumps(record, indent=1) + "\n"
