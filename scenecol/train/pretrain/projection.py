"""A linear projection over a frozen encoder: where it starts, and how it joins the encoder."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from scenecol import progress
from scenecol.library.film import StoredFilm
from scenecol.models.encoder import Encoder
from scenecol.train.pretrain.loaders import centred_features, frozen_features
from scenecol.train.pretrain.process_group import ProcessGroup

SAMPLE_SHOTS = 20_000
SUBSPACE_ITERATIONS = 5
WHITENING = 0.25  # Half of full whitening, which would raise noise to the level of the rest.
VARIANCE_FLOOR = 0.1  # A library of few shots then keeps directions that it has not seen.
SMALLEST_DIVISOR = 1e-30


def initial_projection(
    encoder: Encoder, films: Sequence[StoredFilm], dim: int, group: ProcessGroup
) -> nn.Linear:
    """Start from the principal components, so that the first keys are as good as the features."""
    own_films = films[group.rank :: group.size]
    with progress.task("Reading the films", len(own_films)) as advance:
        for film in own_films:
            frozen_features(film, encoder, group.device)  # The library keeps them for all.
            advance(1)
    group.barrier()

    features = torch.cat([centred_features(film, encoder, group.device) for film in _sample(films)])
    width = features.shape[1]
    dim = min(dim, width)
    axes = _principal_axes(features, dim)
    layer = nn.Linear(width, dim, bias=False)
    layer.load_state_dict({"weight": axes.T})
    return layer


def attach_projection(
    encoder: Encoder, layer: nn.Module, films: Sequence[StoredFilm], device: torch.device
) -> Encoder:
    """Return a copy of `encoder` that ends in `layer`, with the library's mean taken out."""
    film_means = []
    for film in _sample(films):
        features = frozen_features(film, encoder, device)
        film_means.append(torch.tensor(features.mean(axis=0, dtype="float32")))
    library_mean = torch.stack(film_means).mean(dim=0)

    weight = layer.get_parameter("weight").detach().cpu()
    dim, width = weight.shape
    projected = encoder.without_projection().set_projection([width, dim])
    projected.projection[0].load_state_dict({"weight": weight, "bias": -weight @ library_mean})
    return projected


def _principal_axes(features: Tensor, count: int) -> Tensor:
    """Return (width, count), partly whitened. Subspace iteration has a cost linear in the width."""
    width = features.shape[1]
    features = features / features.abs().max().clamp(min=SMALLEST_DIVISOR)
    mean_variance = (features.square().sum() / width).clamp(min=SMALLEST_DIVISOR)

    def times_covariance(axes: Tensor) -> Tensor:
        return features.T @ (features @ axes) / mean_variance + VARIANCE_FLOOR * axes

    axes = torch.randn(width, count)
    for _ in range(SUBSPACE_ITERATIONS):
        axes = torch.linalg.qr(times_covariance(axes)).Q
    variances, rotation = torch.linalg.eigh(axes.T @ times_covariance(axes))
    return axes @ rotation * variances**-WHITENING


def _sample(films: Sequence[StoredFilm]) -> Sequence[StoredFilm]:
    """Return evenly spaced films that have about SAMPLE_SHOTS between them, or all films."""
    shot_count = sum(film.shot_count for film in films)
    return films[:: math.ceil(shot_count / SAMPLE_SHOTS)]
