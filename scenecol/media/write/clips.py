"""Cut a film into files: exactly, by encoding again, or at keyframes, by copying."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.media.container import open_container, picture_stream
from scenecol.media.decode import frames_at
from scenecol.media.film import Film
from scenecol.media.write.clip_picture import (
    PictureEncoder,
    flagged_field_order,
    stated_field_order,
)
from scenecol.media.write.clip_sound import ClipSound
from scenecol.media.write.clip_tags import ClipTags, tag_flags, timecode_at
from scenecol.media.write.copier import Copier, clip_would_lose, mp4_only_record
from scenecol.media.write.inventory import Inventory
from scenecol.media.write.output import create
from scenecol.media.write.payloads import change_of_settings
from scenecol.support import files

# A copied clip stays in these containers, whose codecs or edit lists Matroska may not take.
KEPT_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".wmv": "asf", ".flv": "flv"}


class Cut(NamedTuple):
    path: Path
    start_frame: int
    end_frame: int


def encode(film: Film, cuts: Sequence[Cut]) -> None:
    """Write H.264 and AAC in MP4. The cuts are in order, and the film is decoded once.

    Only a clip that turns interlaced after its start, as a broadcast may, is encoded twice.
    """
    if turned_interlaced := _encode(film, dict.fromkeys(cuts, stated_field_order(film))):
        _encode(film, turned_interlaced)


def _encode(film: Film, cuts: dict[Cut, str | None]) -> dict[Cut, str | None]:
    """Encode each cut in the field order of its first frame, or else in the one given with it.

    Returns the cuts that were encoded as progressive but have interlaced frames, with their order.
    """
    numbers = [number for cut in cuts for number in range(cut.start_frame, cut.end_frame)]
    sound, tags = ClipSound(film), ClipTags.of(film)
    frames, flags = frames_at(film, numbers), tag_flags(tags.file, "mp4")
    turned_interlaced: dict[Cut, str | None] = {}
    with progress.task("Encoding", len(numbers)) as advance:
        for cut, given_order in cuts.items():
            start = float(film.times[cut.start_frame]) if cut.start_frame else 0.0
            _, first = next(frames)
            field_order = flagged_field_order(first) or given_order
            others = islice(frames, cut.end_frame - cut.start_frame - 1)
            with _clip(cut.path, "Try --copy") as partial, create(partial, "mp4", flags) as output:
                output.metadata.update(tags.file)
                video = PictureEncoder(output, film, first, field_order)
                video.stream.metadata.update(tags.picture)
                if timecode := timecode_at(film, cut.start_frame):
                    video.stream.metadata["timecode"] = timecode
                if audio := sound.add_to(output, start):
                    audio.metadata.update(tags.sound)
                for number, frame in chain([(cut.start_frame, first)], others):
                    if frame.interlaced_frame and not field_order and cut not in turned_interlaced:
                        turned_interlaced[cut] = flagged_field_order(frame)
                    output.mux(video.encode(frame, film.times[number] - start))
                    if audio:
                        for piece in sound.until(film.times[number + 1]):
                            output.mux(audio.encode(piece))
                    advance(1)
                output.mux(video.stream.encode() + (audio.encode() if audio else []))
    return turned_interlaced


def copy_container(film: Film) -> tuple[str, str]:
    """The extension and the muxer for the film's copied clips."""
    suffix = film.path.suffix.lower()
    if suffix == ".mov":
        with open_container(film.path) as container:
            if mp4_only_record(picture_stream(container)):
                suffix = ".mp4"
    return (suffix, KEPT_CONTAINERS[suffix]) if suffix in KEPT_CONTAINERS else (".mkv", "matroska")


def copy(film: Film, cuts: Sequence[Cut], muxer: str) -> list[float]:
    """Start each file at the last keyframe up to its cut. Return how many seconds early that is."""
    if lost := change_of_settings(film.path):  # A clip that starts after it could not be decoded.
        raise clip_would_lose(film, lost)
    with Copier(film, for_clips=True) as copier, progress.task("Copying", len(cuts)) as advance:
        frames = copier.film.sync_frames
        entries = frames.searchsorted([cut.start_frame for cut in cuts], "right") - 1
        starts = film.times[frames[entries]]
        for cut, entry, next_start in zip(cuts, entries, [*starts[1:], math.inf], strict=False):
            again_from = -math.inf if next_start == film.times[0] else next_start
            with _clip(cut.path, "Leave out --copy") as partial:
                with copier.create(partial, muxer) as output:
                    copier.write(output, entry, cut.end_frame, again_from)
                if cut is cuts[0]:  # The others have the same headers.
                    _refuse_losses(film, partial)
            advance(1)
    return [float(film.times[cut.start_frame] - s) for cut, s in zip(cuts, starts, strict=True)]


def _refuse_losses(film: Film, clip: Path) -> None:
    if lost := Inventory.of(film.path).missing_from_tracks(Inventory.of(clip)):
        raise clip_would_lose(film, lost)


@contextmanager
def _clip(path: Path, remedy: str) -> Iterator[Path]:
    try:
        with files.atomic(path, tidy=True) as partial:
            yield partial
    except av.FFmpegError as error:
        raise OutputError(f"{path}: cannot be made ({error.strerror}). {remedy}.") from error
