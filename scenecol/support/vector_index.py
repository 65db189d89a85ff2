"""A FAISS index of unit vectors that lives in one file: exact while small, then approximate.

An approximate index sorts its rows into lists by their nearest centre, and keeps a byte for each
value. A query then reads only the lists whose centres are nearest to it.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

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


class Index:
    """Vectors to search by inner product. Their rows are numbered in the order of adding.

    It may have to live in another process, so get one from `empty_index` or `load_index`.
    """

    _index: Any

    def create(self, dim: int, lists: int, sample: Rows | None) -> None:
        import faiss

        layout = f"IVF{lists},SQ8" if lists else "Flat"
        self._index = faiss.index_factory(dim + _padding(dim), layout, faiss.METRIC_INNER_PRODUCT)
        if sample is not None:
            self._index.train(_padded(sample))

    def lists(self) -> int:
        return getattr(self._index, "nlist", 0)

    def add(self, rows: Rows) -> None:
        self._index.add(_padded(rows))

    def search(self, query: Rows, count: int) -> tuple[Rows, NDArray[np.int64]]:
        """Up to `count` inner products with a (dim,) query, best first, and their rows' numbers."""
        row_count, dim = self._index.ntotal, self._index.d
        if lists := self.lists():
            affordable = lists * SCANNED_VALUES // (row_count * dim)
            self._index.nprobe = max(affordable, MIN_SCANNED_LISTS)
        scores, rows = self._index.search(_padded(query[None]), min(count, row_count))
        is_found = rows >= 0  # FAISS gives -1 where the scanned lists had too few rows.
        return scores[is_found], rows[is_found]

    def write(self, path: Path, record: Mapping[str, Any]) -> None:
        """Write a line of JSON that says what the rows are, then FAISS's own bytes."""
        import faiss

        with path.open("wb") as file:
            file.write(json.dumps(record).encode() + b"\n")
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


def empty_index(rows: int, dim: int, blocks: Callable[[], Iterable[Rows]]) -> Index:
    """Make room for `rows` vectors. A large index learns its lists from a sample of `blocks()`."""
    lists = list_count(rows, dim)
    sample = None
    if lists:
        random = np.random.default_rng(0)
        share = lists * TRAINING_ROWS_PER_LIST / rows
        sample = np.vstack([block[random.random(len(block)) < share] for block in blocks()])
    index = object_apart_from_torch(Index)
    index.create(dim, lists, sample)
    return index


def save_index(index: Index, path: Path, fields: Mapping[str, Any]) -> None:
    with files.atomic(path, tidy=True) as partial:
        index.write(partial.absolute(), {"format": FORMAT, "version": VERSION, **fields})


def load_index(path: Path) -> tuple[Index, dict[str, Any]] | None:
    """The index and the fields that were saved, or None if the file is missing or damaged."""
    if not path.is_file():
        return None
    index = object_apart_from_torch(Index)
    try:
        return index, index.read(path.absolute())
    except (OSError, ValueError, TypeError, RuntimeError, MemoryError):
        return None


def _padding(dim: int) -> int:
    """How many zeros bring a vector's length up to a multiple of SIMD_LANES."""
    return -dim % SIMD_LANES


def _padded(rows: Rows) -> Rows:
    return np.pad(rows, [(0, 0), (0, _padding(rows.shape[1]))])
