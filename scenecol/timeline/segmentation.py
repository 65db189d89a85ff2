"""The result for one film: its shots, the scores of its cuts, and its scenes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from scenecol.timeline.selection import Selection, pick_cuts
from scenecol.timeline.svg import draw_timeline
from scenecol.timeline.values import Scene, Shot, Transition, VideoFormat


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
        caption = repr(self).strip("<>")
        return draw_timeline(caption, self.shots, self.scenes, self.scores, self.threshold)

    def __repr__(self) -> str:
        return (
            f"<Segmentation of {self.source.name}: {self.duration:.1f} s, "
            f"{len(self.shots)} shots, {len(self.scenes)} scenes>"
        )
