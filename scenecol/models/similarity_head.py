"""The default head. It reads how alike nearby shots are, and how long, never their embeddings.

So it is tied to no encoder, and takes any number of modalities. Each pair of nearby shots gets a
few learned link strengths. These are summed across each cut and on either side of it, and a small
network judges the cut by those sums and by its neighbours'.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scenecol.models.encoder import Embeddings
from scenecol.models.heads import Floats, Head, ShotWindow
from scenecol.models.similarity_inputs import (
    LIKENESS_VALUES,
    SPACING_VALUES,
    TIMING_VALUES,
    FilmStatistics,
)
from scenecol.timeline.values import Shot

# This many shots on each side of a cut are looked at one by one, and the others only together.
NEAREST_SHOTS = 3
# With each layer of depth, a cut sees this many more cuts on each side.
CUTS_PER_LAYER = 2
# Keeps the exponential of a link from overflowing.
MAX_LOG_LINK = 12
# A sum of links is floored so that an empty one has a logarithm, which is then centred.
SUM_FLOOR = 0.05
LOG_SUM_CENTRE = 1.5
# An untrained head gives each cut a chance of about one in eleven.
PRIOR_LOGIT = -2.3
# A modality weighs exp(TRUST_SPEED * trust). A short fine-tuning must be able to halve that.
TRUST_SPEED = 16


class SimilarityHead(Head):
    """An ensemble of `members` networks that link each shot to the next `reach`.

    `modalities` get a learned weight each; any other has the weight that they started with.
    configs/finetune/default.yaml explains the other arguments.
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
        super().__init__(
            members=members,
            reach=reach,
            links=links,
            width=width,
            depth=depth,
            refinements=refinements,
            dropout=dropout,
            modalities=list(modalities),
        )
        self.reach = reach
        self.context = reach + CUTS_PER_LAYER * depth
        self.members = nn.ModuleList(
            LinkNetwork(reach, links, width, depth, refinements, dropout) for _ in range(members)
        )
        self.trust = nn.Parameter(torch.zeros(len(modalities)))

    def with_modalities(self, modalities: Iterable[str]) -> Self:
        """Return a copy that scores the same, but can learn a weight for each of `modalities`."""
        known = self.settings["modalities"]
        added = [name for name in modalities if name not in known]
        head = copy.deepcopy(self)
        head.settings["modalities"] = [*known, *added]
        head.trust = nn.Parameter(F.pad(self.trust.detach(), (0, len(added))))
        return head

    def prepare(self, embeddings: Embeddings, shots: Sequence[Shot]) -> FilmStatistics:
        return FilmStatistics.of(embeddings, shots, self.reach)

    def inputs(self, film: FilmStatistics, window: ShotWindow) -> Sequence[Floats]:
        """Return the window's likeness, spacing and timing, and two arrays about its modalities.

        `is_present` is (modalities,) ones, so that the zeros that pad a batch can be told apart.
        `identity` is (modalities, weighted modalities), with a 1 where the two are the same.
        """
        is_present = np.ones(len(window.modalities))
        weighted = np.array(self.settings["modalities"], str)
        identity = np.array(window.modalities, str)[:, None] == weighted
        arrays = [film.likeness(window), film.spacing(window), film.timing(window)]
        return [array.astype(np.float32) for array in (*arrays, is_present, identity)]

    def forward(self, *inputs: Tensor) -> Tensor:
        likeness, spacing, timing, is_present, identity = inputs
        log_weights = TRUST_SPEED * identity @ self.trust
        weights = is_present * log_weights.exp()
        weights = weights / weights.sum(dim=1, keepdim=True)
        return torch.stack([member(likeness, weights, spacing, timing) for member in self.members])


