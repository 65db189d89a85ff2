"""The costly steps of a summary: a network's features, removal of repeats, PCA and k-means."""

from collections.abc import Sequence

import numpy as np

from scenecol.media.keyframes import bar_free_box
from scenecol.media.pictures import to_jpeg
from scenecol.media.reel import Reel
from scenecol.models.picture import Colour, FrozenBackbone
from scenecol.summary.candidates import UNCHANGED_BITS, Candidate, differing_bits
from scenecol.summary.clusters import cluster
from scenecol.summary.embed import WEIGHTS, embed_pictures
from scenecol.support.threads import in_own_thread, one_blas_thread

# Frames nearer than this show one view. Distance is the cosine distance of the network's features,
# plus twice that of the colours, which the network largely ignores.
REPEAT_DISTANCE = 0.32
# Frames of one shot count as nearer, and so do frames with the same hash.
SAME_SHOT, SAME_HASH = 0.75, 0.5
POOL = 50
COLOUR_IN_CLUSTERS = 0.3


@in_own_thread
@one_blas_thread()
def pick_views(
    reel: Reel, candidates: Sequence[Candidate], count: int, device: str | None = None
) -> list[Candidate]:
    """Up to `count` candidates that all differ and together stand for the rest, in order."""
    box = bar_free_box(reel)
    jpegs = [to_jpeg(reel.still(candidate.frame).crop(box)) for candidate in candidates]
    content, colour = (
        embed_pictures(encoder, reel.film.path, len(jpegs), jpegs.__getitem__, device)
        for encoder in (FrozenBackbone(), Colour(keyframes=[1]))
    )
    shots = np.array([candidate.shot for candidate in candidates])
    bits = np.array([[differing_bits(one, other) for one in candidates] for other in candidates])
    distances = (1 - content @ content.T) + WEIGHTS["colour"] * (1 - colour @ colour.T)
    distances[shots[:, None] == shots] *= SAME_SHOT
    distances[bits <= UNCHANGED_BITS] *= SAME_HASH

    merits = np.array([candidate.merit for candidate in candidates])
    each_shot_alike = 1 / np.bincount(shots)[shots]
    views, weights = drop_repeats(distances, merits, each_shot_alike)
    features = np.hstack([content, COLOUR_IN_CLUSTERS * colour])
    for size in (max(count, POOL), count):
        if len(views) > size:
            centres, weights = cluster(features[views], weights, size)
            views = views[centres]
    return [candidates[view] for view in sorted(views)]


def drop_repeats(
    distances: np.ndarray, merits: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Keep the best and most typical frame of each view. Return those, and the views' weights."""
    is_repeat = distances < REPEAT_DISTANCE
    kept: list[int] = []
    for frame in np.argsort(-merits * (is_repeat @ weights) ** 2, kind="stable"):
        if not is_repeat[frame, kept].any():
            kept.append(frame)
    return np.array(kept), np.bincount(distances[:, kept].argmin(axis=1), weights)
