"""The tags that a clip takes from its film: the date, the place, the language and the like."""

import re
from collections.abc import Iterable, Mapping

from scenecol.errors import FormatError
from scenecol.media.film import Film
from scenecol.media.write.output import ANY_TAG_NAME
from scenecol.timeline.timecode import format_timecode, parse_timecode

# Tags that measure or identify the whole file.
_OF_THE_WHOLE_FILM = re.compile(
    r"""(
        timecode | time_reference | duration
        | bps | number_of_\w+ | _statistics_\w+                 # mkvmerge's statistics
        | itunsmpb | itunnorm | replaygain_\w+ | r128_\w+       # the sound's length and loudness
        | (\w+_)?um?id                                          # MXF's identifiers
        | last(keyframe)?(timestamp|location) | (audio|video|data|file)size
        | total(duration|datarate) | bytelength                 # FLV's measures
    )(-\w+)?                                                    # Matroska may add a language
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Tags that tell how the file was encoded or wrapped.
_OF_THE_ENCODING = re.compile(
    r"""(
        encoder\w* | encoding_\w+ | software
        | operational_pattern_ul | toolkit_version\w*           # MXF
        | wmfsdk\w+ | isvbr | deviceconformancetemplate         # Windows Media
        | has(audio|video|metadata|keyframes|cuepoints)
        | canseektoend | metadatacreator                        # FLV
        | itunmovi | hd_video                                   # iTunes
    )(-\w+)?
    """,
    re.IGNORECASE | re.VERBOSE,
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


def true_of_a_part(tags: Mapping[str, str]) -> dict[str, str]:
    """Leave out the tags that are true only of the whole film."""
    return {name: text for name, text in tags.items() if not _OF_THE_WHOLE_FILM.fullmatch(name)}


def for_encoded_file(tags: Mapping[str, str]) -> dict[str, str]:
    """The file's tags that are still true of a part that is encoded again, as MP4 names them."""
    kept = {}
    for name, text in true_of_a_part(tags).items():
        if not _OF_THE_ENCODING.fullmatch(name):
            kept[name.lower() if name.lower() in MP4_TAGS else name] = text
    if place := _lower_names(kept).get(APPLE_LOCATION):
        kept.setdefault("location", place)
    return kept


def for_encoded_track(tags: Mapping[str, str]) -> dict[str, str]:
    """MP4 holds a track's language and title. Some players show its handler's name as the title."""
    tags = _lower_names(tags)
    title = tags.get("title") or tags.get("name")
    kept = {
        "language": tags.get("language", "").split(",")[0],  # A broadcast may list several.
        "title": title,
        "handler_name": title or tags.get("handler_name"),
    }
    return {name: text for name, text in kept.items() if text}


def movflags_for(names: Iterable[str], muxer: str) -> str:
    """Fewer players read MP4's tags of any name, so that form is used only where a tag needs it."""
    needed = {name.lower() for name in names if not _OF_THE_ENCODING.fullmatch(name)}
    well_known = MOV_TAGS if muxer == "mov" else MP4_TAGS
    return "" if needed <= well_known else ANY_TAG_NAME


def timecode_at(film: Film, frame: int) -> str | None:
    """The film's own timecode at a frame, if it has one that fits its rate."""
    rate = film.video.frame_rate
    first = film.video.timecode or ""
    if rate > MAX_TIMECODE_RATE:
        return None
    try:
        origin = parse_timecode(first, rate)
    except FormatError:
        return None
    elapsed = round(float(film.times[frame] - film.times[0]) * rate)
    return format_timecode(origin + elapsed, rate, drop=";" in first)


def _lower_names(tags: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): text for name, text in tags.items()}
