"""Copy a range of a film's frames, with its other tracks, into a new file."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from operator import attrgetter
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Stream

from scenecol.media.container import fraction, open_container, picture_stream
from scenecol.media.film import Film
from scenecol.media.write.remux.headers import Headers
from scenecol.media.write.remux.sources import PictureSource, TimedPacket, TrackSource
from scenecol.progress import Advance
from scenecol.timeline.values import Chapter

CHAPTER_TICK = Fraction(1, 1_000_000)


class Copier(ExitStack):
    """Writes parts of one film, in the order of their starts. It advances a task by frames.

    Attributes:
        film: the given film in display order. Parts start at its sync frames.
    """

    def __init__(self, film: Film, muxer: str, advance: Advance, for_clips: bool = False) -> None:
        super().__init__()
        source = self.enter_context(open_container(film.path))
        picture = picture_stream(source)
        self._picture = self.enter_context(PictureSource(film, picture, advance))
        self.film = self._picture.film
        self._headers = Headers(self.film, source, muxer, for_clips)
        self._tracks = {
            stream.index: self.enter_context(TrackSource(self.film, stream.index, advance))
            for stream in self._headers.streams
            if stream.index != picture.index and stream.type != "attachment"
        }

    def write(
        self,
        path: Path,
        frames: range,
        *,
        chapters: Sequence[Chapter] = (),
        movflags: str = "",
        next_sync_frame: int | None = None,
        every_track: bool = False,
    ) -> None:
        """Copy `frames`, which start at a sync frame. Raises CannotHold.

        Args:
            next_sync_frame: where the next call's frames start, which may be among these.
            every_track: give a track that has no packet during these frames its next one.
        """
        start = self._edge_seconds(frames.start)
        end = self._edge_seconds(frames.stop)
        next_start = math.inf if next_sync_frame is None else self._edge_seconds(next_sync_frame)
        with self._headers.create(path, movflags) as output:
            _set_chapters(output, chapters)
            copies = self._headers.add_to(output, frames.start)
            sources = [self._picture.between(frames.start, frames.stop)]
            for index, track in self._tracks.items():
                if index in copies:
                    sources.append(track.between(start, end, next_start, every_track))
            output.start_encoding()
            interleaved = heapq.merge(*sources, key=attrgetter("dts_seconds"))
            origin = start if frames.start else 0.0
            self._mux(output, _restamped(interleaved, copies, origin))

    def _edge_seconds(self, frame: int) -> float:
        """The film's first and last part also take the sound before and after the picture."""
        if frame == 0:
            return -math.inf
        if frame == self.film.frame_count:
            return math.inf
        return float(self.film.times[frame])

    def _mux(self, output: OutputContainer, packets: Iterable[av.Packet]) -> None:
        is_damaged = bool(self.film.warnings)
        for packet in packets:
            try:
                output.mux(packet)
            except av.InvalidDataError:
                if not is_damaged:  # Otherwise it is part of the damage that was warned of.
                    raise


def _set_chapters(output: OutputContainer, chapters: Sequence[Chapter]) -> None:
    output.set_chapters(
        [
            {
                "id": number,
                "start": round(chapter.start / CHAPTER_TICK),
                "end": round(chapter.end / CHAPTER_TICK),
                "time_base": CHAPTER_TICK,
                "metadata": {"title": chapter.title},
            }
            for number, chapter in enumerate(chapters, 1)
        ]
    )


def _restamped(
    packets: Iterable[TimedPacket], copies: dict[int, Stream], origin_seconds: float
) -> Iterator[av.Packet]:
    """Assign each packet to its new track, with stamps that count from `origin_seconds`."""
    ticks = {index: fraction(copy.time_base) for index, copy in copies.items()}
    last_dts: dict[int, int] = {}
    for index, packet, dts_seconds, pts_seconds, duration_seconds in packets:
        tick = ticks[index]
        dts = round((dts_seconds - origin_seconds) / tick)
        if index in last_dts:  # Sound may overlap at a join, but muxers need stamps that rise.
            dts = max(dts, last_dts[index] + 1)
        last_dts[index] = dts
        packet.stream = copies[index]
        packet.time_base = tick
        packet.dts = dts
        packet.pts = max(round((pts_seconds - origin_seconds) / tick), dts)
        packet.duration = round(duration_seconds / tick)
        yield packet
