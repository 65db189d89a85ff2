"""Open a video file with PyAV, choose its tracks and read its packets."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream

from scenecol.errors import FilmError
from scenecol.progress import Advance

# Formats that hold their own pictures. FFmpeg would also follow playlists and concat lists to
# other files and hosts, and would play a text file.
DEMUXERS = (
    "matroska,mov,mpegts,mpeg,avi,asf,flv,live_flv,ogg,mxf,rm,dv,nut,wtv,gxf,nsv,nuv,ty,dhav,swf,"
    "ivf,obu,av1,h264,hevc,vvc,m4v,mpegvideo,h263,h261,vc1,dirac,dnxhd,mjpeg,yuv4mpegpipe,gif,"
    "apng,bink,smk"
)
BRAND_TAGS = ("major_brand", "minor_version", "compatible_brands")
MAX_PIXELS = 8192 * 8192
# The demuxer of transport streams pauses after each 64 kB of junk, so never more often than this.
MIN_BYTES_BETWEEN_PAUSES = 4096
PROGRESS_STEP_BYTES = 100_000


@contextmanager
def open_container(path: Path, **options: str) -> Iterator[InputContainer]:
    """Open a local video file and nothing that it refers to. `options` go to the demuxer."""
    if not path.exists():
        raise FilmError(f"{path}: no such file. Check the path.")
    if not path.is_file():
        raise FilmError(f"{path}: is not an ordinary file. Give a video file.")
    if path.stat().st_size == 0:
        raise FilmError(f"{path}: the file is empty. Copy or download it again.")
    try:
        container = av.open(
            f"file:{path}",  # Without the prefix, a colon in the name reads as a protocol.
            "r",
            container_options={
                "format_whitelist": DEMUXERS,
                "protocol_whitelist": "file",
                **options,
            },
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except PermissionError as error:
        raise FilmError(f"{path}: may not be read. Check its permissions.") from error
    except av.FFmpegError as error:
        raise FilmError(
            f"{path}: is not a video, or its header or index is missing. "
            "Give a video file that a player can open."
        ) from error
    with container:
        yield container


def file_name(container: InputContainer) -> str:
    return container.name.removeprefix("file:")


def picture_stream(container: InputContainer) -> av.VideoStream:
    """The film's picture track, which is not always the first: cover art is a video stream too."""
    name = file_name(container)
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or is_cover(stream):
        raise FilmError(f"{name}: has no picture track. Give a video file.")
    if stream.codec_context is None:
        raise FilmError(f"{name}: FFmpeg has no decoder for its picture. Convert it to H.264.")
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MAX_PIXELS:
        raise FilmError(
            f"{name}: its {width}x{height} picture is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Scale it down."
        )
    return stream


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track that a player would choose."""
    stream = container.streams.best("audio")
    return stream if isinstance(stream, av.AudioStream) and stream.codec_context else None


def start_seconds(container: InputContainer) -> float:
    """What the file's own clock says when a player shows 0."""
    return (container.start_time or 0) / av.time_base


def is_mp4(container: InputContainer) -> bool:
    """QuickTime files count too."""
    return "mp4" in container.format.name.split(",")


def file_tags(container: InputContainer) -> dict[str, str]:
    """The tags of the file as a whole, less those that name its kind of container."""
    tags = {
        name: text for name, text in container.metadata.items() if name.lower() not in BRAND_TAGS
    }
    if "creation_time" in tags:  # FFmpeg reads one that an MP4 states twice as `date;date`.
        tags["creation_time"] = tags["creation_time"].partition(";")[0]
    for stream in container.streams.data:
        if reel := stream.metadata.get("reel_name"):  # A timecode track is rebuilt without it.
            tags.setdefault("reel_name", reel)
    return tags


def codec_name(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else ""


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def is_rebuilt(stream: Stream) -> bool:
    """Say whether it is a timecode or chapter track, which a muxer builds again by itself."""
    if stream.type != "data":
        return bool(stream.disposition & Disposition.timed_thumbnails)
    return "timecode" in stream.metadata or stream.discard == Discard.all


def discard_all_but(container: InputContainer, *streams: Stream) -> None:
    """Let the demuxer skip the other tracks' packets."""
    kept = {stream.index for stream in streams}
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in kept else Discard.all


def read_packets(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """Yield packets until the file ends or becomes unreadable. `damage` notices an early end."""
    max_pauses = (container.size or 0) // MIN_BYTES_BETWEEN_PAUSES
    for _ in range(max_pauses + 1):
        try:
            yield from (packet for packet in container.demux(*streams) if packet.size)
        except BlockingIOError:
            continue
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise FilmError(
                    f"{file_name(container)}: reading failed ({error.strerror}). Check the disk."
                ) from error
        return


def with_progress(packets: Iterable[av.Packet], advance: Advance) -> Iterator[av.Packet]:
    """Pass the packets on, and advance a task by their bytes."""
    unreported_bytes = 0
    for packet in packets:
        unreported_bytes += packet.size
        if unreported_bytes >= PROGRESS_STEP_BYTES:
            advance(unreported_bytes)
            unreported_bytes = 0
        yield packet


def fraction(rational: Any, default: int = 0) -> Fraction:
    """Convert one of PyAV's rational numbers, which is false when it is unset."""
    return Fraction(rational.numerator, rational.denominator) if rational else Fraction(default)