class LinkNetwork(nn.Module):
    """One member of the ensemble. The names of its layers are the keys of stored weights."""

    pair_groups: Tensor

    def __init__(
        self, reach: int, links: int, width: int, depth: int, refinements: int, dropout: float
    ) -> None:
        super().__init__()
        self.reach = reach
        self.register_buffer("pair_groups", _pair_groups(reach), persistent=False)
        self.likeness = nn.Linear(LIKENESS_VALUES, links)
        self.spacing = nn.Linear(SPACING_VALUES, links)
        self.link = nn.Linear(links, links)
        self.refinements = nn.ModuleList(
            nn.Conv2d(links, links, kernel_size=3, padding=1) for _ in range(refinements)
        )
        self.sums = nn.Conv1d(links * len(self.pair_groups), width, kernel_size=1)
        self.timing = nn.Conv1d(TIMING_VALUES, width, kernel_size=2 * NEAREST_SHOTS)
        self.neighbours = nn.ModuleList(
            nn.Conv1d(width, width, kernel_size=2 * CUTS_PER_LAYER + 1) for _ in range(depth)
        )
        self.verdict = nn.Sequential(nn.Dropout(dropout), nn.Conv1d(width, 1, kernel_size=1))

    def forward(self, likeness: Tensor, weights: Tensor, spacing: Tensor, timing: Tensor) -> Tensor:
        """Return (batch, cuts) logits.

        Args:
            likeness, spacing, timing: batches of what `FilmStatistics` gives.
            weights: (batch, modalities), where each row adds up to 1.
        """
        links = self._link_pairs(likeness, weights, spacing)
        log_sums = self._sum_around_cuts(links)

        margin = self.reach - NEAREST_SHOTS  # These shots are not among any cut's nearest.
        nearest_timing = self.timing(timing[:, margin:-margin].mT)
        cuts = F.gelu(self.sums(log_sums) + nearest_timing)  # (batch, width, cuts)
        for layer in self.neighbours:
            cuts = cuts[..., CUTS_PER_LAYER:-CUTS_PER_LAYER] + F.gelu(layer(cuts))
        return self.verdict(cuts)[:, 0] + PRIOR_LOGIT

    def _link_pairs(self, likeness: Tensor, weights: Tensor, spacing: Tensor) -> Tensor:
        """Return (batch, links, reach, shots) strengths, which are 0 where there is no pair."""
        by_modality = self.likeness(likeness).relu()  # (batch, modalities, shots, reach, links)
        mixed = (by_modality * weights[..., None, None, None]).sum(dim=1)
        log_links = (self.link(mixed) + self.spacing(spacing)).permute(0, 3, 2, 1)
        exists = spacing[..., :1].permute(0, 3, 2, 1)
        for refinement in self.refinements:
            log_links = log_links + refinement(log_links.relu() * exists)
        return log_links.clamp(max=MAX_LOG_LINK).exp() * exists

    def _sum_around_cuts(self, links: Tensor) -> Tensor:
        """Return (batch, links * groups, cuts): the logarithm of each link's sum in each group.

        Since links are exponentials, this can learn to be anything from a mean to a maximum.
        """
        # As pictures of one row with channels last, this is twice as fast as with conv1d.
        rows = links.flatten(0, 1)[:, :, None].contiguous(memory_format=torch.channels_last)
        sums = F.conv2d(rows, self.pair_groups[:, :, None])
        sums = sums.reshape(len(links), -1, sums.shape[-1])
        return (sums + SUM_FLOOR).log() - LOG_SUM_CENTRE


def _pair_groups(reach: int) -> Tensor:
    """Return (groups, reach, 2 * reach) masks of the pairs around a cut.

    A pair is indexed by the distance between its shots, and by its first shot. Shots are numbered
    from the cut, which lies between -1 and 0.
    """
    first = torch.arange(-reach, reach).expand(reach, -1)
    second = first + torch.arange(1, reach + 1)[:, None]
    crosses_cut = (first < 0) & (second >= 0)
    groups = []
    for radius in (1, NEAREST_SHOTS, reach):
        is_near = (first >= -radius) & (second < radius)
        groups.append(is_near & crosses_cut)
    for shot in range(-NEAREST_SHOTS, NEAREST_SHOTS):
        has_shot = ((first == shot) | (second == shot)) & (second < reach)
        groups.append(has_shot & crosses_cut)
        groups.append(has_shot & ~crosses_cut)
    return torch.stack(groups).float()
