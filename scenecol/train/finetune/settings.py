"""The settings of `scenecol finetune`. configs/finetune/default.yaml gives and explains each."""

from dataclasses import dataclass
from enum import StrEnum, auto

from scenecol.support.config import require, require_ranges


class HeadChoice(StrEnum):
    start = auto()
    similarity = auto()
    mlp = auto()


@dataclass
class SimilarityShape:
    members: int
    reach: int
    links: int
    width: int
    depth: int
    refinements: int
    dropout: float


@dataclass
class MlpShape:
    context: int
    hidden: list[int]
    dropout: float


@dataclass
class Settings:
    head: HeadChoice
    similarity: SimilarityShape
    mlp: MlpShape
    modalities: list[str] | None
    label_share: float

    epochs: int
    patience: int
    batch_size: int
    learning_rate: float | None
    weight_decay: float
    balance: float
    augment: bool
    seed: int
    checkpoint_seconds: float

    def __post_init__(self) -> None:
        ranges = {
            "similarity.members": (1, 32),
            "similarity.reach": (4, 64),
            "similarity.links": (1, 128),
            "similarity.width": (1, 1024),
            "similarity.depth": (0, 16),
            "similarity.refinements": (0, 8),
            "similarity.dropout": (0, 0.9),
            "mlp.context": (1, 16),
            "mlp.dropout": (0, 0.9),
            "label_share": (0.001, 1),
            "epochs": (1, 10**4),
            "patience": (1, 10**4),
            "batch_size": (1, 2**14),
            "learning_rate": (0, 1),
            "weight_decay": (0, 1),
            "balance": (0, 1),
            "seed": (0, 2**32 - 1),
            "checkpoint_seconds": (0, 10**6),
        }
        require_ranges(self, ranges)
        hidden = self.mlp.hidden
        fits = len(hidden) <= 8 and all(1 <= width <= 8192 for width in hidden)
        require(fits, "mlp.hidden", hidden, "up to 8 widths from 1 to 8,192")
        require(self.modalities != [], "modalities", "empty", "one name or more")
