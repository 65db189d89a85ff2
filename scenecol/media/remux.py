"""Write a copy of a film with chapters, and prove that nothing else has changed."""

import logging
import mmap
import os
import re
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from scenecol import files, progress
from scenecol.errors import FilmError, OutputError
from scenecol.media.container import fraction, open_container, picture_stream, read_packets
from scenecol.media.copier import Copier, cannot_hold, codec_name, create, is_rebuilt
from scenecol.media.film import Film
from scenecol.media.splice import CannotSplice, Chapters, Edit, matroska, mp4

log = logging.getLogger("scenecol")

COPY_BYTES = 4 * 1024**2
# Players disagree on where chapters lie in a file whose clock starts later, so that is remuxed.
MAX_SPLICED_START_SECONDS = 0.5
TRIAL_FRAMES = 50
# Tags that describe the container or its muxer, not the film.
BOOKKEEPING = re.compile(
    r"encoder|duration|bps|number_of_|_statistics|.*_brand|minor_version|handler_name|vendor_id",
    re.IGNORECASE,
)


class _Holdings(NamedTuple):
    """What a copy must keep. Each track is its kind and codec, with its flags and tags."""

    tags: dict[str, str]
    tracks: list[tuple[str, Disposition, dict[str, str]]]


def read_chapters(path: Path) -> Chapters:
    """Each chapter's start and end in a player's seconds, and its title."""
    with open_container(path) as container:
        chapters = [
            (float(c["start"] * tick), float(c["end"] * tick), c["metadata"].get("title", ""))
            for c in container.chapters()
            for tick in [fraction(c["time_base"])]
        ]
        return _later(chapters, -_start(container))


def check(source: Path, muxer: str, in_place: bool = False) -> None:
    """Raise now if `embed` is sure to refuse."""
    if _splice(source, muxer, [(0.0, 1.0, "")]) is None:
        _rehearse(_whole_film(source, in_place), muxer)


def embed(source: Path, chapters: Chapters, destination: Path, muxer: str) -> None:
    """`destination` may be `source`, which is then replaced only by a verified copy."""
    destination = Path(os.path.realpath(destination))
    in_place = destination == Path(os.path.realpath(source))
    edits = _splice(source, muxer, chapters)
    before = source.stat()
    with files.atomic(destination, tidy=True) as partial:
        partial.touch(0o600 if in_place else 0o666)
        if edits is None:
            film = _whole_film(source, in_place)
            _remux(film, chapters, partial, muxer)
            lost_packets = not film.warnings and _packets_differ(source, partial, exact=False)
        else:
            _copy_with(source, edits, partial)
            lost_packets = _packets_differ(source, partial, exact=True)
        fault = _missing(_holdings(source), _holdings(partial))
        if fault or lost_packets or len(read_chapters(partial)) != len(chapters):
            raise OutputError(
                f"{destination}: not written, as the copy would lose its {fault or 'content'}. "
                "Write a chapter file such as .xml."
            )
        after = source.stat()
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            raise FilmError(f"{source}: changed while it was being copied. Run again.")
        if in_place:
            _keep_permissions(source, partial)


def _start(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _splice(source: Path, muxer: str, chapters: Chapters) -> list[Edit] | None:
    with open_container(source) as container:
        picture_stream(container)
        start, is_mp4 = _start(container), muxer in ("mp4", "mov")
        if abs(start) > MAX_SPLICED_START_SECONDS or is_mp4 != ("mp4" in container.format.name):
            return None
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return sorted((mp4 if is_mp4 else matroska).edits(data, muxer, _later(chapters, start)))
        except CannotSplice:
            return None


def _later(chapters: Chapters, seconds: float) -> Chapters:
    """Move chapters between a player's clock and a file's. One at 0 stays, as MP4 requires."""
    return [
        (start and max(0, start + seconds), end + seconds, title) for start, end, title in chapters
    ]


def _copy_with(source: Path, edits: list[Edit], destination: Path) -> None:
    size = source.stat().st_size
    with (
        source.open("rb") as reader,
        destination.open("wb") as writer,
        progress.task("Copying", size) as advance,
    ):
        for edit in [*edits, Edit(size, size, b"")]:
            while block := reader.read(max(0, min(COPY_BYTES, edit.start - reader.tell()))):
                advance(writer.write(block))
            writer.write(edit.data)
            reader.seek(edit.stop)


def _whole_film(source: Path, in_place: bool) -> Film:
    film = Film.open(source)
    if in_place and film.warnings:
        raise OutputError(
            f"{source}: is damaged or unfinished, so it is left as it is. Write a copy with -o."
        )
    return film


def _rehearse(film: Film, muxer: str) -> tuple[dict[str, str], float]:
    """Copy the opening. Return the muxer options that lose nothing, and the muxer's own delay."""
    if muxer in ("matroska", "webm") and film.packets.is_hidden[film.packets.is_key].any():
        raise OutputError(
            f"{film.path}: hides frames with an edit list, which {muxer} cannot hold. Write .mp4."
        )
    with _scratch_file() as trial:
        # MP4 holds either cover art and well-known tags, or tags of any name.
        for options in [{}, {"movflags": "use_metadata_tags"}][: 1 + (muxer in ("mp4", "mov"))]:
            _write(film, [], trial, muxer, options, min(TRIAL_FRAMES, film.frame_count), True)
            if not (fault := _missing(_holdings(film.path), _holdings(trial))):
                break
        copy = Film.open(trial)
        shapes = [(f.video.width, f.video.height, f.quarter_turns) for f in (film, copy)]
        if fault or shapes[0] != shapes[1]:
            raise cannot_hold(film, muxer, fault or "picture's shape or rotation")
        return options, copy.times[0] - copy.clock.offsets[0] - film.times[0]


@contextmanager
def _scratch_file() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "trial")
    except OSError as error:
        raise OutputError(
            f"The temporary folder cannot be written ({error.strerror}). "
            "Free some space, or set TMPDIR to another disk."
        ) from error


