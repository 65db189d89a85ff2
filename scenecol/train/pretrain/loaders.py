"""Load batches of shots from a few films."""

import copy
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from scenecol.errors import ScenecolError
from scenecol.library.film import StoredFilm
from scenecol.library.shot_rows import Rows, ShotRows
from scenecol.models.code_digest import is_built_in
from scenecol.models.encoder import Encoder
from scenecol.pipeline.stored import embed_stored
from scenecol.support.batch import core_count
from scenecol.timeline.material import Material, SourceKind

MAX_DEFAULT_WORKERS = 16


class ShotLoader:
    """What every source of batches has in common. `input_kind` says how to augment a batch."""

    input_kind: SourceKind

    def __init__(self, films: Sequence[StoredFilm], device: torch.device) -> None:
        self.device = device
        self.rows = ShotRows(films)

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        """Yield the inputs for each array of rows, on the device."""
        raise NotImplementedError

    def embed(self, network: nn.Module, films: Iterable[int], batch_size: int) -> Iterator[Tensor]:
        """Yield (shots, dim) for each of `films`, from even batches of at most `batch_size`."""
        wanted, batch_counts = [], []
        for film in films:
            rows = self.rows.of_film(film)
            batch_count = math.ceil(len(rows) / batch_size)
            wanted += np.array_split(rows, batch_count)
            batch_counts.append(batch_count)
        batches = self.batches(wanted)  # One pass, so that the workers start only once.
        for batch_count in batch_counts:
            embedded = [network(next(batches)).float() for _ in range(batch_count)]
            yield torch.cat(embedded).cpu()


class FeatureLoader(ShotLoader):
    """Features from a frozen encoder, all held on the device."""

    input_kind = "features"

    def __init__(self, films: Sequence[StoredFilm], encoder: Encoder, device: torch.device) -> None:
        super().__init__(films, device)
        features = [centred_features(film, encoder, device) for film in films]
        self._features = torch.cat(features).to(device)

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        return (self._features[torch.from_numpy(rows)] for rows in wanted)


class InputLoader(ShotLoader):
    """An encoder's inputs, such as keyframes, which workers read while the device trains."""

    def __init__(
        self,
        films: Sequence[StoredFilm],
        encoder: Encoder,
        device: torch.device,
        workers: int | None,
    ) -> None:
        super().__init__(films, device)
        self.input_kind = encoder.source.kind
        self.workers = _default_workers(device) if workers is None else workers
        self._dataset = _InputDataset(films, encoder)

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        loader = DataLoader(
            self._dataset,
            batch_size=None,
            sampler=wanted,
            num_workers=self.workers,
            prefetch_factor=1 if self.workers else None,
            pin_memory=self.device.type == "cuda",
        )
        for batch in loader:
            if isinstance(batch, ScenecolError):
                raise batch
            yield batch.to(self.device, non_blocking=True)


class _InputDataset(Dataset[Tensor | ScenecolError]):
    """Gathers the inputs of some rows.

    Where workers are not forked, each is sent this. So it holds no weights, which may be on a GPU,
    and it opens each film only in the process that reads it.
    """

    def __init__(self, films: Sequence[StoredFilm], encoder: Encoder) -> None:
        self._rows = ShotRows(films)
        self._encoder = _copy_without_weights(encoder)
        self._materials: dict[int, Material] = {}

    def __getitem__(self, rows: Rows) -> Tensor | ScenecolError:
        films, shots = self._rows.locate(rows)
        try:
            return torch.cat(list(map(self._read, films.tolist(), shots.tolist())))
        except ScenecolError as error:
            return error  # Raised in a worker, it would reach the user wrapped in a traceback.

    def _read(self, film: int, shot: int) -> Tensor:
        if film not in self._materials:
            self._materials[film] = self._rows.films[film].material
        return self._encoder.inputs(self._materials[film], [shot])


def frozen_features(film: StoredFilm, encoder: Encoder, device: torch.device) -> NDArray[Any]:
    """Return (shots, dim) from an encoder without a projection, computed once for each film."""
    if encoder.source.is_imported and is_built_in(encoder):  # It would only copy them.
        return film.features[encoder.source.name]
    return embed_stored(film, encoder, device)


def centred_features(film: StoredFilm, encoder: Encoder, device: torch.device) -> Tensor:
    """Take out the film's mean, by which alone a shot could be told from other films' shots."""
    features = torch.from_numpy(np.array(frozen_features(film, encoder, device), np.float32))
    return features.sub_(features.mean(dim=0))


def _default_workers(device: torch.device) -> int:
    """With CUDA, this process's share of the cores, less the one that drives the GPU."""
    if device.type != "cuda":
        return 0
    own_cores = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    spare_cores = max(own_cores - 1, 0)
    return min(spare_cores, MAX_DEFAULT_WORKERS)


def _copy_without_weights(encoder: Encoder) -> Encoder:
    """Copy an encoder, with empty stand-ins for its weights and with its buffers on the CPU."""
    replacements: dict[int, Tensor] = {}
    for weight in encoder.parameters():
        replacements[id(weight)] = nn.Parameter(weight.to("meta"))
    for buffer in encoder.buffers():
        replacements[id(buffer)] = buffer.to("cpu", copy=True)
    return copy.deepcopy(encoder, memo=replacements)
