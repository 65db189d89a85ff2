"""What every format is written from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from scenecol.support.text import plain
from scenecol.timeline.segmentation import Segmentation

Thumbnails = Callable[[], Sequence[bytes]]


class Row(NamedTuple):
    """A scene, or a shot of a film that has no scenes. `score` is that of the cut before it."""

    number: int
    title: str
    start: float
    end: float
    start_frame: int
    end_frame: int
    first_shot: int
    last_shot: int
    score: float | None


@dataclass(frozen=True)
class Export:
    """A Segmentation on its way to one output.

    Attributes:
        breaks: the cuts chosen as ad breaks, when any were asked for.
        destination: None for standard output.
        thumbnails: makes one JPEG for each shot.
    """

    segmentation: Segmentation
    breaks: Sequence[int] | None = None
    destination: Path | None = None
    thumbnails: Thumbnails | None = None

    @property
    def noun(self) -> str:
        return "scene" if self.segmentation.scenes else "shot"

    @cached_property
    def chapters(self) -> list[Row]:
        shots, scores = self.segmentation.shots, self.segmentation.scores
        runs = [(s.first_shot, s.last_shot, s.title) for s in self.segmentation.scenes]
        return [
            Row(
                number,
                plain(title) or f"{self.noun.title()} {number}",
                shots[first].start,
                shots[last].end,
                shots[first].start_frame,
                shots[last].end_frame,
                first,
                last,
                scores[first - 1] if scores and first else None,
            )
            for number, (first, last, title) in enumerate(
                runs or [(shot, shot, "") for shot in range(len(shots))], 1
            )
        ]