def _remux(film: Film, chapters: Chapters, destination: Path, muxer: str) -> None:
    options, delay = _rehearse(film, muxer)
    longest = max(len(title.encode()) for _, _, title in chapters)
    if muxer in ("mp4", "mov") and max(len(chapters), longest) > mp4.MAX_NERO:
        options["movflags"] = options.get("movflags", "") + "+disable_chpl"
    with progress.task("Copying"):
        _write(film, _later(chapters, delay), destination, muxer, options, film.frame_count, False)


def _write(
    film: Film,
    chapters: Chapters,
    path: Path,
    muxer: str,
    options: dict[str, str],
    frames: int,
    trial: bool,
) -> None:
    tick = Fraction(1, 1_000_000)
    try:
        with Copier(film) as copier, create(path, muxer, **options) as output:
            output.set_chapters(
                [
                    {
                        "id": number,
                        "start": round(start / tick),
                        "end": round(end / tick),
                        "time_base": tick,
                        "metadata": {"title": title},
                    }
                    for number, (start, end, title) in enumerate(chapters, 1)
                ]
            )
            copier.write(output, 0, frames, every_track=trial)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise cannot_hold(film, muxer, f"tracks ({error.strerror})") from error


def _holdings(path: Path) -> _Holdings:
    with open_container(path) as container:
        streams = [stream for stream in container.streams if not is_rebuilt(stream)]
        # MP4 has one code for all layers of MPEG audio.
        kinds = [f"{codec_name(s).replace('mp2', 'mp3')} {s.type}".strip() for s in streams]
        tracks = [(k, s.disposition, dict(s.metadata)) for k, s in zip(kinds, streams, strict=True)]
        return _Holdings(dict(container.metadata), tracks)


def _missing(source: _Holdings, copy: _Holdings) -> str | None:
    """Name something that the copy lacks. Containers name tags differently, so values count."""
    pairs, spare = [(source.tags, copy.tags)], list(copy.tracks)
    for kind, flags, tags in source.tracks:
        twin = next((t for t in spare if t[0] == kind and flags & t[1] == flags), None)
        if twin is None:
            return f"{kind} track{f' marked {flags.name}' if flags else ''}"
        spare.remove(twin)
        pairs.append((tags, twin[2]))
    for tags, copied in pairs:
        values = {"und", "", *copied.values(), *copy.tags.values()}
        values.update(t[2].get("timecode", "") for t in copy.tracks)
        for key, value in tags.items():
            if value not in values and not BOOKKEEPING.match(key):
                return f"tag {key}={value[:40]!r}"
    return None


def _packets_differ(source: Path, copy: Path, exact: bool) -> bool:
    # A remux may rewrap H.264 and AAC, or regroup PCM: the first keeps counts, the second bytes.
    before, after = _packets(source), _packets(copy)
    for count, checksum in before:
        twins = [t for t in after if t[1] == checksum or (t[0] == count and not exact)]
        if not twins:
            return True
        after.remove(max(twins, key=lambda twin: twin[1] == checksum))
    return False


def _packets(path: Path) -> list[tuple[int, int]]:
    """Each track's number of packets, and a checksum of their bytes."""
    counts: Counter[int] = Counter()
    checksums: Counter[int] = Counter()
    with open_container(path) as container, progress.task("Verifying", container.size) as advance:
        for packet in read_packets(container, *(s for s in container.streams if not is_rebuilt(s))):
            counts[packet.stream_index] += 1
            checksums[packet.stream_index] = zlib.crc32(packet, checksums[packet.stream_index])
            if packet.size > 10_000:
                advance(packet.size)
    return [(counts[index], checksums[index]) for index in counts]


def _keep_permissions(film: Path, copy: Path) -> None:
    status = film.stat()
    for owner in [(-1, status.st_gid), (status.st_uid, -1)]:
        with suppress(PermissionError, AttributeError):  # only root gives files away
            os.chown(copy, *owner)
    shutil.copystat(film, copy)
    os.utime(copy)  # so that media servers read it again
    if status.st_nlink > 1:
        log.warning(f"{film}: its other hard links keep the film as it was, without chapters.")
