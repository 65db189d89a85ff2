"""Cut a film into files: exactly, by encoding again, or at keyframes, by copying."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from scenecol import files, progress
from scenecol.errors import OutputError
from scenecol.media.clip_picture import PictureEncoder, flagged_field_order, stated_field_order
from scenecol.media.clip_sound import ClipSound
from scenecol.media.clip_tags import ClipTags, timecode_at
from scenecol.media.copier import Copier, create
from scenecol.media.decode import frames_at
from scenecol.media.film import Film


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
    frames = frames_at(film, numbers)
    turned_interlaced: dict[Cut, str | None] = {}
    with progress.task("Encoding", len(numbers)) as advance:
        for cut, given_order in cuts.items():
            start = float(film.times[cut.start_frame]) if cut.start_frame else 0.0
            _, first = next(frames)
            field_order = flagged_field_order(first) or given_order
            others = islice(frames, cut.end_frame - cut.start_frame - 1)
            with _clip(cut.path, "mp4", "Try --copy", **tags.muxer_options) as output:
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


def copy(film: Film, cuts: Sequence[Cut], muxer: str) -> list[float]:
    """Start each file at the last keyframe up to its cut. Return how many seconds early that is."""
    with Copier(film, with_data=False) as copier, progress.task("Copying", len(cuts)) as advance:
        frames = copier.film.entry_frames
        entries = frames.searchsorted([cut.start_frame for cut in cuts], "right") - 1
        starts = film.times[frames[entries]]
        for cut, entry, next_start in zip(cuts, entries, [*starts[1:], math.inf], strict=False):
            with _clip(cut.path, muxer, "Leave out --copy") as output:
                again_from = -math.inf if next_start == film.times[0] else next_start
                copier.write(output, entry, cut.end_frame, again_from)
            advance(1)
    return [float(film.times[cut.start_frame] - s) for cut, s in zip(cuts, starts, strict=True)]


@contextmanager
def _clip(path: Path, muxer: str, remedy: str, **options: str) -> Iterator[OutputContainer]:
    try:
        with files.atomic(path, tidy=True) as partial, create(partial, muxer, **options) as output:
            yield output
    except av.FFmpegError as error:
        raise OutputError(f"{path}: cannot be made ({error.strerror}). {remedy}.") from error
