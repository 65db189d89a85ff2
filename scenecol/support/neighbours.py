"""Exact nearest neighbours, through FAISS."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from scenecol.support.processes import apart_from_torch

NO_NEIGHBOUR = -1
# A block is ranked in full, so on a CPU small ones waste least. A GPU is limited by launches.
CPU_BLOCK_SHOTS = 32
GPU_BLOCK_SHOTS = 512
# FAISS returns at most 2,048 results on a GPU: a block and its two margins must fit.
MAX_WINDOW_SHOTS = 512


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
def nearest(
    queries: NDArray[np.floating],
    points: NDArray[np.floating],
    count: int,
    metric: Literal["l2", "inner_product"] = "l2",
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Find each query's `count` nearest points, exactly and best first.

    Returns:
        (queries, count) squared distances or inner products, and the points' row numbers.
        With fewer than `count` points, there are as many columns as points.
    """
    import faiss

    kind = {"l2": faiss.METRIC_L2, "inner_product": faiss.METRIC_INNER_PRODUCT}[metric]
    return faiss.knn(_rows(queries), _rows(points), min(count, len(points)), kind)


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
        index, block = faiss.index_cpu_to_gpu(_gpu_resources(), gpu, index), GPU_BLOCK_SHOTS
    found = np.full((len(rows), count), NO_NEIGHBOUR, np.int32)
    for first in range(0, len(rows), block):
        queries, margin_start = rows[first : first + block], max(first - window, 0)
        index.reset()
        index.add(rows[margin_start : first + block + window])
        _, ranked = index.search(queries, index.ntotal)
        distance = np.abs(ranked + margin_start - (first + np.arange(len(queries)))[:, None])
        allowed = (ranked >= 0) & (distance > 0) & (distance <= window)
        place = allowed.cumsum(axis=1) - 1
        query, column = np.nonzero(allowed & (place < count))
        found[first + query, place[query, column]] = ranked[query, column] + margin_start
    return found


def _rows(array: NDArray[np.floating]) -> NDArray[np.float32]:
    return np.ascontiguousarray(array, dtype=np.float32)


@cache
def _gpu_resources() -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(64 * 2**20)  # By default it takes up to 1.5 GB away from training.
    return resources
