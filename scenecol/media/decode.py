"""The one decoder. It works through runs of a film, each from a keyframe, one run a thread."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from queue import Empty, SimpleQueue

import av
import numpy as np

from scenecol.errors import FilmError, UsageError
from scenecol.media.container import MAX_PIXELS, open_container, picture_stream
from scenecol.media.film import Film
from scenecol.media.reader import PacketReader
from scenecol.support.batch import core_count
from scenecol.support.threads import result

Frames = Iterator[tuple[int, av.VideoFrame]]

RUN_FRAMES = 100
MAX_REORDER = 64
MAX_THREADS = 16
# A decoder holds up to 17 reference frames; this many pixels a frame, summed over threads, fit.
THREAD_PIXEL_BUDGET = 48_000_000


@dataclass(frozen=True)
class Run:
    """Frames from `first_frame`, which decoding from `first_packet` yields, up to `stop_frame`."""

    first_packet: int
    stop_packet: int
    first_frame: int
    stop_frame: int


def thread_count() -> int:
    asked = os.environ.get("SCENECOL_THREADS") or str(min(core_count(), MAX_THREADS))
    if not asked.isdecimal() or not int(asked):
        raise UsageError(f"SCENECOL_THREADS is {asked!r}. Give a whole number from 1, or unset it.")
    return int(asked)


def runs_through(film: Film) -> list[Run]:
    """Split the whole film. The split ignores the machine, so every machine decodes alike."""
    frames = film.sync_frames
    _, chosen = np.unique(frames // RUN_FRAMES, return_index=True)
    stops = [*frames[chosen[1:]], film.frame_count]
    return [
        _run(film, film.sync_packets[i], frames[i], s) for i, s in zip(chosen, stops, strict=True)
    ]


def runs_to(film: Film, numbers: np.ndarray) -> list[Run]:
    """The least decoding that reaches these ascending frame numbers."""
    frames = film.sync_frames
    entries, firsts = np.unique(frames.searchsorted(numbers, "right") - 1, return_index=True)
    return [
        _run(film, film.sync_packets[entry], frames[entry], numbers[stop - 1] + 1)
        for entry, (_, stop) in zip(entries, pairwise([*firsts, len(numbers)]), strict=True)
    ]


def _run(film: Film, first_packet: int, first_frame: int, stop_frame: int) -> Run:
    timestamps = film.timestamps
    stop_packet = int(timestamps.last_packet_up_to[stop_frame - 1]) + 1
    if not timestamps.knows_order:
        stop_packet += MAX_REORDER
    elif stop_packet < len(film.packets) and timestamps.frame_of_packet[stop_packet] < 0:
        stop_packet += 1  # The frame's second field.
    stop_packet = min(stop_packet, len(film.packets))
    return Run(int(first_packet), stop_packet, int(first_frame), int(stop_frame))


class Decoder(ExitStack):
    """Decodes the wanted frames, and those that they refer to.

    Args:
        wanted: (frames,) bool.
        rough: leave out deblocking, which saves a sixth of the time and shows only at full size.
    """

    def __init__(self, film: Film, wanted: np.ndarray, rough: bool, threads: int) -> None:
        super().__init__()
        self.film, self._wanted = film, wanted
        self._reader = self.enter_context(PacketReader(film))
        self._codec = picture_stream(self.enter_context(open_container(film.path))).codec_context
        self._codec.thread_count, self._codec.thread_type = threads, "AUTO"
        self._codec.options = {
            "max_pixels": str(MAX_PIXELS),
            "skip_loop_filter": "all" if rough else "default",
        }
        self._codec.open()

    def frames(self, run: Run) -> Frames:
        """Yield the run's decoded frames in order, with their numbers."""
        timestamps, previous = self.film.timestamps, run.first_frame - 1
        for frame in self._decode(run):
            number = -1 if frame.pts is None else frame.pts
            if not timestamps.knows_order:
                # Count frames. A keyframe is shown no earlier than it is stored, which mends
                # the count after a loss.
                number = max(previous + 1, number if frame.key_frame else 0)
            if previous < number < run.stop_frame:
                previous = number
                if frame.is_corrupt:
                    self._note_damage(number)
                yield number, frame

    def _decode(self, run: Run) -> Iterator[av.VideoFrame]:
        timestamps, codec = self.film.timestamps, self._codec
        codec.flush_buffers()
        for index, packet in self._reader.read(run.first_packet, run.stop_packet):
            number = int(timestamps.frame_of_packet[index])
            is_ours = run.first_frame <= number < run.stop_frame
            is_wanted = is_ours and self._wanted[number]
            if self.film.is_all_intra and not is_wanted:
                continue
            if number >= 0 and timestamps.knows_order:
                codec.skip_frame = "DEFAULT" if is_wanted else "NONREF"
            packet.pts, packet.dts = number, None
            try:
                yield from codec.decode(packet)
            except av.FFmpegError:
                if is_ours:
                    self._note_damage(number)
        try:
            yield from codec.decode(None)
        except av.FFmpegError:
            self._note_damage(run.stop_frame - 1)

    def _note_damage(self, number: int) -> None:
        self.film.spoilt.append((self.film.times[number], self.film.times[number + 1]))


def decode_in_parallel(
    film: Film,
    runs: Sequence[Run],
    wanted: np.ndarray,
    consume: Callable[[Run, Frames], None],
    rough: bool = True,
) -> None:
    """Call `consume` for each run, from several threads.

    A decoder's own frame threads idle when frames are skipped, so they serve only when there are
    too few runs to share out.
    """
    if not runs:
        return
    pixels = max(film.video.width * film.video.height, 1)
    threads = max(1, min(thread_count(), THREAD_PIXEL_BUDGET // pixels))
    lengths = [run.stop_packet - run.first_packet for run in runs]
    workers = min(threads, round(sum(lengths) / max(lengths)))
    waiting: SimpleQueue[Run] = SimpleQueue()
    for run in runs:
        waiting.put(run)
    stopped = threading.Event()

    def until_stopped(frames: Frames) -> Frames:
        for item in frames:
            if stopped.is_set():
                return
            yield item

    def work() -> None:
        try:
            with Decoder(film, wanted, rough, -(-threads // workers)) as decoder:
                while not stopped.is_set():
                    run = waiting.get_nowait()
                    consume(run, until_stopped(decoder.frames(run)))
        except Empty:
            return
        except BaseException:
            stopped.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        try:
            for job in [pool.submit(work) for _ in range(workers)]:
                result(job)
        finally:
            stopped.set()


def wanting(film: Film, numbers: np.ndarray) -> np.ndarray:
    wanted = np.zeros(film.frame_count, bool)
    wanted[numbers] = True
    return wanted


def frames_at(film: Film, numbers: Iterable[int]) -> Frames:
    """Yield these frames in order, exactly decoded. A neighbour stands in for a lost one."""
    pending = np.unique(np.fromiter(numbers, int))
    done, frame = 0, None
    with Decoder(film, wanting(film, pending), rough=False, threads=thread_count()) as decoder:
        for run in runs_to(film, pending):
            for number, frame in decoder.frames(run):
                while done < len(pending) and pending[done] <= number:
                    yield int(pending[done]), frame
                    done += 1
    for number in pending[done:]:
        if frame is None:
            raise undecodable(film)
        yield int(number), frame


def undecodable(film: Film) -> FilmError:
    return FilmError(
        f"{film.path}: its picture cannot be decoded; it may be damaged or copy-protected. "
        "Check that a player shows it."
    )
