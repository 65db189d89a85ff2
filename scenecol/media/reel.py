"""One pass over a film's picture, kept on disk: thumbnails to compare, and stills to embed."""

import io
import math
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from PIL import Image

from scenecol import progress
from scenecol.errors import OutputError
from scenecol.media import decode
from scenecol.media.film import Film
from scenecol.media.pictures import ImageConverter, Scaler, to_jpeg
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE

Density = Literal["every", "sparse", "keyframes"]

# The default detector takes 12 to 16 samples a second at any frame rate, so one network serves all.
MIN_GAP_SECONDS = 0.06
SPARSE_GAP_SECONDS = 0.17
# An anchor this many times the size of each of the two before it usually opens a new shot.
CUT_SIZE_RATIO = 1.8
STILL_SECONDS = 1.0
# A still is also taken when the picture has changed by this many levels, so short shots get one.
STILL_CHANGE_LEVELS = 18
STILL_MIN_SECONDS = 0.25


class FrameStore:
    """Bytes by frame number. They lie in a temporary file, so that memory use stays flat."""

    def __init__(self, frame_count: int) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`__del__` closes it)
        self._lock = threading.Lock()
        self._starts = np.zeros(frame_count, np.int64)
        self._sizes = np.zeros(frame_count, np.int32)

    def __del__(self) -> None:
        self._file.close()

    @property
    def numbers(self) -> np.ndarray:
        """The ascending numbers of the frames that are stored."""
        return np.flatnonzero(self._sizes)

    def __contains__(self, number: int) -> bool:
        return bool(self._sizes[number])

    def __setitem__(self, number: int, data: bytes) -> None:
        with self._lock:
            self._starts[number] = self._file.seek(0, io.SEEK_END)
            try:
                is_written = self._file.write(data) == len(data)
            except OSError:
                is_written = False
            if not is_written:
                raise OutputError(
                    f"{tempfile.gettempdir()}: has no room for working files. "
                    "Free some space, or set TMPDIR to a larger disk."
                )
            self._sizes[number] = len(data)

    def __getitem__(self, number: int) -> bytes:
        with self._lock:
            self._file.seek(self._starts[number])
            return self._file.read(self._sizes[number])


@dataclass(frozen=True)
class Reel:
    """The frames of a film that have been decoded so far.

    Attributes:
        size: (width, height) of the thumbnails, which ignore the film's shape and rotation.
        stills: JPEGs of about one frame a second, when the pass was asked for them.
    """

    film: Film
    size: tuple[int, int]
    thumbnails: FrameStore
    stills: FrameStore

    @classmethod
    def empty(cls, film: Film, size: tuple[int, int]) -> Self:
        return cls(film, size, FrameStore(film.frame_count), FrameStore(film.frame_count))

    @classmethod
    def scan(
        cls, film: Film, density: Density, size: tuple[int, int], stills: bool = False
    ) -> Self:
        """Decode `every` frame, a `sparse` choice that omits most B-frames, or `keyframes`.

        The last takes at most one sync frame a second, always with its still. It leaves the reel
        empty if none of them can be decoded.
        """
        reel = cls.empty(film, size)
        if density == "keyframes":
            periods = film.times[film.sync_frames] // STILL_SECONDS
            _, firsts = np.unique(periods, return_index=True)
            reel.fetch(film.sync_frames[firsts], stills=True, title="Decoding keyframes")
        else:
            reel.fill(decode.runs_through(film), density, stills)
        return reel

    @property
    def frames(self) -> np.ndarray:
        """The ascending numbers of the frames that have a thumbnail."""
        return self.thumbnails.numbers

    def pictures(self, numbers: Iterable[int]) -> np.ndarray:
        """(frames, height, width, 3) uint8 RGB thumbnails."""
        width, height = self.size
        data = b"".join(self.thumbnails[number] for number in numbers)
        return np.frombuffer(data, np.uint8).reshape(-1, height, width, 3)

    def still(self, number: int) -> Image.Image:
        return Image.open(io.BytesIO(self.stills[number]))

    def fill(self, runs: list[decode.Run], density: Density, stills: bool) -> None:
        """Decode these runs, and keep every frame that the decoder yields."""
        film = self.film
        wanted = np.ones(film.frame_count, bool) if density == "every" else _sparse_frames(film)
        self._decode(runs, wanted, "Decoding", stills, keep_all=True)
        if not len(self.frames):
            raise decode.undecodable_error(film)

    def fetch(
        self, numbers: Iterable[int], stills: bool = False, title: str = "Looking closer"
    ) -> None:
        """Decode those of these frames that the reel lacks. Damaged ones may stay missing."""
        stored = self.stills if stills else self.thumbnails
        missing = np.array(sorted({number for number in numbers if number not in stored}), int)
        runs = decode.runs_to(self.film, missing)
        self._decode(runs, decode.frame_mask(self.film, missing), title, stills, keep_all=False)

    def _decode(
        self, runs: list[decode.Run], wanted: np.ndarray, title: str, stills: bool, keep_all: bool
    ) -> None:
        """Store the `wanted` frames or, with `keep_all`, all that come out and some stills."""
        times = self.film.times
        converters = _Converters(self.film, self.size)

        def store(run: decode.Run, frames: decode.Frames) -> None:
            reached = run.first_frame
            schedule = _StillSchedule(times[max(run.first_frame - 1, 0)])
            for number, frame in frames:
                advance(number - reached)
                reached = number
                if not (keep_all or wanted[number]):
                    continue
                thumbnail = converters.to_thumbnail(frame)
                self.thumbnails[number] = thumbnail.tobytes()
                if stills and (not keep_all or schedule.takes(times[number], thumbnail)):
                    self.stills[number] = to_jpeg(converters.to_still(frame))
            advance(run.stop_frame - reached)

        frame_count = sum(run.stop_frame - run.first_frame for run in runs)
        with progress.task(title, frame_count) as advance:
            decode.decode_in_parallel(self.film, runs, wanted, store)


