"""What every format is written from: a result, with its scenes and chapters ready to list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from scenecol.support.text import plain
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Chapter, Scene

Thumbnails = Callable[[], Sequence[bytes]]


@dataclass(frozen=True)
class Export:
    """A Segmentation on its way to one output.

    The table and the chapter formats list `chapters`. CSV, the editors' formats, the qpfile and ad
    breaks keep to `scenes`.

    Attributes:
        breaks: the cuts chosen as ad breaks, when any were asked for. Cut i follows shot i.
        destination: None for standard output.
        thumbnails: makes one JPEG for each shot.
    """

    segmentation: Segmentation
    breaks: Sequence[int] | None = None
    destination: Path | None = None
    thumbnails: Thumbnails | None = None

    @property
    def noun(self) -> str:
        """What the outputs call the parts that they list."""
        return "scene" if self.segmentation.scenes else "shot"

    @cached_property
    def scenes(self) -> list[Scene]:
        """The scenes, each with a title that is safe to write. With no scenes, each shot is one."""
        shots = self.segmentation.shots
        stated = self.segmentation.scenes or [
            Scene(shot.start, shot.end, index, index, title="") for index, shot in enumerate(shots)
        ]
        scenes = []
        for number, scene in enumerate(stated, 1):
            # A caller may have moved a scene's ends. Its shots decide where they are.
            start, end = shots[scene.first_shot].start, shots[scene.last_shot].end
            title = plain(scene.title) or f"{self.noun.title()} {number}"
            scenes.append(replace(scene, start=start, end=end, title=title))
        return scenes

    @cached_property
    def chapters(self) -> list[Chapter]:
        return [Chapter(scene.start, scene.end, scene.title) for scene in self.scenes]

    def frames_of(self, scene: Scene) -> range:
        shots = self.segmentation.shots
        return range(shots[scene.first_shot].start_frame, shots[scene.last_shot].end_frame)

    def score_before(self, shot_index: int) -> float | None:
        """The score of the cut at which a shot starts, if there is one."""
        scores = self.segmentation.scores
        return scores[shot_index - 1] if scores and shot_index > 0 else None
