"""The costly steps of a summary: embed the candidates, drop the repeats, and cluster the rest."""

from collections.abc import Sequence

import numpy as np

from scenecol.media.keyframes import bar_free_box
from scenecol.media.pictures import to_jpeg
from scenecol.media.reel import Reel
from scenecol.models.encoder import Encoder
from scenecol.models.picture import Colour, FrozenBackbone
from scenecol.summary.frames.candidates import UNCHANGED_BITS, Candidate
from scenecol.summary.frames.clusters import cluster
from scenecol.summary.picture_vectors import WEIGHTS, embed_pictures
from scenecol.support.threads import in_own_thread, one_blas_thread
from scenecol.timeline.material import MIDDLE_KEYFRAME

# Two frames nearer than this are repeats. The distance is the cosine distance of their content, as
# a network sees it, plus a multiple of that of their colours, which the network largely ignores.
REPEAT_DISTANCE = 0.32
# The distance is multiplied by these for frames of one shot, and for frames with like hashes.
SAME_SHOT_FACTOR = 0.75
SAME_HASH_FACTOR = 0.5
# Frames are clustered to this many first, and then to the count that is asked for.
FIRST_ROUND_CLUSTERS = 50
COLOUR_WEIGHT_IN_CLUSTERS = 0.3


@in_own_thread
@one_blas_thread()
def select_frames(
    reel: Reel, candidates: Sequence[Candidate], count: int, device: str | None = None
) -> list[Candidate]:
    """Up to `count` candidates that all differ and together stand for the rest, in order."""
    box = bar_free_box(reel)
    jpegs = [to_jpeg(reel.still(candidate.frame).crop(box)) for candidate in candidates]

    def embed(encoder: Encoder) -> np.ndarray:
        return embed_pictures(encoder, reel.film.path, len(jpegs), jpegs.__getitem__, device)

    content = embed(FrozenBackbone())
    colour = embed(Colour(keyframes=[MIDDLE_KEYFRAME]))
    shots = np.array([candidate.shot for candidate in candidates])
    hashes = np.array([candidate.hash for candidate in candidates], np.uint64)
    merits = np.array([candidate.merit for candidate in candidates])

    distances = (1 - content @ content.T) + WEIGHTS["colour"] * (1 - colour @ colour.T)
    distances[shots[:, None] == shots] *= SAME_SHOT_FACTOR
    distances[np.bitwise_count(hashes[:, None] ^ hashes) <= UNCHANGED_BITS] *= SAME_HASH_FACTOR
    weights = 1 / np.bincount(shots)[shots]  # Each shot weighs 1 in all.
    chosen, weights = _drop_repeats(distances, merits, weights)

    features = np.hstack([content, COLOUR_WEIGHT_IN_CLUSTERS * colour])
    for cluster_count in (max(count, FIRST_ROUND_CLUSTERS), count):
        if len(chosen) > cluster_count:
            central, weights = cluster(features[chosen], weights, cluster_count)
            chosen = chosen[central]
    return [candidates[index] for index in sorted(chosen)]


def _drop_repeats(
    distances: np.ndarray, merits: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of frames that repeat each other, keep the best and most typical.

    Returns:
        The indices of the kept frames, and for each the total weight of the frames nearest to it.
    """
    is_repeat = distances < REPEAT_DISTANCE
    typicality = is_repeat @ weights
    kept: list[int] = []
    for index in np.argsort(-merits * typicality**2, kind="stable"):
        if not is_repeat[index, kept].any():
            kept.append(index)
    nearest_kept = distances[:, kept].argmin(axis=1)
    return np.array(kept), np.bincount(nearest_kept, weights)
