"""Cut a film into files: exactly, by encoding it again, or at sync frames, by copying packets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.media.container import open_container, picture_stream
from scenecol.media.decode import frames_at
from scenecol.media.film import Film
from scenecol.media.write.output import MP4_MUXER_OF_SUFFIX
from scenecol.media.write.remux.copier import Copier
from scenecol.media.write.remux.headers import CannotHold, mp4_only_record
from scenecol.media.write.transcode.picture import FieldOrder, stated_field_order
from scenecol.media.write.transcode.transcoder import Transcoder
from scenecol.media.write.verify.inventory import Inventory, side_data_name
from scenecol.media.write.verify.payloads import NEW_SETTINGS, read_payloads
from scenecol.support import files

# A copied clip stays in these containers, whose codecs or edit lists Matroska may not take.
KEPT_CONTAINERS = MP4_MUXER_OF_SUFFIX | {".wmv": "asf", ".flv": "flv"}


class ClipSpan(NamedTuple):
    """A clip to write. Its start is included, and its end is not."""

    path: Path
    start_frame: int
    end_frame: int


def encode(film: Film, spans: Sequence[ClipSpan]) -> None:
    """Write H.264 and AAC in MP4. The spans are in order, and the film is decoded once.

    Only a clip that turns interlaced after its start, as a broadcast may, is encoded twice.
    """
    turned_interlaced = _encode(film, dict.fromkeys(spans, stated_field_order(film)))
    if turned_interlaced:
        _encode(film, turned_interlaced)


def _encode(
    film: Film, orders: dict[ClipSpan, FieldOrder | None]
) -> dict[ClipSpan, FieldOrder | None]:
    """Encode each span in the field order of its first frame, or else in the one given with it.

    Returns the spans that were encoded as progressive but have interlaced frames, with their order.
    """
    numbers: list[int] = []
    for span in orders:
        numbers += range(span.start_frame, span.end_frame)
    frames = frames_at(film, numbers)
    turned_interlaced: dict[ClipSpan, FieldOrder | None] = {}
    with progress.task("Encoding", len(numbers)) as advance:
        transcoder = Transcoder(film, advance)
        for span, order in orders.items():
            first = next(frames)
            others = islice(frames, span.end_frame - span.start_frame - 1)
            with _new_clip(span.path, remedy="Try --copy") as partial:
                missed_order = transcoder.write(partial, first, others, order)
            if missed_order:
                turned_interlaced[span] = missed_order
    return turned_interlaced


def copy_container(film: Film) -> tuple[str, str]:
    """The extension and the muxer for the film's copied clips."""
    suffix = film.path.suffix.lower()
    if suffix == ".mov":
        with open_container(film.path) as container:
            if mp4_only_record(picture_stream(container)):
                suffix = ".mp4"
    return (suffix, KEPT_CONTAINERS[suffix]) if suffix in KEPT_CONTAINERS else (".mkv", "matroska")


def copy(film: Film, spans: Sequence[ClipSpan], muxer: str) -> list[float]:
    """Start each clip at the last sync frame up to its start. Return how many seconds early."""
    try:
        if any(NEW_SETTINGS in payload.side_data for payload in read_payloads(film.path)):
            raise CannotHold(side_data_name(NEW_SETTINGS))  # Later clips would not decode.
        first_frames = _copy(film, spans, muxer)
    except CannotHold as error:
        raise OutputError(
            f"{film.path}: a copied clip would lose its {error}. Leave out --copy."
        ) from error
    wanted_frames = [span.start_frame for span in spans]
    return (film.times[wanted_frames] - film.times[first_frames]).tolist()


def _copy(film: Film, spans: Sequence[ClipSpan], muxer: str) -> list[int]:
    """Return the frame at which each clip starts."""
    frame_count = sum(span.end_frame - span.start_frame for span in spans)
    wanted_starts = np.array([span.start_frame for span in spans])
    with (
        progress.task("Copying", frame_count) as advance,
        Copier(film, muxer, advance, for_clips=True) as copier,
    ):
        starts = copier.film.sync_frame_before(wanted_starts).tolist()
        for span, start, next_start in zip_longest(spans, starts, starts[1:]):
            with _new_clip(span.path, remedy="Leave out --copy") as partial:
                copier.write(partial, range(start, span.end_frame), next_sync_frame=next_start)
                if span is spans[0]:  # The others have the same headers.
                    lost = Inventory.of(film.path).missing_from_clip(Inventory.of(partial))
                    if lost:
                        raise CannotHold(lost)
    return starts


@contextmanager
def _new_clip(path: Path, remedy: str) -> Iterator[Path]:
    try:
        with files.atomic(path, tidy=True) as partial:
            yield partial
    except av.FFmpegError as error:
        raise OutputError(f"{path}: cannot be made ({error.strerror}). {remedy}.") from error
