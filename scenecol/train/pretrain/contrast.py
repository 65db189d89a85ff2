"""Momentum contrast (He et al., 2020): two encoders, a queue of negatives and InfoNCE."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol.train.pretrain.settings import Negatives, Settings
from scenecol.train.pretrain.team import Team

# Batch statistics would tell a query which key came with it. So, across the team, a batch is
# normalised in at least this many groups, and keys are grouped differently from their queries.
NORM_GROUPS = 2
FILM_PLACES = 2**24
# Taken from the logits of other films' shots. They then count only where a film offers no negative.
OTHER_FILM_PENALTY = 10.0


class MomentumContrast(nn.Module):
    """Pulls each query towards its key, and away from the keys of earlier batches.

    A shot's place is its number, plus FILM_PLACES times its film's.
    """

    queue: Tensor
    queue_places: Tensor

    def __init__(
        self, encoder: nn.Module, dim: int, queue_size: int, settings: Settings, team: Team
    ) -> None:
        super().__init__()
        self.settings, self.team = settings, team
        self.query_encoder = encoder
        self.key_encoder = copy.deepcopy(encoder).requires_grad_(False)
        self.register_buffer("queue", F.normalize(torch.randn(queue_size, dim)))
        self.register_buffer("queue_places", torch.full((queue_size,), -FILM_PLACES))
        has_norm = any(isinstance(m, nn.modules.batchnorm._BatchNorm) for m in encoder.modules())
        self.norm_groups = -(-NORM_GROUPS // team.size) if has_norm else 1

    def forward(self, queries: Tensor, keys: Tensor, places: Tensor) -> Tensor:
        """Return the mean InfoNCE loss.

        Args:
            queries: (batch, ...) inputs.
            keys: (batch, dim) from `encode_keys`.
            places: (batch,) where the queries are.
        """
        vectors = self._encode(self.query_encoder, queries) / self.settings.temperature
        positive = (vectors * keys).sum(dim=1, keepdim=True)
        negatives = (vectors @ self.queue.T).float()
        if self.settings.negatives == Negatives.film:
            apart = (places[:, None] - self.queue_places).abs()
            negatives = negatives.masked_fill(apart <= self.settings.window, -torch.inf)
            negatives = negatives - OTHER_FILM_PENALTY * (apart > FILM_PLACES // 2)
        return -torch.cat([positive, negatives], dim=1).log_softmax(dim=1)[:, 0].mean()

    @torch.no_grad()
    def encode_keys(self, shuffled_share: Tensor, shuffle: Tensor) -> Tensor:
        """Move the key encoder on, and return the whole team's keys in the order of the queries.

        Each process loads its share of the keys already shuffled, so that only vectors, never
        pictures, travel between processes.
        """
        slow, fast = list(self.key_encoder.parameters()), list(self.query_encoder.parameters())
        torch._foreach_lerp_(slow, fast, 1 - self.settings.momentum)  # type: ignore[arg-type]
        return self.team.gather(self._encode(self.key_encoder, shuffled_share))[shuffle.argsort()]

    def enqueue(self, keys: Tensor, places: Tensor) -> None:
        """Drop the oldest keys. The queue need not be a multiple of the batch."""
        self.queue = torch.cat([keys, self.queue])[: len(self.queue)]
        self.queue_places = torch.cat([places, self.queue_places])[: len(self.queue)]

    def spread(self) -> float:
        """How far the newest keys lie from their mean: near 1 when healthy, 0 when collapsed."""
        newest = self.queue[: self.settings.batch_size]
        return float((newest - newest.mean(dim=0)).square().sum(dim=1).mean().sqrt())

    def _encode(self, encoder: nn.Module, inputs: Tensor) -> Tensor:
        groups = inputs.tensor_split(max(1, min(self.norm_groups, len(inputs) // 2)))
        return F.normalize(torch.cat([encoder(group) for group in groups]).float())
