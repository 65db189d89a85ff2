"""The values that every stage passes on.

Seconds are on the clock that a player shows. Frames count from 0. Ends are exclusive.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np

from scenecol.scenes import Selection, pick_cuts

TransitionKind = Literal["cut", "dissolve", "fade", "wipe"]


@dataclass(frozen=True, slots=True)
class Transition:
    """The frames that mix two shots. A cut has none: both ends are the new shot's first frame."""

    kind: TransitionKind
    start_frame: int
    end_frame: int

    @classmethod
    def cut(cls, frame: int) -> Self:
        return cls("cut", frame, frame)

    @property
    def middle_frame(self) -> int:
        """Where the new shot is taken to start."""
        return (self.start_frame + self.end_frame) // 2


@dataclass(frozen=True, slots=True)
class Shot:
    """One camera take. `transition` is the way into it, and None for a film's first shot."""

    start: float
    end: float
    start_frame: int
    end_frame: int
    transition: Transition | None = None
    tags: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class Scene:
    """A run of shots, from `first_shot` to `last_shot` inclusive."""

    start: float
    end: float
    first_shot: int
    last_shot: int
    title: str

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True, slots=True)
class SoundTrack:
    channels: int
    sample_rate: int


@dataclass(frozen=True, slots=True)
class VideoFormat:
    """What editors need to know of a video file.

    The size is as shown, and 0 when unknown. `sound` has the file's sound tracks in its own order:
    none for a silent film, and None when they are unknown.
    """

    frame_rate: Fraction
    width: int = 0
    height: int = 0
    timecode: str | None = None
    sound: tuple[SoundTrack, ...] | None = None


@dataclass(frozen=True, repr=False)
class Segmentation:
    """A film's shots and, once a model has scored them, its scenes. Each tiles the film.

    `scores[i]` is the probability that the cut after shot i ends a scene, and `loudness[i]` is the
    sound's level around that cut in decibels. `threshold` is the one that the model recommends.
    `is_tagged` says that the shots were searched for tags, though each may have none.
    `selection` is what the scenes were chosen by. It is not saved.
    """

    source: Path
    video: VideoFormat
    shots: tuple[Shot, ...]
    scores: tuple[float, ...] | None = None
    scenes: tuple[Scene, ...] = ()
    threshold: float = 0.5
    loudness: tuple[float, ...] | None = None
    warnings: tuple[str, ...] = ()
    is_tagged: bool = False
    selection: Selection | None = field(default=None, compare=False)

    @property
    def duration(self) -> float:
        return self.shots[-1].end

    @property
    def shot_times(self) -> list[float]:
        """Each shot's start, then the film's end."""
        return [*(shot.start for shot in self.shots), self.duration]

    @property
    def transitions(self) -> list[Transition]:
        return [shot.transition or Transition.cut(shot.start_frame) for shot in self.shots[1:]]

    def with_scenes(self, cuts: Iterable[int], titles: Sequence[str] | None = None) -> Self:
        """Return a copy whose scenes end after the shots numbered in `cuts`, and at the end."""
        edges = [0, *(cut + 1 for cut in sorted(set(cuts))), len(self.shots)]
        titles = titles or [f"Scene {number}" for number in range(1, len(edges))]
        scenes = tuple(
            Scene(self.shots[first].start, self.shots[stop - 1].end, first, stop - 1, title)
            for (first, stop), title in zip(pairwise(edges), titles, strict=True)
        )
        return replace(self, scenes=scenes, selection=None)

    def select(self, selection: Selection) -> Self:
        """Derive scenes from the scores again; nothing is decoded."""
        if self.scores is None:
            raise ValueError("only a scored Segmentation has scenes to select")
        cuts = pick_cuts(self.shot_times, self.scores, selection, self.threshold)
        return replace(self.with_scenes(cuts), selection=selection)

    def _repr_svg_(self) -> str:
        from scenecol.strip import strip_svg

        return strip_svg(self)

    def __repr__(self) -> str:
        return (
            f"<Segmentation of {self.source.name}: {self.duration:.1f} s, "
            f"{len(self.shots)} shots, {len(self.scenes)} scenes>"
        )


def tile_shots(transitions: Iterable[Transition], frame_times: np.ndarray) -> tuple[Shot, ...]:
    """Split a film at the middle of each transition.

    `frame_times` has each frame's start, then the film's end. The first shot starts at 0 s even
    when the picture starts later than the sound.
    """
    frame_count = len(frame_times) - 1
    ways_in = {t.middle_frame: t for t in transitions if 0 < t.middle_frame < frame_count}
    return tuple(
        Shot(
            round(float(frame_times[first]), 6) if first else 0.0,
            round(float(frame_times[stop]), 6),
            first,
            stop,
            ways_in.get(first),
        )
        for first, stop in pairwise([0, *sorted(ways_in), frame_count])
    )
