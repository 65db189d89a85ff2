"""List what a film's headers hold, so that a copy can be checked against them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from scenecol.media.container import (
    codec_name,
    file_tags,
    is_mp4,
    is_rebuilt,
    open_container,
)
from scenecol.media.structure import Extra, Malformed, mapped, matroska, matroska_extras, mp4

Tags = list[tuple[str, str]]

# Tags that describe the container, its muxer or a player's window, not the film. The 3D
# mode is side data too, and is compared as that.
BOOKKEEPING = re.compile(
    r"(encoder.*|duration|bps|number_of_(frames|bytes)|_statistics_.*|source_id|stereo_mode"
    r"|major_brand|compatible_brands|minor_version|handler_name|vendor_id"
    r"|gs(st|td|sd|pu|pm|hh)|wloc|loop|selo|allf|free|hnti|hinf|(\[0\]){4})(-[a-z]{3})?",
    re.IGNORECASE,
)
# FFmpeg's kinds of side data that say how a track is packed, or that repeat its tags or stream.
PACKING = {
    *("cpb_properties", "mpegts_stream_id", "prft", "skip_samples", "palette"),
    *("replay_gain", "audio_service_type", "metadata_update", "strings_metadata"),
    "display_matrix",  # Its effect, the picture's rotation, is compared instead.
}
SIDE_DATA_NAMES = {
    "dovi_conf": "Dolby Vision record",
    "hevc_conf": "Dolby Vision layer",
    "spherical": "360° record",
    "stereo_3d": "3D record",
    "mastering_display_metadata": "HDR mastering record",
    "content_light_level": "HDR light levels",
    "dynamic_hdr10_plus": "HDR10+ records",
    "new_extradata": "change of codec settings midway",
    "matroska_block_additional": "transparency or other additions to its frames",
}
# The bytes of a record that a copy must repeat, where they are not all. The others hold
# fractions, which each container rounds in its own way, or details that readers fill in.
COMPARED_BYTES = {
    "mastering_display_metadata": slice(-8, None),  # whether it has colours, and light levels
    "ambient_viewing_environment": slice(0),
    "stereo_3d": slice(8),  # how the eyes are packed, and in which order
}
PADDED_DEGREES = re.compile(r"([-+]\d+\.\d*?)0+(?=[-+/])")
USUAL_COVER_NAME = re.compile(r"cover\.\w+")
FLAT_PICTURE = bytes(4)  # the first field of a 3D record that says there is no 3D
FIRST_INTERLACED_FIELD_ORDER = 2
UNSPECIFIED_MATRIX = 2
USUAL_LAYOUTS = re.compile(r"mono|stereo|5\.1|5\.1\(side\)|7\.1|\d+ channels")


class Track(NamedTuple):
    """`traits` holds what its header says of how to show or play it."""

    kind: str
    flags: Disposition
    traits: set[Extra]
    tags: Tags


@dataclass(frozen=True)
class Inventory:
    """What a film's headers hold. `extras` are the parts that FFmpeg does not read."""

    tags: Tags
    tracks: list[Track]
    extras: list[Extra]

    @classmethod
    def of(cls, path: Path) -> Self:
        with open_container(path) as container, mapped(path) as data:
            tags = list(file_tags(container).items())
            tracks = [_track(stream) for stream in container.streams if not is_rebuilt(stream)]
            extras: list[Extra] = []
            with suppress(Malformed):  # What lies beyond damage cannot be kept, or missed.
                if matroska.is_matroska(data):
                    # FFmpeg reports only one of the tags that share a name.
                    reported = {value for _, value in tags + _track_tags(tracks)}
                    tags += [tag for tag in matroska_extras.tags(data) if tag[1] not in reported]
                    extras.extend(matroska_extras.extras(data))
                elif is_mp4(container):
                    extras.extend(_unread_mp4_tags(path, container))
                    extras.extend(mp4.extras(data))
            return cls(tags, tracks, extras)

    def missing_from(self, copy: "Inventory") -> str | None:
        """Name the first thing that the copy lacks."""
        return next(self._losses(copy), None)

    def missing_from_tracks(self, copy: "Inventory") -> str | None:
        """The same, but only of how the picture and sound are shown: all that a clip must keep."""
        wanted = {trait for track in self.tracks for trait in track.traits}
        found = {trait for track in copy.tracks for trait in track.traits}
        return min((trait.name for trait in wanted - found), default=None)

    def _losses(self, copy: "Inventory") -> Iterator[str]:
        spare, track_tags = list(copy.tracks), _track_tags(copy.tracks)
        timecodes = [tag for tag in track_tags if tag[0] == "timecode"]
        for track in self.tracks:
            twins = [t for t in spare if t.kind == track.kind and track.flags in t.flags]
            if not twins:
                yield f"{track.kind} track{f' marked {track.flags.name}' if track.flags else ''}"
                return
            spare.remove(twins[0])
            yield from sorted(trait.name for trait in track.traits - twins[0].traits)
            yield from _lost_tags(track.tags, twins[0].tags + copy.tags + timecodes)
        yield from (extra.name for extra in self.extras if extra not in copy.extras)
        yield from _lost_tags(self.tags, copy.tags + track_tags)


