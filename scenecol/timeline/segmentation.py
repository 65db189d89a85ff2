"""The result for one film: its shots, the scores of its cuts, and its scenes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from scenecol.timeline.selection import Selection, pick_cuts
from scenecol.timeline.svg import draw_timeline
from scenecol.timeline.values import Cues, PerCut, Scene, Shot, Transition, VideoFormat


@dataclass(frozen=True, repr=False)
class Segmentation:
    """A film's shots and, once a model has scored them, its scenes. Each tiles the film.

    Attributes:
        scores: `scores[i]` is the probability that the cut after shot i ends a scene.
        threshold: the score above which the model recommends ending a scene.
        is_tagged: whether the shots were searched for tags, though each may have none.
        selection: what the scenes were chosen by. It is not saved.
    """

    source: Path
    video: VideoFormat
    shots: tuple[Shot, ...]
    scores: PerCut | None = None
    scenes: tuple[Scene, ...] = ()
    threshold: float = 0.5
    cues: Cues = field(default_factory=Cues)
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

    def with_shots(self, shots: Iterable[Shot], carry_over: Callable[[PerCut], PerCut]) -> Self:
        """Return a copy with other shots and no scenes.

        `carry_over` turns the scores, or a cue's values, into those of the new cuts.
        """
        scores = None if self.scores is None else carry_over(self.scores)
        cues = {name: carry_over(cue) for name, cue in asdict(self.cues).items() if cue is not None}
        return replace(self, shots=tuple(shots), scores=scores, cues=Cues(**cues), scenes=())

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
