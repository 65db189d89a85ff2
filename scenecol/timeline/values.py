"""The parts of a film's timeline: transitions, shots, scenes, chapters and cues.

Seconds are on the clock that a player shows. Frames count from 0. Ends are exclusive.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Literal, Self

import numpy as np

TransitionKind = Literal["cut", "dissolve", "fade", "wipe"]
# Value i belongs to the cut after shot i.
PerCut = tuple[float, ...]

# Seconds are kept to the microsecond.
TIME_DECIMALS = 6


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
    """One camera take.

    Attributes:
        transition: the one that leads into it; None for a film's first shot.
        tags: what `scenecol tag` saw in it.
        labels: the broader categories of those tags.
    """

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
class Chapter:
    """A titled span that a viewer can jump to. The title is empty where a file gives none."""

    start: float
    end: float
    title: str


@dataclass(frozen=True, slots=True)
class Cues:
    """What was measured at each cut. A cue has a value for every cut, or is None for the film.

    Attributes:
        loudness: the sound's level around the cut, in decibels.
    """

    loudness: PerCut | None = None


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


def tile_shots(transitions: Iterable[Transition], frame_times: np.ndarray) -> tuple[Shot, ...]:
    """Split a film at the middle of each transition.

    `frame_times` has each frame's start, then the film's end. The first shot starts at 0 s even
    when the picture starts later than the sound.
    """
    frame_count = len(frame_times) - 1
    by_frame = {t.middle_frame: t for t in transitions if 0 < t.middle_frame < frame_count}
    shots = []
    for start_frame, end_frame in pairwise([0, *sorted(by_frame), frame_count]):
        start = round(float(frame_times[start_frame]), TIME_DECIMALS) if start_frame else 0.0
        end = round(float(frame_times[end_frame]), TIME_DECIMALS)
        shots.append(Shot(start, end, start_frame, end_frame, by_frame.get(start_frame)))
    return tuple(shots)
