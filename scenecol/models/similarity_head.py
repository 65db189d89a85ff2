"""The default head. It reads how alike nearby shots are, and how long, never their embeddings.

So it is tied to no encoder, and takes any number of modalities. Each pair of nearby shots gets a
few learned link strengths. These are summed across each cut and on either side of it, and a small
network judges the cut by those sums and by its neighbours'.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol.models.encoder import Embeddings
from scenecol.models.heads import OUTSIDE, Floats, Head, Stretch
from scenecol.support.arrays import unit_length
from scenecol.timeline.values import Shot

LEVELS = np.linspace(0, 1, 67)[1:-1]
# Differences this small, between shots or between similarities, are a codec's noise.
NOISE = 0.01
SHOTS_AT_ONCE = 128
NEAREST_SHOTS = 3
PRIOR_LOGIT = -2.3
# A short fine-tuning must be able to halve a modality's weight.
TRUST_SPEED = 16


@dataclass(frozen=True)
class Prepared:
    """A film as this head reads it.

    Attributes:
        vectors: for each modality, (shots, dim), centred on the film's mean and of unit length.
        quantiles: for each modality, those of the similarities of the film's nearby shots.
        seconds: each shot's length. `blends` is the length of the transition after it.
    """

    vectors: dict[str, Floats]
    quantiles: dict[str, np.ndarray]
    seconds: np.ndarray
    blends: np.ndarray
    usual_seconds: float


def nearby_similarities(vectors: Floats, reach: int) -> Floats:
    """Return (shots, reach): each shot's product with the next, the one after... and then 0."""
    bands = []
    for start in range(0, len(vectors), SHOTS_AT_ONCE):
        rows, others = (vectors[start : start + SHOTS_AT_ONCE + more] for more in (0, reach))
        products = np.zeros((len(rows), len(rows) + reach), np.float32)
        products[:, : len(others)] = rows @ others.T
        bands.append(np.take_along_axis(products, _later(len(rows), reach), axis=1))
    return np.concatenate(bands)


def _later(shots: int, reach: int) -> np.ndarray:
    return np.arange(shots)[:, None] + np.arange(1, reach + 1)


class SimilarityHead(Head):
    """An ensemble of `members` networks that link each shot to the next `reach`.

    `modalities` get a learned weight each; any other has the weight that they started with.
    """

    kind = "similarity"
    cuts_per_stretch = 64
    learning_rate = 0.01
    reads_backwards = True

    def __init__(
        self,
        members: int = 1,
        reach: int = 14,
        links: int = 12,
        width: int = 48,
        depth: int = 1,
        refinements: int = 0,
        dropout: float = 0.3,
        modalities: Sequence[str] = (),
    ) -> None:
        shape = {"reach": reach, "links": links, "width": width, "depth": depth}
        shape |= {"refinements": refinements}
        super().__init__(members=members, **shape, dropout=dropout, modalities=list(modalities))
        self.reach, self.context = reach, reach + 2 * depth
        self.members = nn.ModuleList(Member(**shape, dropout=dropout) for _ in range(members))
        self.trust = nn.Parameter(torch.zeros(len(modalities)))

    def naming(self, modalities: Iterable[str]) -> "SimilarityHead":
        """Return a copy that scores the same, but can learn a weight for each of `modalities`."""
        names = list(dict.fromkeys([*self.settings["modalities"], *modalities]))
        settings: dict[str, Any] = self.settings | {"modalities": names}
        head = SimilarityHead(**settings)
        trust = F.pad(self.trust.detach(), (0, len(names) - len(self.trust)))
        head.load_state_dict(self.state_dict() | {"trust": trust})
        return head

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> Prepared:
        vectors, quantiles = {}, {}
        in_film = _later(len(shots), self.reach) < len(shots)
        for name, rows in embeddings.items():
            rows = unit_length(rows)
            vectors[name] = unit_length(rows - rows.mean(axis=0), floor=2 * NOISE)
            similarities = nearby_similarities(vectors[name], self.reach)[in_film]
            quantiles[name] = np.quantile(similarities, LEVELS) + NOISE * (2 * LEVELS - 1)
        seconds = np.array([shot.duration for shot in shots])
        blended = [t.end_frame - t.start_frame if (t := s.transition) else 0 for s in shots]
        blends = np.roll(blended, -1) * shots[-1].end / shots[-1].end_frame
        return Prepared(vectors, quantiles, seconds, blends, float(np.median(seconds)))

    def inputs(self, film: Prepared, stretch: Stretch) -> Sequence[Floats]:
        """Return these arrays, in which a pair is a shot and one of the next `reach`.

        likeness (modalities, shots, reach, 2): a pair's similarity as a rank and a z-score.
        identity (modalities, 1 + named modalities): 1, then which of the named ones it is.
        spacing (shots, reach, 4): whether the pair exists, how far apart and how long they are.
        timing (shots, 5): a shot's length, the transition after it, and the direction of play.
        """
        shots, likeness = stretch.shots, []
        for name in stretch.modalities:
            similarity = nearby_similarities(film.vectors[name][shots], self.reach)
            quantiles = film.quantiles[name]
            rank = np.interp(similarity, quantiles, 3.4 * (LEVELS - 0.5))
            z_score = (similarity - quantiles.mean()) / (1.5 * quantiles.std())
            likeness.append(np.stack([rank, z_score.clip(-4, 4)], axis=-1))
        named = self.settings["modalities"]
        identity = [[1, *(name == other for other in named)] for name in stretch.modalities]

        inside, seconds = shots != OUTSIDE, film.seconds[shots]
        length = np.log(seconds + 0.2).clip(max=5)
        relative = (length - np.log(film.usual_seconds + 0.2)).clip(-4, 4)
        blend = film.blends[np.roll(shots, -1) if stretch.backwards else shots].clip(max=5)
        direction = np.full(len(shots), stretch.backwards)
        timing = np.stack([length - 1.5, relative, blend > 0, np.log1p(4 * blend), direction], -1)

        later = _later(len(shots), self.reach)
        other, ends = later.clip(max=len(shots) - 1), np.cumsum(seconds)[:, None]
        spacing = np.broadcast_arrays(
            (later == other) & inside[:, None] & inside[other],
            np.log1p((ends[other - 1, 0] - ends).clip(0, 1000) / 5) - 1.5,
            np.log(later[0]) - 1.5,
            (relative[:, None] + relative[other]) / 2,
        )
        arrays = likeness, identity, np.stack(spacing, axis=-1), timing * inside[:, None]
        return [np.asarray(array, np.float32) for array in arrays]

    def forward(self, *inputs: Tensor) -> Tensor:
        likeness, identity, spacing, timing = inputs
        weights = identity[..., 0] * (TRUST_SPEED * identity[..., 1:] @ self.trust).exp()
        weights = weights / weights.sum(dim=1, keepdim=True)
        return torch.stack([member(likeness, weights, spacing, timing) for member in self.members])


