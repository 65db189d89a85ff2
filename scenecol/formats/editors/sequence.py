"""What every timeline for an editor is written from: the film, cut into a clip for each scene."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from scenecol.errors import FilmError
from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.editor_clock import EditorClock
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import SoundTrack

log = logging.getLogger("scenecol")

STEREO = SoundTrack(channels=2, sample_rate=48_000)


class SceneClip(NamedTuple):
    """A scene in the editor's frames, which count from the film's first. Clips count from 1."""

    number: int
    title: str
    start_frame: int
    end_frame: int

    @property
    def frame_count(self) -> int:
        return self.end_frame - self.start_frame


@dataclass(frozen=True)
class SceneSequence:
    film: Path
    clock: EditorClock
    sound: tuple[SoundTrack, ...]
    clips: list[SceneClip]

    @classmethod
    def of(cls, export: Export) -> Self:
        result = export.segmentation
        clock = EditorClock.of(FrameClock.of(result))
        clips: list[SceneClip] = []
        for scene in export.scenes:
            frames = export.frames_of(scene)
            start, end = clock.frame(frames.start), clock.frame(frames.stop)
            if start < end:  # a film of variable rate may have a shot within one editor's frame
                clips.append(SceneClip(len(clips) + 1, scene.title, start, end))
        return cls(result.source, clock, _sound_tracks(result), clips)

    @property
    def name(self) -> str:
        return one_line(self.film.stem)

    @property
    def url(self) -> str:
        return self.film.absolute().as_uri()

    @property
    def channels(self) -> int:
        return sum(track.channels for track in self.sound)


def _sound_tracks(result: Segmentation) -> tuple[SoundTrack, ...]:
    """Ask the film itself when its result does not say."""
    if result.video.sound is not None:
        return result.video.sound
    from scenecol.media.container import open_container
    from scenecol.media.film import sound_tracks

    try:
        with open_container(result.source) as container:
            return sound_tracks(container)
    except FilmError:
        had_sound = result.cues.loudness is not None
        log.warning(
            f"{result.source}: cannot be opened to list its sound tracks, so the timeline "
            f"has {'stereo' if had_sound else 'no'} sound. Put the film back there to be sure."
        )
        return (STEREO,) if had_sound else ()
