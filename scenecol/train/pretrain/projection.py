"""A linear projection over a frozen encoder: where it starts, and how it joins the encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scenecol import progress
from scenecol.library.film import StoredFilm
from scenecol.models.encoder import Encoder
from scenecol.train.pretrain.shots import centred_features, frozen_features
from scenecol.train.pretrain.team import Team

SAMPLE_SHOTS = 20_000
WHITENING = 0.25  # Half of full whitening, which would raise noise to the level of the rest.
VARIANCE_FLOOR = 0.1  # A library of few shots then keeps directions that it has not seen.


def initial(encoder: Encoder, films: Sequence[StoredFilm], dim: int, team: Team) -> nn.Linear:
    """Start from the principal components, so that the first keys are as good as the features."""
    mine = films[team.rank :: team.size]
    with progress.task("Reading the films", len(mine)) as advance:
        for film in mine:
            frozen_features(film, encoder, team.device)
            advance(1)
    team.meet()
    rows = torch.cat([centred_features(film, encoder, team.device) for film in _sample(films)])
    weight = _principal_axes(rows, min(dim, rows.shape[1]))
    layer = nn.Linear(len(weight), weight.shape[1], bias=False)
    layer.load_state_dict({"weight": weight.T})
    return layer


def _principal_axes(rows: Tensor, count: int) -> Tensor:
    """Return (width, count) by subspace iteration, whose cost is linear in the width."""
    rows = rows / rows.abs().max().clamp(min=1e-30)
    mean_variance = (rows.square().sum() / rows.shape[1]).clamp(min=1e-30)

    def spread(axes: Tensor) -> Tensor:
        return rows.T @ (rows @ axes) / mean_variance + VARIANCE_FLOOR * axes

    axes = torch.randn(rows.shape[1], count)
    for _ in range(5):
        axes = torch.linalg.qr(spread(axes)).Q
    variances, turn = torch.linalg.eigh(axes.T @ spread(axes))
    return axes @ turn * variances**-WHITENING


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