def pools(reach: int) -> Tensor:
    """Which pairs go into each sum: (sums, reach, 2 * reach) by distance and first shot.

    Shots are numbered from the cut, which lies between -1 and 0.
    """
    first = torch.arange(-reach, reach).expand(reach, -1)
    second = first + torch.arange(1, reach + 1)[:, None]
    across = (first < 0) & (second >= 0)
    masks = [across & (first >= -near) & (second < near) for near in (1, NEAREST_SHOTS, reach)]
    for shot in range(-NEAREST_SHOTS, NEAREST_SHOTS):
        own = ((first == shot) | (second == shot)) & (second < reach)
        masks += [own & across, own & ~across]
    return torch.stack(masks).float()


class Member(nn.Module):
    pools: Tensor

    def __init__(
        self, reach: int, links: int, width: int, depth: int, refinements: int, dropout: float
    ) -> None:
        super().__init__()
        self.register_buffer("pools", pools(reach), persistent=False)
        self.likeness, self.spacing = nn.Linear(2, links), nn.Linear(4, links)
        self.link = nn.Linear(links, links)
        self.refinements = nn.ModuleList(
            nn.Conv2d(links, links, 3, padding=1) for _ in range(refinements)
        )
        self.sums = nn.Conv1d(links * len(self.pools), width, 1)
        self.timing = nn.Conv1d(5, width, 2 * NEAREST_SHOTS)
        self.neighbours = nn.ModuleList(nn.Conv1d(width, width, 5) for _ in range(depth))
        self.verdict = nn.Sequential(nn.Dropout(dropout), nn.Conv1d(width, 1, 1))

    def forward(self, likeness: Tensor, weights: Tensor, spacing: Tensor, timing: Tensor) -> Tensor:
        pairs = (self.likeness(likeness).relu() * weights[..., None, None, None]).sum(dim=1)
        pairs = (self.link(pairs) + self.spacing(spacing)).permute(0, 3, 2, 1)
        exists = spacing[..., :1].permute(0, 3, 2, 1)
        for refine in self.refinements:
            pairs = pairs + refine(pairs.relu() * exists)
        # The logarithm of a sum of exponentials is anything from a mean to a maximum.
        links = pairs.clamp(max=12).exp() * exists
        rows = links.flatten(0, 1)[:, :, None].contiguous(memory_format=torch.channels_last)
        sums = F.conv2d(rows, self.pools[:, :, None])  # Twice as fast as conv1d.
        sums = sums.reshape(len(links), -1, sums.shape[-1])
        margin = links.shape[2] - NEAREST_SHOTS
        timing = self.timing(timing[:, margin:-margin].mT)
        cuts = F.gelu(self.sums((sums + 0.05).log() - 1.5) + timing)
        for neighbours in self.neighbours:
            cuts = cuts[..., 2:-2] + F.gelu(neighbours(cuts))
        return self.verdict(cuts)[:, 0] + PRIOR_LOGIT
