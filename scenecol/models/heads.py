"""Heads: from a film's embeddings to a logit for each cut."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol.models.encoder import Embeddings
from scenecol.timeline import Shot


class Head(nn.Module):
    kind: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Tensor:
        raise NotImplementedError

    def predict(self, inputs: Tensor) -> Tensor:
        return self.eval()(inputs)


class SimilarityHead(Head):
    """A linear reading of the similarities across and beside each cut."""

    kind = "similarity"

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(15, 1)

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Tensor:
        cues = []
        for rows in embeddings.values():
            vectors = torch.tensor(rows).float()
            vectors = F.pad(F.normalize(vectors - vectors.mean(dim=0)), (0, 0, 13, 13))
            windows = vectors.unfold(0, 28, 1)
            maps = windows.mT @ windows
            for reach in (1, 2, 4, 8, 14):
                before, after = slice(14 - reach, 14), slice(14, 14 + reach)
                across = maps[:, before, after]
                within = maps[:, before, before] + maps[:, after, after]
                cues += [across.mean((1, 2)), across.amax((1, 2)), within.mean((1, 2))]
        stacked = torch.stack(cues, dim=1).unflatten(1, (-1, 15)).mean(dim=1)
        return (stacked - stacked.mean(0)) / (stacked.std(0, correction=0) + 1e-6)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs)[:, 0]


HEADS: dict[str, type[Head]] = {SimilarityHead.kind: SimilarityHead}
