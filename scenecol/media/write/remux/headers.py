"""Give a new container the tracks, tags and cover of a film."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from scenecol.media.container import (
    codec_name,
    discard_all_but,
    file_tags,
    is_cover,
    is_mp4,
    is_rebuilt,
    open_container,
    picture_stream,
    read_packets,
)
from scenecol.media.film import Film
from scenecol.media.structure import matroska, matroska_extras
from scenecol.media.structure.parts import Malformed, mapped
from scenecol.media.write import clip_tags
from scenecol.media.write.output import MP4_MUXERS, create, picture_time_base, with_region
from scenecol.media.write.verify.inventory import colour_description, side_data_name

# Matroska holds a cover as an attached file. These are its name and type, by codec.
COVER_FILES = {"mjpeg": ("cover.jpg", "image/jpeg"), "png": ("cover.png", "image/png")}
# Dolby Vision of this profile has no picture that other players can show, and a tag of its own.
DOLBY_ONLY_PROFILE = 5
DOLBY_PROFILE_AT = 2  # in FFmpeg's AVDOVIDecoderConfigurationRecord


class CannotHold(Exception):
    """The new container has no place for the part of the film that the message names."""


class Headers:
    """What the copies of one film in one kind of container declare before their packets.

    Copies `for_clips` have no data tracks, and only the tags that are true of a part of the film.

    Attributes:
        streams: the tracks of `source` that are copied.
    """

    def __init__(self, film: Film, source: InputContainer, muxer: str, for_clips: bool) -> None:
        self._film = film
        self._source = source
        self._muxer = muxer
        self._for_clips = for_clips
        self._picture = picture_stream(source)
        self._tags = self._kept(file_tags(source))
        self._languages = _regional_languages(film.path, source)
        self.streams = [stream for stream in source.streams if not is_rebuilt(stream)]
        if for_clips:
            self.streams = [stream for stream in self.streams if stream.type != "data"]

    def create(self, path: Path, movflags: str) -> AbstractContextManager[OutputContainer]:
        """Open a file with the muxer's options that these tracks and tags need."""
        if self._muxer == "mov" and (record := mp4_only_record(self._picture)):
            raise CannotHold(record)
        if colour_description(self._picture.codec_context):
            movflags += "+write_colr"  # By itself, FFmpeg writes only a complete description.
        has_cover = any(map(is_cover, self.streams))
        if self._for_clips and not has_cover:  # MP4 holds either a cover or tags of any name.
            movflags += clip_tags.movflags_for(self._tags, self._muxer)
        return create(path, self._muxer, movflags, self._languages.values())

    def add_to(self, output: OutputContainer, first_frame: int) -> dict[int, Stream]:
        """Return the new tracks that take packets, by the index of their source."""
        output.metadata.update(self._tags)
        covers = [stream for stream in self.streams if self._becomes_attachment(stream)]
        tracks = [stream for stream in self.streams if not self._becomes_attachment(stream)]
        copies = {stream.index: self._add_track(output, stream) for stream in tracks}
        for cover in covers:
            name, mime_type = COVER_FILES[codec_name(cover)]
            data = _first_packet(self._film.path, cover.index)
            output.add_attachment(name, mime_type, data).metadata.update(cover.metadata)
        if self._for_clips and (timecode := clip_tags.timecode_at(self._film, first_frame)):
            copies[self._picture.index].metadata["timecode"] = timecode
        return copies

    def _kept(self, tags: dict[str, str]) -> dict[str, str]:
        return clip_tags.true_of_a_part(tags) if self._for_clips else tags

    def _becomes_attachment(self, stream: Stream) -> bool:
        return self._muxer == "matroska" and is_cover(stream) and codec_name(stream) in COVER_FILES

    def _add_track(self, output: OutputContainer, stream: Stream) -> Stream:
        description = f"track {stream.index} ({codec_name(stream) or stream.type})"
        if stream.type == "attachment" and self._muxer != "matroska":
            raise CannotHold(description)
        try:
            copy = output.add_stream_from_template(stream, opaque=True)
        except ValueError as error:
            raise CannotHold(description) from error
        copy.metadata.update(self._kept(stream.metadata))
        if is_mp4(self._source) and "name" in copy.metadata:  # Muxers know it as the title.
            copy.metadata["title"] = copy.metadata.pop("name")
        if stream.index in self._languages and self._muxer not in MP4_MUXERS:
            copy.metadata["language"] = self._languages[stream.index]
        copy.disposition = stream.disposition
        if stream.index == self._picture.index and isinstance(copy, av.VideoStream):
            self._set_up_picture(copy)
        return copy

    def _set_up_picture(self, copy: av.VideoStream) -> None:
        copy.time_base = picture_time_base(self._film)
        copy.codec_context.framerate = self._film.video.frame_rate
        if pixel_shape := self._picture.sample_aspect_ratio:
            copy.codec_context.sample_aspect_ratio = pixel_shape
        if self._muxer in MP4_MUXERS:
            copy.disposition |= Disposition.default  # Otherwise a cover may be shown instead.
            if codec_name(self._picture) == "hevc":
                copy.codec_context.codec_tag = _hevc_tag(self._picture)
        if self._muxer == "mov" and (reel := self._tags.get("reel_name")):
            copy.metadata["reel_name"] = reel  # FFmpeg puts it into the timecode track.


def mp4_only_record(picture: av.VideoStream) -> str | None:
    """Name a record that FFmpeg leaves out of MOV, or writes in a form that few players read."""
    for kind in ("dovi_conf", "spherical"):
        if kind in picture.codec_context.coded_side_data:
            return side_data_name(kind)
    return None


def _regional_languages(path: Path, source: InputContainer) -> dict[int, str]:
    """The values of `with_region`, by the index of each track whose language names a region."""
    regional = {}
    with mapped(path) as data, suppress(Malformed):
        if matroska.is_matroska(data):
            regional = matroska_extras.regional_languages(data)
    return {
        stream.index: with_region(stream.language or "und", regional[stream.index])
        for stream in source.streams
        if stream.index in regional
    }


def _first_packet(path: Path, stream_index: int) -> bytes:
    with open_container(path) as container:
        stream = container.streams[stream_index]
        discard_all_but(container, stream)
        return bytes(next(read_packets(container, stream)))


def _hevc_tag(picture: av.VideoStream) -> str:
    """Apple's players accept HEVC only under the codec tags `dvh1` and `hvc1`."""
    record = picture.codec_context.coded_side_data.get("dovi_conf")
    return "dvh1" if record and record[DOLBY_PROFILE_AT] == DOLBY_ONLY_PROFILE else "hvc1"
