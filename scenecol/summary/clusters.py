"""PCA and k-means, by scikit-learn."""

import numpy as np
from threadpoolctl import ThreadpoolController

from scenecol.support.processes import apart_from_torch

COMPONENTS = 32


@apart_from_torch
def cluster(features: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the row nearest to the centre of each of `count` clusters, and their weights."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    points = PCA(min(COMPONENTS, len(features)), svd_solver="full").fit_transform(features)
    # On a few hundred points, more threads would only spin.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        means = KMeans(count, n_init=4, random_state=0).fit(points, sample_weight=weights)
    is_member = means.labels_[:, None] == np.unique(means.labels_)
    off_centre = means.transform(points).min(axis=1, keepdims=True)
    return np.where(is_member, off_centre, np.inf).argmin(axis=0), weights @ is_member
