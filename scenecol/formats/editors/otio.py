"""OpenTimelineIO: a clip on each track and a marker for each scene.

Files are read as plain JSON, because the library refuses a whole file if one object in it comes
from a later version of the library.
"""

from dataclasses import asdict
from typing import Any

from scenecol.formats.editors.contents import (
    MAX_DEPTH,
    Contents,
    MediaReference,
    Placement,
    only_timeline,
)
from scenecol.formats.editors.sequence import SceneClip, SceneSequence
from scenecol.formats.export import Export

# OTIO has no fields for links and channels. Resolve keeps them in metadata under this name.
RESOLVE = "Resolve_OTIO"
RESOLVE_TRACK_TYPES = {1: "Mono", 2: "Stereo"}

Record = dict[str, Any]


def render(export: Export) -> str:
    from opentimelineio import core, opentime, schema  # reading does without this slow import

    sequence = SceneSequence.of(export)
    clock, url = sequence.clock, sequence.url

    def span(start_frame: int, frame_count: int) -> opentime.TimeRange:
        start = opentime.RationalTime(start_frame, float(clock.rate))
        return opentime.TimeRange(start, opentime.RationalTime(frame_count, start.rate))

    def otio_clip(clip: SceneClip, resolve_fields: Record) -> schema.Clip:
        media = schema.ExternalReference(url, whole_film)
        used = span(clock.origin + clip.start_frame, clip.frame_count)
        links = {RESOLVE: {"Link Group ID": clip.number, **resolve_fields}}
        return schema.Clip(clip.title, media, used, metadata=links if sequence.sound else {})

    whole_film = span(clock.origin, clock.frame_count)
    picture_clips = [otio_clip(clip, {}) for clip in sequence.clips]
    tracks = [schema.Track(f"{export.noun.title()}s", picture_clips)]
    for index, sound in enumerate(sequence.sound):
        channels = [
            {"Source Channel ID": channel, "Source Track ID": index}
            for channel in range(sound.channels)
        ]
        clips = [otio_clip(clip, {"Channels": channels}) for clip in sequence.clips]
        metadata = {"scenecol": asdict(sound)}
        if sound.channels in RESOLVE_TRACK_TYPES:
            metadata[RESOLVE] = {"Audio Type": RESOLVE_TRACK_TYPES[sound.channels]}
        name = f"Sound {index + 1}"
        tracks.append(schema.Track(name, clips, kind=schema.TrackKind.Audio, metadata=metadata))
    timeline = schema.Timeline(sequence.name, tracks, whole_film.start_time)
    for clip in sequence.clips:
        marker = schema.Marker(clip.title, span(clip.start_frame, 1), schema.MarkerColor.BLUE)
        timeline.tracks.markers.append(marker)
    return core.serialize_json_to_string(timeline, indent=1) + "\n"


def read(record: Record) -> Contents:
    """Read a timeline, or a collection that holds one."""
    members = record["children"] if _schema(record) == "SerializableCollection" else [record]
    timelines = []
    for member in members:
        contents = Contents()
        _add_item(contents, member.get("tracks", member), "the timeline", Placement())
        timelines.append(contents)
    return only_timeline(timelines)


def _add_item(contents: Contents, item: Record, place: str, placement: Placement) -> None:
    """Add an item and all that is in it."""
    contents.add_item(place, placement)
    if any(effect.get("time_scalar", 1) != 1 for effect in item.get("effects", [])):
        placement = placement._replace(is_retimed=True)
    for number, marker in enumerate(item.get("markers", []), 1):
        title = marker.get("name") or marker.get("comment") or ""
        time = _seconds(marker["marked_range"]["start_time"])
        contents.add_marker(f"marker {number} of {place}", str(title), time, placement)
    if _schema(item) == "Clip" and placement.is_main:
        contents.add_clip(place, str(item["name"]), placement, _media_reference(item))

    children = _children(item)
    if _schema(item) == "Track":  # its children play one after another
        offset = 0.0
        for number, child in enumerate(children, 1):
            in_point, length = _used_range(child)
            child_placement = placement.child(offset, in_point, length)
            _add_item(contents, child, f"item {number} of {place}", child_placement)
            offset += length
    else:  # a stack, whose children play together
        main_track = next(filter(_has_picture, children), None)
        for number, child in enumerate(children, 1):
            in_point, length = _used_range(child)
            child_placement = placement.child(0, in_point, length, is_main=child is main_track)
            _add_item(contents, child, f"track {number}", child_placement)


def _children(item: Record) -> list[Record]:
    """Transitions are left out. They overlap their neighbours, and take no time of their own."""
    return [child for child in item.get("children", []) if _schema(child) != "Transition"]


def _has_picture(track: Record) -> bool:
    return track.get("kind") != "Audio" and track.get("children") != []


def _used_range(item: Record, depth: int = 0) -> tuple[float, float]:
    """An item's in point and its length."""
    is_track = _schema(item) == "Track"
    if stated := item.get("source_range") or _active_media(item).get("available_range"):
        in_point = _seconds(stated["start_time"])
        if is_track:  # one that was converted from an EDL keeps its record time as a negative start
            in_point = max(in_point, 0)
        return in_point, _seconds(stated["duration"])
    if depth > MAX_DEPTH or "children" not in item:
        raise ValueError(f"{item.get('name')!r} has no length")
    ranges = [_used_range(child, depth + 1) for child in _children(item)]
    lengths = [length for _, length in ranges]
    return 0, sum(lengths) if is_track else max(lengths, default=0)


def _media_reference(clip: Record) -> MediaReference | None:
    media = _active_media(clip)
    if _schema(media) == "GeneratorReference":
        return None
    name = str(media.get("target_url"))
    if whole := media.get("available_range"):
        return MediaReference(name, -_seconds(whole["start_time"]), _seconds(whole["duration"]))
    return MediaReference(name)


def _active_media(item: Record) -> Record:
    """Version 1 of a clip has one reference. Version 2 has several, and names the one in use."""
    active = item.get("media_references", {}).get(item.get("active_media_reference_key"))
    return item.get("media_reference") or active or {}


def _schema(item: Record) -> str:
    """The kind of object, without its version: `Clip` for `Clip.2`."""
    return item.get("OTIO_SCHEMA", "").partition(".")[0]


def _seconds(time: dict[str, float]) -> float:
    return time["value"] / time["rate"]
