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
    is_cover,
    is_mp4,
    is_rebuilt,
    open_container,
)
from scenecol.media.structure import matroska, matroska_extras, mp4_extras
from scenecol.media.structure.parts import Extra, Malformed, mapped

# Names with their values. A name may come more than once.
Tags = list[tuple[str, str]]

LANGUAGE_SUFFIX = "-[a-z]{3}"
# Tags that describe the container, its muxer or a player's window, and not the film.
BOOKKEEPING = re.compile(
    rf"""(
        encoder.* | duration
        | bps | number_of_(frames|bytes) | _statistics_.* | source_id   # a muxer's statistics
        | stereo_mode                                                   # compared as side data
        | major_brand | compatible_brands | minor_version | handler_name | vendor_id
        | gs(st|td|sd|pu|pm|hh)                                         # YouTube's delivery
        | wloc | loop | selo | allf                                     # QuickTime Player's state
        | hnti | hinf                                                   # hints for streaming
        | free | (\[0\]){{4}}                                           # padding
    )({LANGUAGE_SUFFIX})?
    """,
    re.IGNORECASE | re.VERBOSE,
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
# A number in a place such as `+48.8500+002.3500/`, and the zeros that end it.
PADDED_DEGREES = re.compile(r"(?P<degrees> [-+] \d+ \. \d*?) 0+ (?=[-+/])", re.VERBOSE)
EMPTY_VALUES = {"", "und"}
MAX_QUOTED_CHARACTERS = 40
USUAL_COVER_NAME = re.compile(r"cover\.\w+")
FLAT_PICTURE = bytes(4)  # the first field of a 3D record that says there is no 3D
FIRST_INTERLACED_FIELD_ORDER = 2
UNSPECIFIED_MATRIX = 2
USUAL_LAYOUTS = re.compile(r"mono|stereo|5\.1|5\.1\(side\)|7\.1|\d+ channels")


class Track(NamedTuple):
    """A track's header. Its `traits` say how to show or play it."""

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
                    tags += _unreported(matroska_extras.tags(data), tags + _track_tags(tracks))
                    extras.extend(matroska_extras.extras(data))
                elif is_mp4(container):
                    extras.extend(_unread_mp4_tags(path, container))
                    extras.extend(mp4_extras.extras(data))
            return cls(tags, tracks, extras)

    def missing_from(self, copy: "Inventory") -> str | None:
        """Name the first thing that the copy lacks."""
        return next(self._losses(copy), None)

    def missing_from_clip(self, clip: "Inventory") -> str | None:
        """Name a trait that the clip lacks. Traits are all that a clip must keep."""
        wanted = set().union(*(track.traits for track in self.tracks))
        lost = wanted.difference(*(track.traits for track in clip.tracks))
        return min((trait.name for trait in lost), default=None)

    def _losses(self, copy: "Inventory") -> Iterator[str]:
        copied_track_tags = _track_tags(copy.tracks)
        # A muxer may move a track's tag to the file, and a timecode to another track.
        moved_tags = copy.tags + [tag for tag in copied_track_tags if tag[0] == "timecode"]
        unmatched = list(copy.tracks)
        for track in self.tracks:
            same_kind = (other for other in unmatched if other.kind == track.kind)
            match = next((other for other in same_kind if track.flags in other.flags), None)
            if match is None:
                marks = f" marked {track.flags.name}" if track.flags else ""
                yield f"{track.kind} track{marks}"
                return
            unmatched.remove(match)
            yield from sorted(trait.name for trait in track.traits - match.traits)
            yield from _lost_tags(track.tags, match.tags + moved_tags)
        yield from (extra.name for extra in self.extras if extra not in copy.extras)
        yield from _lost_tags(self.tags, copy.tags + copied_track_tags)


def _track(stream: Stream) -> Track:
    codec = codec_name(stream).replace("mp2", "mp3")  # MP4 has one code for both.
    flags = stream.disposition
    tags = dict(stream.metadata)
    if stream.type == "audio" and flags & Disposition.visual_impaired:
        flags &= ~Disposition.descriptions  # A broadcast's audio description has both flags.
    if is_cover(stream) and USUAL_COVER_NAME.fullmatch(tags.get("filename", "")):
        del tags["filename"]  # Such a name is only how Matroska marks a cover.
        tags.pop("mimetype", None)
    kind = f"{codec} {stream.type}".strip()
    return Track(kind, flags, set(_stream_traits(stream)), list(tags.items()))


def _track_tags(tracks: list[Track]) -> Tags:
    return [tag for track in tracks for tag in track.tags]


def _unreported(tags: Tags, reported: Tags) -> Tags:
    """FFmpeg reports only one of the Matroska tags that share a name."""
    reported_values = {value for _, value in reported}
    return [(name, value) for name, value in tags if value not in reported_values]


def _stream_traits(stream: Stream) -> Iterator[Extra]:
    codec = stream.codec_context
    if codec is None or is_cover(stream):
        return
    for kind, value in codec.coded_side_data.items():
        says_flat = kind == "stereo_3d" and value.startswith(FLAT_PICTURE)
        if kind not in PACKING and not says_flat:
            compared = COMPARED_BYTES.get(kind, slice(None))
            yield Extra(side_data_name(kind), value[compared])
    if isinstance(codec, av.VideoCodecContext):
        if codec.field_order >= FIRST_INTERLACED_FIELD_ORDER:
            yield Extra("interlacing")
        yield from map(Extra, colour_description(codec))
    elif isinstance(codec, av.AudioCodecContext) and not USUAL_LAYOUTS.fullmatch(codec.layout.name):
        yield Extra(f"speaker layout ({codec.layout.name})")


def colour_description(codec: av.VideoCodecContext) -> list[str]:
    """Name what the header states about colour, with the numbers of ITU-T H.273."""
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
    with open_container(path, export_all="1", export_xmp="1") as verbose:
        plain_parts = [container, *container.streams]
        verbose_parts = [verbose, *verbose.streams]
        for plain, full in zip(plain_parts, verbose_parts, strict=True):
            known_values = set(plain.metadata.values()) - {""}
            for name in sorted(full.metadata.keys() - plain.metadata.keys()):
                repeats_name = name == "titl" and "name" in plain.metadata  # as HandBrake writes
                repeats_value = full.metadata[name] in known_values
                if not (repeats_name or repeats_value or BOOKKEEPING.fullmatch(name)):
                    yield Extra(f"tag {name.replace('[169]', '©')}")


def _lost_tags(tags: Tags, copied: Tags) -> Iterator[str]:
    """Name each of `tags` whose value is not among the `copied`.

    A container may rename a tag. So the value counts under its own name, or under any name that
    `tags` do not have.
    """
    own_names = {_plain_name(name) for name, _ in tags}
    under_own_name: defaultdict[str, set[str]] = defaultdict(set)
    under_new_names = set()
    for name, value in copied:
        if _plain_name(name) in own_names:
            under_own_name[_plain_name(name)] |= _values(value)
        else:
            under_new_names |= _values(value)
    for name, value in tags:
        kept = under_own_name[_plain_name(name)] | under_new_names
        missing = _values(value) - kept - EMPTY_VALUES
        if missing and not BOOKKEEPING.fullmatch(name):
            yield f"tag {name}={value[:MAX_QUOTED_CHARACTERS]!r}"


def _values(text: str) -> set[str]:
    """FFmpeg joins the values of one name with semicolons, and pads a place's numbers."""
    return set(PADDED_DEGREES.sub(r"\g<degrees>", text).split(";"))


def _plain_name(name: str) -> str:
    """Without the language that FFmpeg appends, and spelled as Matroska would."""
    return re.sub(f"{LANGUAGE_SUFFIX}$", "", name).upper().replace(" ", "_")
