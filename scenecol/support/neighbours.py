"""Exact nearest neighbours, through FAISS."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenecol.support.processes import apart_from_torch

NO_NEIGHBOUR = -1
# A block is ranked in full, so on a CPU small ones waste least. A GPU is limited by launches.
CPU_BLOCK_SHOTS = 32
GPU_BLOCK_SHOTS = 512
# FAISS returns at most 2,048 results on a GPU: a block and its two margins must fit.
MAX_WINDOW_SHOTS = 512
# By default, FAISS takes up to 1.5 GB of a GPU's memory away from training.
GPU_SCRATCH_BYTES = 64 * 2**20


@apart_from_torch
def faiss_version() -> str:
    import faiss

    return faiss.__version__


@apart_from_torch
def gpu_count() -> int:
    """How many GPUs FAISS can use. It is 0 with faiss-cpu."""
    import faiss

    return faiss.get_num_gpus()


@apart_from_torch
def nearest(queries: NDArray[np.floating], points: NDArray[np.floating], count: int) -> np.ndarray:
    """Return the rows of each query's `count` nearest points, or of all if there are fewer."""
    import faiss

    _, rows = faiss.knn(_rows(queries), _rows(points), min(count, len(points)))
    return rows


@apart_from_torch
def nearest_in_window(
    embeddings: NDArray[np.floating], window: int, count: int, gpu: int | None = None
) -> NDArray[np.int32]:
    """For each shot of one film, rank the shots up to `window` away by inner product.

    A film-wide top k, filtered afterwards, would lose near shots to distant look-alikes. So each
    block of shots is searched against itself and a margin, and the ranking is then masked.

    Args:
        embeddings: (shots, dim), in the film's order.
        gpu: the CUDA device to search on, if FAISS was built for one.

    Returns:
        (shots, count) shot numbers, best first, padded with NO_NEIGHBOUR. None is the shot itself.
    """
    import faiss

    rows = _rows(embeddings)
    index: faiss.Index = faiss.IndexFlatIP(rows.shape[1])
    block = CPU_BLOCK_SHOTS
    if gpu is not None and gpu < gpu_count():
        index = faiss.index_cpu_to_gpu(_gpu_resources(), gpu, index)
        block = GPU_BLOCK_SHOTS

    found = np.full((len(rows), count), NO_NEIGHBOUR, np.int32)
    for first in range(0, len(rows), block):
        shots = np.arange(first, min(first + block, len(rows)))
        margin_start = max(first - window, 0)
        index.reset()
        index.add(rows[margin_start : first + block + window])
        _, ranked_rows = index.search(rows[shots], index.ntotal)

        ranked_shots = margin_start + ranked_rows
        shots_away = np.abs(ranked_shots - shots[:, None])
        is_allowed = (ranked_rows >= 0) & (shots_away > 0) & (shots_away <= window)
        allowed_rank = is_allowed.cumsum(axis=1) - 1
        query, column = np.nonzero(is_allowed & (allowed_rank < count))
        found[shots[query], allowed_rank[query, column]] = ranked_shots[query, column]
    return found


def _rows(array: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.ascontiguousarray(array, dtype=np.float32)


@cache
def _gpu_resources() -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(GPU_SCRATCH_BYTES)
    return resources