class _Converters(threading.local):
    """Each thread that uses these gets a pair of its own."""

    def __init__(self, film: Film, thumbnail_size: tuple[int, int]) -> None:
        self.to_thumbnail = Scaler(*thumbnail_size)
        self.to_still = ImageConverter(film, KEYFRAME_SHORT_SIDE)


class _StillSchedule:
    """Takes a still on each whole second, so that two encodes of a film get the same ones."""

    def __init__(self, start_seconds: float) -> None:
        self._last_seconds = start_seconds
        self._last_thumbnail: np.ndarray | None = None

    def takes(self, seconds: float, thumbnail: np.ndarray) -> bool:
        """Say whether this frame, the next of its run, gets a still."""
        is_new_second = seconds // STILL_SECONDS > self._last_seconds // STILL_SECONDS
        if not (is_new_second or self._has_changed(seconds, thumbnail)):
            return False
        self._last_seconds = seconds
        self._last_thumbnail = thumbnail.astype(np.int16)
        return True

    def _has_changed(self, seconds: float, thumbnail: np.ndarray) -> bool:
        if self._last_thumbnail is None:
            return True
        if seconds - self._last_seconds < STILL_MIN_SECONDS:
            return False
        return np.abs(self._last_thumbnail - thumbnail).mean() > STILL_CHANGE_LEVELS


def _sparse_frames(film: Film) -> np.ndarray:
    """Which frames to decode even if no other refers to them: (frames,) bool.

    Besides the anchors, these are all frames between two anchors where a cut is likely, which
    spares decoding them later, and some of the frames in each long gap between anchors.
    """
    if film.is_all_intra:  # Nothing is referred to, so take just what the detector samples.
        step = math.ceil(MIN_GAP_SECONDS * film.video.frame_rate)
        samples = np.arange(0, film.frame_count, step)
        return decode.frame_mask(film, np.append(samples, film.frame_count - 1))
    anchors, sizes = film.anchors
    wanted = decode.frame_mask(film, anchors)
    sizes_before = np.maximum(np.roll(sizes, 1), np.roll(sizes, 2))
    for gap in np.flatnonzero(sizes[1:] > CUT_SIZE_RATIO * sizes_before[1:]):
        wanted[anchors[gap] : anchors[gap + 1]] = True
    stride = max(2, round(SPARSE_GAP_SECONDS * film.video.frame_rate))
    for gap in np.flatnonzero(np.diff(anchors) > 2 * stride):
        wanted[anchors[gap] : anchors[gap + 1] : stride] = True
    return wanted
