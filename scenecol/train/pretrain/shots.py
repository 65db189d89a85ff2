"""The shots of a few films, ready to be read in batches. Rows count on from film to film."""

import copy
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
from scenecol.models.encoder import Encoder, ImportedFeatures
from scenecol.pipeline import embed_stored
from scenecol.support.batch import core_count
from scenecol.timeline.material import Material

Rows = NDArray[np.int64]
MAX_DEFAULT_WORKERS = 16


def frozen_features(film: StoredFilm, encoder: Encoder, device: torch.device) -> NDArray[Any]:
    """Return (shots, dim) from an encoder without a projection, computed once for each film."""
    if isinstance(encoder, ImportedFeatures):
        return film.features[encoder.name]
    return embed_stored(film, encoder, device)


def centred_features(film: StoredFilm, encoder: Encoder, device: torch.device) -> Tensor:
    """Without its film's mean, a shot cannot be told from the negatives by its film alone."""
    rows = torch.from_numpy(np.array(frozen_features(film, encoder, device), np.float32))
    return rows.sub_(rows.mean(dim=0))


class Shots:
    """What every source of batches has in common."""

    reads: str

    def __init__(self, films: Sequence[StoredFilm], device: torch.device) -> None:
        self.device = device
        self.starts = np.cumsum([0, *(film.shot_count for film in films)])

    def rows_of(self, film: int) -> Rows:
        return np.arange(self.starts[film], self.starts[film + 1])

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        """Yield the inputs for each array of rows, on the device."""
        raise NotImplementedError

    def embed(self, network: nn.Module, films: Iterable[int], size: int) -> Iterator[Tensor]:
        """Yield (shots, dim) for each of `films`, in batches of about `size`."""
        parts = [np.array_split(r, -(-len(r) // size)) for r in map(self.rows_of, films)]
        batches = self.batches([rows for film in parts for rows in film])
        for film in parts:
            yield torch.cat([network(next(batches)).float() for _ in film]).cpu()


class FrozenShots(Shots):
    """Features from a frozen encoder, all held on the device."""

    reads = "features"

    def __init__(self, films: Sequence[StoredFilm], encoder: Encoder, device: torch.device) -> None:
        super().__init__(films, device)
        rows = [centred_features(film, encoder, device) for film in films]
        self.rows = torch.cat(rows).to(device)

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        return (self.rows[torch.from_numpy(rows)] for rows in wanted)


class _Reader(Dataset[Tensor | ScenecolError]):
    """Gathers the inputs of some rows.

    Where workers are not forked, each is sent this. So it holds no weights, which may be on a GPU,
    and it opens each film only in the process that reads it.
    """

    def __init__(self, films: Sequence[StoredFilm], starts: Rows, encoder: Encoder) -> None:
        self.films, self.starts = films, starts
        stand_ins = {id(weight): nn.Parameter(weight.to("meta")) for weight in encoder.parameters()}
        buffers = {id(buffer): buffer.to("cpu", copy=True) for buffer in encoder.buffers()}
        self.encoder = copy.deepcopy(encoder, {**stand_ins, **buffers})
        self._materials: dict[int, Material] = {}

    def __getitem__(self, rows: Rows) -> Tensor | ScenecolError:
        films = np.searchsorted(self.starts, rows, "right") - 1
        shots = rows - self.starts[films]
        try:
            return torch.cat(list(map(self._read, films.tolist(), shots.tolist())))
        except ScenecolError as error:
            return error  # Raised in a worker, it would reach the user wrapped in a traceback.

    def _read(self, film: int, shot: int) -> Tensor:
        if film not in self._materials:
            self._materials[film] = self.films[film].material
        return self.encoder.inputs(self._materials[film], [shot])


class RawShots(Shots):
    """Keyframes or sound, which worker processes read while the device trains."""

    def __init__(
        self,
        films: Sequence[StoredFilm],
        encoder: Encoder,
        device: torch.device,
        workers: int | None,
    ) -> None:
        super().__init__(films, device)
        self.reads, self.reader = encoder.source.kind, _Reader(films, self.starts, encoder)
        cores = core_count() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        spare_cores = min(cores - 1, MAX_DEFAULT_WORKERS) if device.type == "cuda" else 0
        self.workers = max(spare_cores, 0) if workers is None else workers

    def batches(self, wanted: Sequence[Rows]) -> Iterator[Tensor]:
        loader = DataLoader(
            self.reader,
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
