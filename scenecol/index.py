"""A FAISS index of unit vectors that lives in one file: exact while small, then approximate."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from scenecol import files

FORMAT, VERSION = "scenecol.index", 1
# A query's time follows the values that it reads: four bytes each if exact, and one if not.
MAX_EXACT_VALUES = 50_000_000
SCANNED_VALUES = 250_000_000
MIN_SCANNED_LISTS = 16
TRAINING_ROWS_PER_LIST = 64
# FAISS reads bytes seven times as fast when a vector fills whole SIMD registers.
LANES = 16

Rows = NDArray[np.float32]


def list_count(rows: int, dim: int) -> int:
    """How many lists an index of this size is split into; 0 if exact. It doubles as rows go 4x."""
    return 0 if rows * dim <= MAX_EXACT_VALUES else 2 ** (rows.bit_length() // 2 - 1)


@dataclass(frozen=True)
class Index:
    """Rows are numbered in the order of adding."""

    _faiss: Any

    @classmethod
    def empty(cls, rows: int, dim: int, blocks: Callable[[], Iterable[Rows]]) -> Self:
        """Make room for `rows` vectors. A large index learns its lists from a sample of them."""
        lists, dim = list_count(rows, dim), dim + -dim % LANES
        if not lists:
            return cls(faiss.IndexFlatIP(dim))
        index = faiss.index_factory(dim, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
        random, share = np.random.default_rng(0), lists * TRAINING_ROWS_PER_LIST / rows
        sample = np.vstack([block[random.random(len(block)) < share] for block in blocks()])
        index.train(_padded(sample))
        return cls(index)

    @property
    def lists(self) -> int:
        return getattr(self._faiss, "nlist", 0)

    def add(self, rows: Rows) -> None:
        self._faiss.add(_padded(rows))

    def search(self, query: Rows, count: int) -> tuple[Rows, NDArray[np.int64]]:
        """Up to `count` inner products with a (dim,) query, best first, and their rows' numbers."""
        index = self._faiss
        if self.lists:
            affordable = self.lists * SCANNED_VALUES // (index.ntotal * index.d)
            index.nprobe = max(affordable, MIN_SCANNED_LISTS)
        scores, rows = index.search(_padded(query[None]), min(count, index.ntotal))
        return scores[rows >= 0], rows[rows >= 0]

    def save(self, path: Path, fields: Mapping[str, Any]) -> None:
        """Write a line of JSON that says what the rows are, then FAISS's own bytes."""
        record = {"format": FORMAT, "version": VERSION, **fields}
        with files.atomic(path, tidy=True) as partial, partial.open("wb") as file:
            file.write(json.dumps(record).encode() + b"\n")
            try:
                writer = faiss.PyCallbackIOWriter(file.write)  # type: ignore[attr-defined]
                faiss.write_index(self._faiss, writer)
            except RuntimeError as error:  # FAISS hides the OSError of a callback.
                raise OSError("the write failed partway") from error

    @classmethod
    def load(cls, path: Path) -> tuple[Self, dict[str, Any]] | None:
        """What `save` wrote, or None if the file is missing or damaged."""
        try:
            with path.open("rb") as file:
                record = dict(json.loads(file.readline()))
                files.check_format(record, FORMAT, VERSION, path)
                reader = faiss.PyCallbackIOReader(file.read)  # type: ignore[attr-defined]
                return cls(faiss.read_index(reader)), record
        except (OSError, ValueError, TypeError, RuntimeError, MemoryError):
            return None


def _padded(rows: Rows) -> Rows:
    return np.pad(rows, [(0, 0), (0, -rows.shape[1] % LANES)])
