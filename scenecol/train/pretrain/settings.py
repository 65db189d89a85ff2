"""The settings of `scenecol pretrain`. configs/pretrain/default.yaml gives and explains each."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from scenecol.support import config
from scenecol.support.neighbours import MAX_WINDOW_SHOTS

RANGES = {
    "dim": (2, 8192),
    "size": (32, 1024),
    "window": (1, MAX_WINDOW_SHOTS),
    "top_k": (1, 2 * MAX_WINDOW_SHOTS),
    "refresh_epochs": (1, 10**6),
    "queue_size": (1, 2**22),
    "momentum": (0, 1),
    "temperature": (0.001, 100),
    "dropout": (0, 0.99),
    "epochs": (1, 10**6),
    "batch_size": (2, 2**16),
    "learning_rate": (0, 100),
    "weight_decay": (0, 100),
    "seed": (0, 2**32 - 1),
    "workers": (0, 256),
    "checkpoint_seconds": (0, 10**6),
}


class Trained(StrEnum):
    projection = auto()
    networks = auto()


class KeyChoice(StrEnum):
    nearest = auto()
    random = auto()
    adjacent = auto()
    self = auto()


class Negatives(StrEnum):
    film = auto()
    library = auto()


class Optimizer(StrEnum):
    adamw = auto()
    sgd = auto()


@dataclass(frozen=True)
class Settings:
    train: Trained
    modalities: list[str] | None
    dim: int
    backbone: str
    pretrained: bool
    size: int

    keys: KeyChoice
    window: int
    top_k: int
    refresh_epochs: int

    queue_size: int
    momentum: float
    temperature: float
    negatives: Negatives
    dropout: float

    epochs: int | None
    batch_size: int
    optimizer: Optimizer
    learning_rate: float
    weight_decay: float
    seed: int

    mixed_precision: bool
    workers: int | None
    checkpoint_seconds: float

    @property
    def key_choices(self) -> int:
        """How many of a query's nearest shots its key is drawn from."""
        return min(self.top_k, 2 * self.window)

    def __post_init__(self) -> None:
        config.require_ranges(self, RANGES)
        config.require(self.modalities != [], "modalities", "empty", "one name or more")


def load_settings(preset: str | Path | None = None, overrides: Iterable[str] = ()) -> Settings:
    return config.load(Settings, preset, overrides, command="pretrain")
