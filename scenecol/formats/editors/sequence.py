"""What every timeline for an editor is written from: the film, cut at each chapter."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from scenecol.errors import FilmError
from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import SoundTrack

log = logging.getLogger("scenecol")

USUAL_SOUND = SoundTrack(channels=2, sample_rate=48_000)


class Piece(NamedTuple):
    """A chapter in the editor's frames, which count from the film's first."""

    number: int
    title: str
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Edit:
    source: Path
    clock: FrameClock
    sound: tuple[SoundTrack, ...]
    pieces: list[Piece]

    @classmethod
    def of(cls, export: Export) -> Self:
        clock = FrameClock.of(export.segmentation)
        pieces: list[Piece] = []
        for chapter in export.chapters:
            start, end = map(clock.edit_frame, (chapter.start_frame, chapter.end_frame))
            if start < end:  # a film of variable rate may have a shot within one editor's frame
                pieces.append(Piece(len(pieces) + 1, chapter.title, start, end))
        return cls(export.segmentation.source, clock, _sound(export.segmentation), pieces)

    @property
    def name(self) -> str:
        return one_line(self.source.stem)

    @property
    def url(self) -> str:
        return self.source.absolute().as_uri()

    @property
    def length(self) -> int:
        return self.clock.edit_frame(self.clock.frame_count)

    @property
    def channels(self) -> int:
        return sum(track.channels for track in self.sound)


def _sound(segmentation: Segmentation) -> tuple[SoundTrack, ...]:
    """Ask the film itself when its result does not say."""
    if segmentation.video.sound is not None:
        return segmentation.video.sound
    from scenecol.media.container import open_container
    from scenecol.media.film import sound_tracks

    try:
        with open_container(segmentation.source) as container:
            return sound_tracks(container)
    except FilmError:
        was_heard = segmentation.loudness is not None
        log.warning(
            f"{segmentation.source}: cannot be opened to list its sound tracks, so the timeline "
            f"has {'stereo' if was_heard else 'no'} sound. Put the film back there to be sure."
        )
        return (USUAL_SOUND,) if was_heard else ()
