"""OpenTimelineIO: one track, with a clip for each chapter."""

from collections.abc import Iterator
from typing import Any

from scenecol.export.listing import Entry, Listing, one_line
from scenecol.export.ruler import Ruler


def render(listing: Listing) -> str:
    from opentimelineio import core, opentime, schema

    source, ruler = listing.segmentation.source, Ruler.of(listing.segmentation)
    rate = float(ruler.video.frame_rate)

    def span(start_frame: int, end_frame: int) -> opentime.TimeRange:
        start, end = ruler.edit_frame(start_frame), ruler.edit_frame(end_frame)
        return opentime.TimeRange(
            opentime.RationalTime(ruler.origin + start, rate),
            opentime.RationalTime(end - start, rate),
        )

    address, whole = source.absolute().as_uri(), span(0, ruler.frame_count)
    clips = [
        schema.Clip(
            chapter.title,
            schema.ExternalReference(address, whole),
            span(chapter.start_frame, chapter.end_frame),
        )
        for chapter in listing.chapters
    ]
    track = schema.Track(f"{listing.noun.title()}s", clips)
    timeline = schema.Timeline(one_line(source.stem), [track], whole.start_time)
    return core.serialize_json_to_string(timeline, indent=1) + "\n"


def read(record: dict[str, Any]) -> Iterator[Entry]:
    """Read where in the source each clip of the first picture track lies."""
    tracks = [track for track in record["tracks"]["children"] if track["kind"] == "Video"]
    clips = [item for item in tracks[0]["children"] if item["OTIO_SCHEMA"].startswith("Clip.")]
    for number, clip in enumerate(clips, 1):
        references = clip.get("media_references", {})
        media = clip.get("media_reference") or references[clip["active_media_reference_key"]]
        whole, used = media.get("available_range"), clip["source_range"]
        start = _seconds(used["start_time"]) - (_seconds(whole["start_time"]) if whole else 0)
        end = start + _seconds(used["duration"])
        yield Entry(f"clip {number}", f"{start:.9f}", f"{end:.9f}", str(clip["name"]), "edit")


def _seconds(time: dict[str, float]) -> float:
    return time["value"] / time["rate"]
