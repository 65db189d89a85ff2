"""OpenTimelineIO: a clip on each track and a marker for each chapter."""

from collections.abc import Iterator
from typing import Any

from scenecol.formats.editors import markers
from scenecol.formats.editors.markers import Source, Timeline, Window
from scenecol.formats.editors.sequence import Edit, Piece
from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.timeline.clock import FrameClock

# OTIO has no fields for links and channels. Resolve keeps them in metadata under this name.
RESOLVE = "Resolve_OTIO"
RESOLVE_TRACK_TYPES = {1: "Mono", 2: "Stereo"}

Item = dict[str, Any]


def render(export: Export) -> str:
    from opentimelineio import core, opentime, schema

    edit = Edit.of(export)
    rate, origin, url = float(edit.clock.video.frame_rate), edit.clock.origin, edit.url

    def span(start: int, length: int) -> opentime.TimeRange:
        return opentime.TimeRange(
            opentime.RationalTime(start, rate), opentime.RationalTime(length, rate)
        )

    def clip(piece: Piece, fields: Item) -> schema.Clip:
        return schema.Clip(
            piece.title,
            schema.ExternalReference(url, whole),
            span(origin + piece.start, piece.length),
            {RESOLVE: {"Link Group ID": piece.number, **fields}} if edit.sound else {},
        )

    whole = span(origin, edit.length)
    tracks = [schema.Track(f"{export.noun.title()}s", [clip(p, {}) for p in edit.pieces])]
    for index, sound in enumerate(edit.sound):
        channels = [
            {"Source Channel ID": channel, "Source Track ID": index}
            for channel in range(sound.channels)
        ]
        metadata: Item = {
            "scenecol": {"channels": sound.channels, "sample_rate": sound.sample_rate}
        }
        if sound.channels in RESOLVE_TRACK_TYPES:
            metadata[RESOLVE] = {"Audio Type": RESOLVE_TRACK_TYPES[sound.channels]}
        clips = [clip(piece, {"Channels": channels}) for piece in edit.pieces]
        name = f"Sound {index + 1}"
        tracks.append(schema.Track(name, clips, kind=schema.TrackKind.Audio, metadata=metadata))
    timeline = schema.Timeline(edit.name, tracks, whole.start_time)
    timeline.tracks.markers.extend(
        schema.Marker(piece.title, span(piece.start, 1), schema.MarkerColor.BLUE)
        for piece in edit.pieces
    )
    return core.serialize_json_to_string(timeline, indent=1) + "\n"


def read(record: Item, clock: FrameClock | None, prefer_cuts: bool) -> Iterator[Entry]:
    """Read a timeline, or a collection that holds one."""
    members = record["children"] if _kind(record) == "SerializableCollection" else [record]
    timelines = []
    for member in members:
        timelines.append(Timeline())
        _add(timelines[-1], member.get("tracks", member), "the timeline", Window(), True)
    yield from markers.entries(markers.only_timeline(timelines), clock, prefer_cuts)


def _add(timeline: Timeline, item: Item, place: str, window: Window, is_main: bool) -> None:
    """Add an item and all that is in it. Clips are taken from the first picture track alone."""
    timeline.count_item(place, window)
    is_retimed = any(effect.get("time_scalar", 1) != 1 for effect in item.get("effects", []))
    for number, marker in enumerate(item.get("markers", []), 1):
        if is_retimed:
            raise markers.retimed(f"marker {number} of {place}")
        title = marker.get("name") or marker.get("comment") or ""
        time = _seconds(marker["marked_range"]["start_time"])
        timeline.add_marker(f"marker {number} of {place}", str(title), time, window)
    if _kind(item) == "Clip" and is_main:
        timeline.add_clip(place, str(item["name"]), window, None if is_retimed else _source(item))

    children, offset = _children(item), 0.0
    is_track = _kind(item) == "Track"
    pictures = (c for c in children if c.get("kind") != "Audio" and c.get("children") != [])
    first_picture = next(pictures, None)
    for number, child in enumerate(children, 1):
        first, length = _range(child)
        name = f"item {number} of {place}" if is_track else f"track {number}"
        is_picture = is_main and (is_track or child is first_picture)
        _add(timeline, child, name, window.inner(offset, first, length), is_picture)
        offset += length if is_track else 0


def _children(item: Item) -> list[Item]:
    """A transition overlaps its neighbours, and takes no time of its own."""
    return [child for child in item.get("children", []) if _kind(child) != "Transition"]


def _range(item: Item, depth: int = 0) -> tuple[float, float]:
    """The first time that an item shows, and how long it lasts."""
    used = item.get("source_range") or _media(item).get("available_range")
    if used:
        # A track that was converted from an EDL keeps its record time as a negative start.
        first = _seconds(used["start_time"])
        return max(first, 0) if _kind(item) == "Track" else first, _seconds(used["duration"])
    if depth > markers.MAX_DEPTH or "children" not in item:
        raise ValueError(f"{item.get('name')!r} has no length")
    lengths = [_range(child, depth + 1)[1] for child in _children(item)]
    return 0, sum(lengths) if _kind(item) == "Track" else max(lengths, default=0)


def _source(clip: Item) -> Source | None:
    media = _media(clip)
    if _kind(media) == "GeneratorReference":
        return None
    name = str(media.get("target_url"))
    if whole := media.get("available_range"):
        return Source(name, -_seconds(whole["start_time"]), _seconds(whole["duration"]))
    return Source(name, 0, None)


def _media(item: Item) -> Item:
    active = item.get("media_references", {}).get(item.get("active_media_reference_key"))
    return item.get("media_reference") or active or {}


def _kind(item: Item) -> str:
    return item.get("OTIO_SCHEMA", "").partition(".")[0]


def _seconds(time: dict[str, float]) -> float:
    return time["value"] / time["rate"]
