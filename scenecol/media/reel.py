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
from scenecol.media.pictures import Projector, Scaler, to_jpeg
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE

Density = Literal["every", "sparse", "keyframes"]

# The default detector takes 12 to 16 samples a second at any frame rate, so one network serves all.
MIN_GAP_SECONDS = 0.06
SPARSE_GAP_SECONDS = 0.17
# A packet this many times the size of its like usually opens a new shot.
SURGE = 1.8
STILL_SECONDS = 1.0
# A still is also taken when the picture has changed by this many levels, so short shots get one.
STILL_CHANGE = 18
STILL_MIN_SECONDS = 0.25


class Spool:
    """Byte strings by frame number, in a temporary file, so that memory stays flat."""

    def __init__(self, frame_count: int) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as long as we do
        self._lock = threading.Lock()
        self._starts = np.zeros(frame_count, np.int64)
        self._sizes = np.zeros(frame_count, np.int32)

    def __del__(self) -> None:
        self._file.close()

    @property
    def numbers(self) -> np.ndarray:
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
    thumbnails: Spool
    stills: Spool

    @classmethod
    def empty(cls, film: Film, size: tuple[int, int]) -> Self:
        return cls(film, size, Spool(film.frame_count), Spool(film.frame_count))

    @classmethod
    def scan(
        cls, film: Film, density: Density, size: tuple[int, int], stills: bool = False
    ) -> Self:
        """Decode `every` frame, a `sparse` choice that omits most B-frames, or `keyframes`.

        The last is one keyframe a second at most, always with its still, and none may decode.
        """
        reel = cls.empty(film, size)
        if density == "keyframes":
            keys = film.sync_frames
            _, firsts = np.unique(film.times[keys] // STILL_SECONDS, return_index=True)
            reel.fetch(keys[firsts], stills=True, title="Decoding keyframes")
        else:
            reel.fill(decode.runs_through(film), density, stills)
        return reel

    def fill(self, runs: list[decode.Run], density: Density, stills: bool) -> None:
        """Decode these runs, and keep all that comes of it."""
        film = self.film
        wanted = np.ones(film.frame_count, bool) if density == "every" else _sparse_frames(film)
        self._decode(runs, wanted, "Decoding", stills, keep_all=True)
        if not len(self.frames):
            raise decode.undecodable(film)

    @property
    def frames(self) -> np.ndarray:
        """The ascending numbers of the frames that have a thumbnail."""
        return self.thumbnails.numbers

    def pictures(self, numbers: Iterable[int]) -> np.ndarray:
        """(frames, height, width, 3) uint8 RGB thumbnails."""
        data = b"".join(self.thumbnails[number] for number in numbers)
        return np.frombuffer(data, np.uint8).reshape(-1, self.size[1], self.size[0], 3)

    def still(self, number: int) -> Image.Image:
        return Image.open(io.BytesIO(self.stills[number]))

    def fetch(
        self, numbers: Iterable[int], stills: bool = False, title: str = "Looking closer"
    ) -> None:
        """Decode those of these frames that the reel lacks. Damaged ones may stay missing."""
        have = self.stills if stills else self.thumbnails
        missing = np.unique(np.array([number for number in numbers if number not in have], int))
        runs, wanted = decode.runs_to(self.film, missing), decode.wanting(self.film, missing)
        self._decode(runs, wanted, title, stills, keep_all=False)

    def _decode(
        self, runs: list[decode.Run], wanted: np.ndarray, title: str, stills: bool, keep_all: bool
    ) -> None:
        times, tools = self.film.times, threading.local()

        def consume(run: decode.Run, frames: decode.Frames) -> None:
            if not vars(tools):
                tools.scale = Scaler(*self.size)
                tools.project = Projector(self.film, KEYFRAME_SHORT_SIDE)
            reached, is_due = run.first_frame, _StillTimer(times[max(run.first_frame - 1, 0)])
            for number, frame in frames:
                advance(number - reached)
                reached = number
                if not (keep_all or wanted[number]):
                    continue
                thumbnail = tools.scale(frame)
                self.thumbnails[number] = thumbnail.tobytes()
                if stills and (not keep_all or is_due(times[number], thumbnail)):
                    self.stills[number] = to_jpeg(tools.project(frame))
            advance(run.stop_frame - reached)

        with progress.task(title, sum(run.stop_frame - run.first_frame for run in runs)) as advance:
            decode.decode_in_parallel(self.film, runs, wanted, consume)


class _StillTimer:
    """Asks for a still on each whole second, so that two encodes of a film get the same ones."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._look: np.ndarray | None = None

    def __call__(self, seconds: float, thumbnail: np.ndarray) -> bool:
        is_due = (
            self._look is None
            or seconds // STILL_SECONDS > self._seconds // STILL_SECONDS
            or (
                seconds - self._seconds >= STILL_MIN_SECONDS
                and np.abs(self._look - thumbnail).mean() > STILL_CHANGE
            )
        )
        if is_due:
            self._seconds, self._look = seconds, thumbnail.astype(np.int16)
        return is_due


def _sparse_frames(film: Film) -> np.ndarray:
    """Which frames to decode even if no other refers to them: (frames,) bool.

    The frames between two anchors are wanted where a cut is likely, which spares a second look,
    and some of them where the gap is long.
    """
    if film.is_all_intra:  # Nothing is referred to, so take just what the detector samples.
        step = math.ceil(MIN_GAP_SECONDS * film.video.frame_rate)
        return decode.wanting(film, np.r_[: film.frame_count : step, -1])
    anchors, sizes = film.anchors
    wanted = decode.wanting(film, anchors)
    recent = np.maximum(np.roll(sizes, 1), np.roll(sizes, 2))
    for surge in np.flatnonzero(sizes[1:] > SURGE * recent[1:]):
        wanted[anchors[surge] : anchors[surge + 1]] = True
    stride = max(2, round(SPARSE_GAP_SECONDS * film.video.frame_rate))
    for gap in np.flatnonzero(np.diff(anchors) > 2 * stride):
        wanted[anchors[gap] : anchors[gap + 1] : stride] = True
    return wanted
