"""A linear projection over a frozen encoder: where it starts, and how it joins the encoder."""

from collections.abc import Sequence

import torch
from torch import nn

from scenecol import progress
from scenecol.library import StoredFilm
from scenecol.models.encoder import Encoder
from scenecol.train.pretrain.shots import centred_features, frozen_features
from scenecol.train.pretrain.team import Team

SAMPLE_SHOTS = 20_000
WHITENING = 0.0


def initial(encoder: Encoder, films: Sequence[StoredFilm], dim: int, team: Team) -> nn.Linear:
    """Start from the principal components, so that the first keys are as good as the features."""
    mine = films[team.rank :: team.size]
    with progress.task("Reading the films", len(mine)) as advance:
        for film in mine:
            frozen_features(film, encoder, team.device)
            advance(1)
    team.meet()
    rows = torch.cat([centred_features(film, encoder, team.device) for film in _sample(films)])
    rows = rows.double()
    variances, axes = torch.linalg.eigh(rows.T @ rows)
    scale = (variances / variances.mean().clamp(min=1e-30) + 0.1) ** -WHITENING
    layer = nn.Linear(len(axes), min(dim, len(axes)), bias=False)
    with torch.no_grad():
        layer.weight.copy_((axes * scale).T[-dim:])
    return layer


def attach(
    encoder: Encoder, layer: nn.Module, films: Sequence[StoredFilm], device: torch.device
) -> Encoder:
    """Return a copy of `encoder` that ends in `layer`, with the library's mean taken out."""
    weight = layer.get_parameter("weight").detach().cpu()
    means = [frozen_features(film, encoder, device).mean(0, "float32") for film in _sample(films)]
    bias = -weight @ torch.stack([torch.tensor(mean) for mean in means]).mean(dim=0)
    projected = encoder.without_projection().set_projection(weight.shape[::-1])
    projected.projection[0].load_state_dict({"weight": weight, "bias": bias})
    return projected


def _sample(films: Sequence[StoredFilm]) -> Sequence[StoredFilm]:
    return films[:: -(-sum(film.shot_count for film in films) // SAMPLE_SHOTS)]
