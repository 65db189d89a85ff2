"""A FAISS index of unit vectors that lives in one file: exact while small, then approximate.

An approximate index sorts its rows into lists by their nearest centre, and keeps a byte for each
value. A query then reads only the lists whose centres are nearest to it.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scenecol.support import files
from scenecol.support.processes import object_apart_from_torch

FORMAT, VERSION = "scenecol.index", 1
# A query's time depends on the bytes that it reads: four a value if exact, and one if not.
MAX_EXACT_VALUES = 50_000_000
SCANNED_VALUES = 250_000_000
MIN_SCANNED_LISTS = 16
TRAINING_ROWS_PER_LIST = 64
# FAISS reads bytes seven times as fast when a vector fills whole SIMD registers.
SIMD_LANES = 16

Rows = NDArray[np.float32]


def list_count(rows: int, dim: int) -> int:
    """How many lists an index of this size has, or 0 if it is exact.

    It is a power of two, at about half the root of `rows`, so a growing index seldom needs more.
    """
    if rows * dim <= MAX_EXACT_VALUES:
        return 0
    return 2 ** (rows.bit_length() // 2 - 1)


class _Faiss:
    """Every call to FAISS, which may have to be made in another process."""

    _index: Any

    def create(self, dim: int, lists: int, sample: Rows | None) -> None:
        import faiss

        layout = f"IVF{lists},SQ8" if lists else "Flat"
        self._index = faiss.index_factory(dim, layout, faiss.METRIC_INNER_PRODUCT)
        if lists:
            self._index.train(sample)

    def lists(self) -> int:
        return getattr(self._index, "nlist", 0)

    def add(self, rows: Rows) -> None:
        self._index.add(rows)

    def search(self, queries: Rows, count: int) -> tuple[Rows, NDArray[np.int64]]:
        row_count, dim = self._index.ntotal, self._index.d
        if lists := self.lists():
            affordable = lists * SCANNED_VALUES // (row_count * dim)
            self._index.nprobe = max(affordable, MIN_SCANNED_LISTS)
        return self._index.search(queries, min(count, row_count))

    def append_to(self, path: Path) -> None:
        import faiss

        with path.open("ab") as file:
            try:
                writer = faiss.PyCallbackIOWriter(file.write)  # type: ignore[attr-defined]
                faiss.write_index(self._index, writer)
            except RuntimeError as error:  # FAISS hides the OSError of a callback.
                raise OSError("the write failed partway") from error

    def read(self, path: Path) -> dict[str, Any]:
        import faiss

        with path.open("rb") as file:
            record = dict(json.loads(file.readline()))
            files.check_format(record, FORMAT, VERSION, path)
            reader = faiss.PyCallbackIOReader(file.read)  # type: ignore[attr-defined]
            self._index = faiss.read_index(reader)
        return record


@dataclass(frozen=True)
class Index:
    """Vectors to search by inner product. Their rows are numbered in the order of adding."""

    _faiss: _Faiss = field(default_factory=lambda: object_apart_from_torch(_Faiss))

    @classmethod
    def empty(cls, rows: int, dim: int, blocks: Callable[[], Iterable[Rows]]) -> Self:
        """Make room for `rows` vectors, which `blocks()` yields in parts.

        A large index learns its lists from a sample of them. None is added yet.
        """
        index = cls()
        lists = list_count(rows, dim)
        sample = None
        if lists:
            random = np.random.default_rng(0)
            share = lists * TRAINING_ROWS_PER_LIST / rows
            chosen = [block[random.random(len(block)) < share] for block in blocks()]
            sample = _padded(np.vstack(chosen))
        index._faiss.create(dim + _padding(dim), lists, sample)
        return index

    @property
    def lists(self) -> int:
        return self._faiss.lists()

    def add(self, rows: Rows) -> None:
        self._faiss.add(_padded(rows))

    def search(self, query: Rows, count: int) -> tuple[Rows, NDArray[np.int64]]:
        """Up to `count` inner products with a (dim,) query, best first, and their rows' numbers."""
        scores, rows = self._faiss.search(_padded(query[None]), count)
        is_found = rows >= 0  # FAISS gives -1 where the scanned lists had too few rows.
        return scores[is_found], rows[is_found]

    def save(self, path: Path, fields: Mapping[str, Any]) -> None:
        """Write a line of JSON that says what the rows are, then FAISS's own bytes."""
        record = {"format": FORMAT, "version": VERSION, **fields}
        with files.atomic(path, tidy=True) as partial:
            partial.write_bytes(json.dumps(record).encode() + b"\n")
            self._faiss.append_to(partial.absolute())

    @classmethod
    def load(cls, path: Path) -> tuple[Self, dict[str, Any]] | None:
        """What `save` wrote, or None if the file is missing or damaged."""
        if not path.is_file():
            return None
        index = cls()
        try:
            return index, index._faiss.read(path.absolute())
        except (OSError, ValueError, TypeError, RuntimeError, MemoryError):
            return None


def _padding(dim: int) -> int:
    """How many zeros bring a vector's length up to a multiple of SIMD_LANES."""
    return -dim % SIMD_LANES


def _padded(rows: Rows) -> Rows:
    return np.pad(rows, [(0, 0), (0, _padding(rows.shape[1]))])
