"""Momentum contrast (He et al., 2020): two encoders, a queue of negatives and InfoNCE."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm

from scenecol.train.pretrain.process_group import ProcessGroup
from scenecol.train.pretrain.settings import Negatives, Settings

# A shot's place in the library is its number, plus PLACES_PER_FILM times its film's number.
PLACES_PER_FILM = 2**24
# Batch statistics would tell a query which key came with it. So, across the processes, a batch is
# normalised in at least this many chunks, and keys are chunked differently from their queries.
NORM_CHUNKS = 2
MIN_CHUNK_ROWS = 2
# Taken from the logits of other films' shots. They then count only where a film offers no negative.
OTHER_FILM_PENALTY = 10.0


class MomentumContrast(nn.Module):
    """Pulls each query towards its key, and away from the keys of earlier batches.

    Attributes:
        queue: (queue_size, dim) keys, the newest first.
        queue_places: (queue_size,), the place of each one's shot.
    """

    queue: Tensor
    queue_places: Tensor

    def __init__(
        self, encoder: nn.Module, dim: int, queue_size: int, settings: Settings, group: ProcessGroup
    ) -> None:
        super().__init__()
        self.settings = settings
        self.group = group
        self.query_encoder = encoder
        self.key_encoder = copy.deepcopy(encoder).requires_grad_(False)
        self.register_buffer("queue", F.normalize(torch.randn(queue_size, dim)))
        self.register_buffer("queue_places", torch.full((queue_size,), -PLACES_PER_FILM))
        has_batch_norm = any(isinstance(layer, _BatchNorm) for layer in encoder.modules())
        self.norm_chunks = math.ceil(NORM_CHUNKS / group.size) if has_batch_norm else 1

    def forward(self, queries: Tensor, keys: Tensor, places: Tensor) -> Tensor:
        """Return the mean InfoNCE loss.

        Args:
            queries: (batch, ...) inputs.
            keys: (batch, dim) from `encode_keys`.
            places: (batch,), those of the queries.
        """
        vectors = self._encode(self.query_encoder, queries) / self.settings.temperature
        positive = (vectors * keys).sum(dim=1, keepdim=True)
        negatives = (vectors @ self.queue.T).float()
        if self.settings.negatives == Negatives.film:
            shots_apart = (places[:, None] - self.queue_places).abs()
            in_window = shots_apart <= self.settings.window
            in_other_film = shots_apart > PLACES_PER_FILM // 2
            negatives = negatives.masked_fill(in_window, -torch.inf)
            negatives = negatives - OTHER_FILM_PENALTY * in_other_film
        logits = torch.cat([positive, negatives], dim=1)
        return -logits.log_softmax(dim=1)[:, 0].mean()

    @torch.no_grad()
    def encode_keys(self, shuffled_share: Tensor, shuffle: Tensor) -> Tensor:
        """Move the key encoder on, and return all processes' keys in the order of the queries.

        Each process loads its share of the keys already shuffled, so that only vectors, never
        pictures, travel between processes.
        """
        key_weights: list[Tensor] = list(self.key_encoder.parameters())
        query_weights: list[Tensor] = list(self.query_encoder.parameters())
        torch._foreach_lerp_(key_weights, query_weights, 1 - self.settings.momentum)
        own_keys = self._encode(self.key_encoder, shuffled_share)
        shuffled_keys = self.group.all_gather(own_keys)
        return shuffled_keys[shuffle.argsort()]

    def enqueue(self, keys: Tensor, places: Tensor) -> None:
        """Add keys and drop the oldest. The queue need not be a multiple of the batch."""
        queue_size = len(self.queue)
        self.queue = torch.cat([keys, self.queue])[:queue_size]
        self.queue_places = torch.cat([places, self.queue_places])[:queue_size]

    def spread(self) -> float:
        """How far the newest keys lie from their mean: near 1 when healthy, 0 when collapsed."""
        newest = self.queue[: self.settings.batch_size]
        squared_distances = (newest - newest.mean(dim=0)).square().sum(dim=1)
        return float(squared_distances.mean().sqrt())

    def _encode(self, encoder: nn.Module, inputs: Tensor) -> Tensor:
        chunk_count = min(self.norm_chunks, len(inputs) // MIN_CHUNK_ROWS)
        chunks = inputs.tensor_split(max(chunk_count, 1))
        vectors = torch.cat([encoder(chunk) for chunk in chunks])
        return F.normalize(vectors.float())
