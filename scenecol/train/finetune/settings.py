"""The settings of `scenecol finetune`. configs/finetune/default.yaml gives and explains each."""

import inspect
from collections.abc import Iterable
from dataclasses import asdict, dataclass, make_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from scenecol.errors import UsageError
from scenecol.models.heads import Head, MlpHead
from scenecol.models.similarity_head import SimilarityHead
from scenecol.support import config

# The value of `head` that goes on training the starting model's. Any other is the kind of a head.
STARTING_HEAD = "start"
RANGES = {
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
MAX_MLP_LAYERS = 8
MAX_MLP_WIDTH = 8192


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
    head: str
    similarity: SimilarityShape
    mlp: MlpShape
    head_settings: dict[str, Any]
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
        config.require_ranges(self, RANGES)
        hidden = self.mlp.hidden
        widths_fit = all(1 <= width <= MAX_MLP_WIDTH for width in hidden)
        wanted = f"up to {MAX_MLP_LAYERS} widths from 1 to {MAX_MLP_WIDTH:,}"
        config.require(widths_fit and len(hidden) <= MAX_MLP_LAYERS, "mlp.hidden", hidden, wanted)
        config.require(self.modalities != [], "modalities", "empty", "one name or more")
        if self._is_users_head:
            self._check_head_settings()
        else:
            wanted = f"it only with a head of your own, not with head={self.head}"
            config.require(not self.head_settings, "head_settings", self.head_settings, wanted)

    @property
    def continues_head(self) -> bool:
        return self.head == STARTING_HEAD

    @property
    def head_arguments(self) -> dict[str, Any]:
        """The arguments of a new head's constructor, but for `dims`, which the films decide."""
        if self.head == SimilarityHead.kind:
            return asdict(self.similarity)
        if self.head == MlpHead.kind:
            return asdict(self.mlp)
        return dict(self.head_settings)

    @property
    def head_takes_dims(self) -> bool:
        return "dims" in inspect.signature(Head.kinds[self.head]).parameters

    def record(self) -> dict[str, Any]:
        """Return the settings as a run and its model record them."""
        record = asdict(self)
        if not self._is_users_head:
            del record["head_settings"]
        return record

    @property
    def _is_users_head(self) -> bool:
        return self.head not in (STARTING_HEAD, SimilarityHead.kind, MlpHead.kind)

    def _check_head_settings(self) -> None:
        signature = inspect.signature(Head.kinds[self.head])
        dims: dict[str, Any] = {"dims": {}} if self.head_takes_dims else {}
        try:
            signature.bind(**self.head_settings | dims)
        except TypeError as error:
            names = ", ".join(name for name in signature.parameters if name != "dims")
            raise UsageError(
                f"The setting head_settings does not fit the head {self.head}: {error}. "
                f"Its settings are: {names or 'none'}."
            ) from error


def load_settings(preset: str | Path | None = None, overrides: Iterable[str] = ()) -> Settings:
    """Read the settings. `head` can be the kind of any head that has been imported by now."""
    names = [STARTING_HEAD, SimilarityHead.kind, *Head.kinds]
    choices = StrEnum("HeadChoice", {name.lower(): name for name in names})  # type: ignore[misc]
    schema = make_dataclass("Settings", [("head", choices)], bases=(Settings,))
    return config.load(schema, preset, overrides, command="finetune")