def _track(stream: Stream) -> Track:
    codec = codec_name(stream).replace("mp2", "mp3")  # MP4 has one code for both.
    flags, tags = stream.disposition, dict(stream.metadata)
    if stream.type == "audio" and flags & Disposition.visual_impaired:
        flags &= ~Disposition.descriptions  # A broadcast's audio description has both flags.
    if flags & Disposition.attached_pic and USUAL_COVER_NAME.fullmatch(tags.get("filename", "")):
        del tags["filename"]  # Only so does Matroska say that a picture is the cover.
        tags.pop("mimetype", None)
    return Track(f"{codec} {stream.type}".strip(), flags, set(_traits(stream)), list(tags.items()))


def _track_tags(tracks: list[Track]) -> Tags:
    return [tag for track in tracks for tag in track.tags]


def _traits(stream: Stream) -> Iterator[Extra]:
    codec = stream.codec_context
    if codec is None or stream.disposition & Disposition.attached_pic:
        return
    for kind, value in codec.coded_side_data.items():
        if kind not in PACKING and not (kind == "stereo_3d" and value.startswith(FLAT_PICTURE)):
            yield Extra(side_data_name(kind), value[COMPARED_BYTES.get(kind, slice(None))])
    if isinstance(codec, av.VideoCodecContext):
        if codec.field_order >= FIRST_INTERLACED_FIELD_ORDER:
            yield Extra("interlacing")
        yield from map(Extra, colour_description(codec))
    elif isinstance(codec, av.AudioCodecContext) and not USUAL_LAYOUTS.fullmatch(codec.layout.name):
        yield Extra(f"speaker layout ({codec.layout.name})")


def colour_description(codec: av.VideoCodecContext) -> list[str]:
    """Name the parts of it that are stated, with their numbers from ITU-T H.273."""
    parts = {
        "colour primaries": (codec.color_primaries, ColorPrimaries.UNSPECIFIED),
        "transfer curve": (codec.color_trc, ColorTrc.UNSPECIFIED),
        "colour matrix": (codec.colorspace, UNSPECIFIED_MATRIX),
    }
    stated = [f"{name} ({value})" for name, (value, unset) in parts.items() if value != unset]
    return [*stated, "full colour range"] if codec.color_range == ColorRange.JPEG else stated


def side_data_name(kind: str) -> str:
    return SIDE_DATA_NAMES.get(kind, f"{kind.replace('_', ' ')} record")


def _unread_mp4_tags(path: Path, container: InputContainer) -> Iterator[Extra]:
    """FFmpeg names the tags that it does not know only when it is asked to."""
    with open_container(path, export_all="1", export_xmp="1") as revealed:
        known = [container, *container.streams]
        for plain, full in zip(known, [revealed, *revealed.streams], strict=True):
            for name in sorted(full.metadata.keys() - plain.metadata.keys()):
                repeats_name = name == "titl" and "name" in plain.metadata  # as HandBrake writes
                repeats_value = full.metadata[name] in filter(None, plain.metadata.values())
                if not (repeats_name or repeats_value or BOOKKEEPING.fullmatch(name)):
                    yield Extra(f"tag {name.replace('[169]', '©')}")


def _lost_tags(tags: Tags, copied: Tags) -> Iterator[str]:
    """A container may rename a tag, but two tags that have one value must both be there."""
    names = {_plain_name(name) for name, _ in tags}
    kept: defaultdict[str, set[str]] = defaultdict(set)
    renamed = {"und", ""}
    for name, value in copied:
        values = kept[_plain_name(name)] if _plain_name(name) in names else renamed
        values.update(_values(value))
    for name, value in tags:
        missing = _values(value) - kept[_plain_name(name)] - renamed
        if missing and not BOOKKEEPING.fullmatch(name):
            yield f"tag {name}={value[:40]!r}"


def _values(text: str) -> set[str]:
    """FFmpeg joins the values of one name with semicolons, and pads a place's numbers."""
    return set(PADDED_DEGREES.sub(r"\1", text).split(";"))


def _plain_name(name: str) -> str:
    """Without the language that FFmpeg appends, and spelled as Matroska would."""
    return re.sub("-[a-z]{3}$", "", name).upper().replace(" ", "_")
