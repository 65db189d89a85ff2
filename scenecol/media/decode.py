"""Decode a film's frames. The work is split into runs, each of which starts at a sync frame."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise, takewhile

import av
import numpy as np

from scenecol.errors import FilmError, UsageError
from scenecol.media.container import MAX_PIXELS, open_container, picture_stream
from scenecol.media.damage import frame_span
from scenecol.media.film import Film
from scenecol.media.packet_reader import PacketReader
from scenecol.support.batch import core_count
from scenecol.support.threads import result

# Decoded frames in order, each with its number.
Frames = Iterator[tuple[int, av.VideoFrame]]

RUN_FRAMES = 100
# Where stamps do not give the order, a frame may be stored this many packets after its place.
MAX_REORDER_PACKETS = 64
MAX_THREADS = 16
# A decoder holds up to 17 reference frames. So that they fit in memory, the pixels of one frame
# times the threads stay below this.
THREAD_PIXEL_BUDGET = 48_000_000


@dataclass(frozen=True)
class Run:
    """The packets to decode for the frames from sync frame `first_frame` up to `stop_frame`."""

    first_packet: int
    stop_packet: int
    first_frame: int
    stop_frame: int


def thread_count() -> int:
    asked = os.environ.get("SCENECOL_THREADS")
    if not asked:
        return min(core_count(), MAX_THREADS)
    if not asked.isdecimal() or not int(asked):
        raise UsageError(f"SCENECOL_THREADS is {asked!r}. Give a whole number from 1, or unset it.")
    return int(asked)


def runs_through(film: Film) -> list[Run]:
    """Split the whole film. The split ignores the machine, so every machine decodes alike."""
    _, firsts = np.unique(film.sync_frames // RUN_FRAMES, return_index=True)
    edges = [*film.sync_frames[firsts].tolist(), film.frame_count]
    return [_run(film, first, stop) for first, stop in pairwise(edges)]


def runs_to(film: Film, numbers: np.ndarray) -> list[Run]:
    """The least decoding that reaches these ascending frame numbers."""
    sync_frames = film.sync_frame_before(numbers)
    last_after_sync = dict(zip(sync_frames.tolist(), numbers, strict=True))
    return [_run(film, first, int(last) + 1) for first, last in last_after_sync.items()]


def _run(film: Film, first_frame: int, stop_frame: int) -> Run:
    timestamps = film.timestamps
    stop_packet = int(timestamps.last_packet_up_to[stop_frame - 1]) + 1
    if not timestamps.knows_order:
        stop_packet += MAX_REORDER_PACKETS
    elif stop_packet < len(film.packets) and timestamps.frame_of_packet[stop_packet] < 0:
        stop_packet += 1  # The frame's second field.
    stop_packet = min(stop_packet, len(film.packets))
    return Run(film.packet_of_sync_frame(first_frame), stop_packet, first_frame, stop_frame)


def frame_mask(film: Film, numbers: np.ndarray) -> np.ndarray:
    """(frames,) bool, True at these frame numbers."""
    mask = np.zeros(film.frame_count, bool)
    mask[numbers] = True
    return mask


class Decoder(ExitStack):
    """Decodes the wanted frames, and those that they refer to.

    Args:
        wanted: (frames,) bool.
        rough: leave out deblocking, which saves a sixth of the time and shows only at full size.
    """

    def __init__(self, film: Film, wanted: np.ndarray, rough: bool, threads: int) -> None:
        super().__init__()
        self._film = film
        self._wanted = wanted
        self._reader = self.enter_context(PacketReader(film))
        container = self.enter_context(open_container(film.path))
        self._codec = picture_stream(container).codec_context
        self._codec.thread_count = threads
        self._codec.thread_type = "AUTO"
        self._codec.options = {
            "max_pixels": str(MAX_PIXELS),
            "skip_loop_filter": "all" if rough else "default",
        }
        self._codec.open()

    def frames(self, run: Run) -> Frames:
        previous = run.first_frame - 1
        for frame in self._decode(run):
            number = -1 if frame.pts is None else frame.pts
            if not self._film.timestamps.knows_order:
                # Count the frames. A sync frame is shown no earlier than it is stored, so its
                # packet's number puts the count right after a loss.
                number = max(previous + 1, number if frame.key_frame else 0)
            if previous < number < run.stop_frame:
                previous = number
                if frame.is_corrupt:
                    self._note_damage(number)
                yield number, frame

    def _decode(self, run: Run) -> Iterator[av.VideoFrame]:
        """Yield frames whose `pts` is the frame number of their packet."""
        timestamps = self._film.timestamps
        self._codec.flush_buffers()
        for index, packet in self._reader.read(run.first_packet, run.stop_packet):
            number = int(timestamps.frame_of_packet[index])
            is_in_run = run.first_frame <= number < run.stop_frame
            is_wanted = is_in_run and self._wanted[number]
            if self._film.is_all_intra and not is_wanted:
                continue
            if number >= 0 and timestamps.knows_order:
                self._codec.skip_frame = "DEFAULT" if is_wanted else "NONREF"
            packet.pts = number
            packet.dts = None
            try:
                yield from self._codec.decode(packet)
            except av.FFmpegError:
                if is_in_run:
                    self._note_damage(number)
        try:
            yield from self._codec.decode(None)
        except av.FFmpegError:
            self._note_damage(run.stop_frame - 1)

    def _note_damage(self, number: int) -> None:
        self._film.damaged_spans.append(frame_span(self._film.timestamps, number))


def decode_in_parallel(
    film: Film,
    runs: list[Run],
    wanted: np.ndarray,
    consume: Callable[[Run, Frames], None],
    rough: bool = True,
) -> None:
    """Call `consume` for each run, from several threads, each of which has its own Decoder.

    FFmpeg's own threads idle when frames are skipped, so they serve only when there are too few
    runs to share out.
    """
    if not runs:
        return
    frame_pixels = max(film.video.width * film.video.height, 1)
    threads = max(1, min(thread_count(), THREAD_PIXEL_BUDGET // frame_pixels))
    lengths = [run.stop_packet - run.first_packet for run in runs]
    workers = min(threads, round(sum(lengths) / max(lengths)))
    waiting = iter(runs)  # The threads share it, so each run is taken once.
    stopped = threading.Event()

    def is_running(_: object) -> bool:
        return not stopped.is_set()

    def work() -> None:
        try:
            with Decoder(film, wanted, rough, math.ceil(threads / workers)) as decoder:
                for run in takewhile(is_running, waiting):
                    consume(run, takewhile(is_running, decoder.frames(run)))
        except BaseException:
            stopped.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        try:
            for job in [pool.submit(work) for _ in range(workers)]:
                result(job)
        finally:
            stopped.set()


def frames_at(film: Film, numbers: Iterable[int]) -> Frames:
    """Yield these frames in order, exactly decoded. A neighbour stands in for a lost one."""
    ascending = np.unique(np.fromiter(numbers, int))
    done = 0
    frame = None
    with Decoder(film, frame_mask(film, ascending), rough=False, threads=thread_count()) as decoder:
        for run in runs_to(film, ascending):
            for number, frame in decoder.frames(run):
                while done < len(ascending) and ascending[done] <= number:
                    yield int(ascending[done]), frame
                    done += 1
    for number in ascending[done:]:
        if frame is None:
            raise undecodable_error(film)
        yield int(number), frame


def undecodable_error(film: Film) -> FilmError:
    return FilmError(
        f"{film.path}: its picture cannot be decoded; it may be damaged or copy-protected. "
        "Check that a player shows it."
    )
