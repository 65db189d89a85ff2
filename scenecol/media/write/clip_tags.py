"""The tags that a clip takes from its film: the date, the place, the language and the like."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from av.stream import Stream

from scenecol.errors import FormatError
from scenecol.media.container import file_tags, open_container, picture_stream, sound_stream
from scenecol.media.film import Film
from scenecol.timeline.timecode import format_timecode, parse_timecode

# Tags that measure or identify the whole file. Matroska may end a name with a language.
_OF_THE_WHOLE_FILM = re.compile(
    r"(timecode|time_reference|duration|bps|number_of_\w+|_statistics_\w+|itunsmpb|itunnorm"
    r"|replaygain_\w+|r128_\w+|(\w+_)?um?id|last(keyframe)?(timestamp|location)"
    r"|(audio|video|data|file)size|total(duration|datarate)|bytelength)(-\w+)?",
    re.IGNORECASE,
)
# Tags that tell how the file was encoded or wrapped.
_OF_THE_ENCODING = re.compile(
    r"(encoder\w*|encoding_\w+|software|metadatacreator"
    r"|operational_pattern_ul|toolkit_version\w*|wmfsdk\w+|isvbr|deviceconformancetemplate"
    r"|has(audio|video|metadata|keyframes|cuepoints)|canseektoend|itunmovi|hd_video)(-\w+)?",
    re.IGNORECASE,
)
# What FFmpeg writes into the boxes that every player reads.
_COMMON_TAGS = {
    *("title", "artist", "album", "date", "comment", "description", "genre", "copyright"),
    *("keywords", "creation_time", "location", "location-eng"),
}
MOV_TAGS = {*_COMMON_TAGS, "author", "make", "model", "reel_name"}
MP4_TAGS = {
    *_COMMON_TAGS,
    *("album_artist", "composer", "grouping", "lyrics", "synopsis", "track", "disc", "show"),
    *("episode_id", "network", "episode_sort", "season_number", "media_type"),
    *("gapless_playback", "compilation"),
}
# An MP4's timecode track states its frames a second in one byte.
MAX_TIMECODE_RATE = 255
APPLE_LOCATION = "com.apple.quicktime.location.iso6709"


@dataclass(frozen=True)
class ClipTags:
    """What is still true of a part of the film once it is encoded again, as MP4 names it."""

    file: dict[str, str]
    picture: dict[str, str]
    sound: dict[str, str]

    @classmethod
    def of(cls, film: Film) -> Self:
        with open_container(film.path) as container:
            file = {
                name.lower() if name.lower() in MP4_TAGS else name: text
                for name, text in lasting(file_tags(container)).items()
                if not _OF_THE_ENCODING.fullmatch(name)
            }
            if place := _lower_names(file).get(APPLE_LOCATION):
                file.setdefault("location", place)
            sound = sound_stream(container)
            return cls(
                file, _of_track(picture_stream(container)), _of_track(sound) if sound else {}
            )


def tag_flags(names: Iterable[str], muxer: str) -> str:
    """Fewer players read MP4's tags of any name, so that form is used only where a tag needs it."""
    own = {name.lower() for name in names if not _OF_THE_ENCODING.fullmatch(name)}
    return "" if own <= (MOV_TAGS if muxer == "mov" else MP4_TAGS) else "+use_metadata_tags"


def lasting(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that are true of a part of the film too."""
    return {name: text for name, text in tags.items() if not _OF_THE_WHOLE_FILM.fullmatch(name)}


def timecode_at(film: Film, frame: int) -> str | None:
    """The film's own timecode at a frame, if it has one that fits its rate."""
    rate, first = film.video.frame_rate, film.video.timecode or ""
    if rate > MAX_TIMECODE_RATE:
        return None
    try:
        origin = parse_timecode(first, rate)
    except FormatError:
        return None
    elapsed = round(float(film.times[frame] - film.times[0]) * rate)
    return format_timecode(origin + elapsed, rate, drop=";" in first)


def _of_track(stream: Stream) -> dict[str, str]:
    """MP4 holds a track's language and title. Some players show its handler's name as the title."""
    tags = _lower_names(stream.metadata)
    title = tags.get("title") or tags.get("name")
    kept = {
        "language": tags.get("language", "").split(",")[0],  # a broadcast may list several
        "title": title,
        "handler_name": title or tags.get("handler_name"),
    }
    return {name: text for name, text in kept.items() if text}


def _lower_names(tags: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): text for name, text in tags.items()}
