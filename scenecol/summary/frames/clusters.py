"""Cluster vectors by PCA and k-means, through scikit-learn. This module must not import torch."""

import numpy as np
from threadpoolctl import ThreadpoolController

from scenecol.support.processes import apart_from_torch

COMPONENTS = 32


@apart_from_torch
def cluster(features: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Group (rows, dim) features, which have (rows,) weights, into at most `count` clusters.

    Returns:
        For each cluster, the row that is nearest to its centre, and the sum of its rows' weights.
    """
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    points = PCA(min(COMPONENTS, len(features)), svd_solver="full").fit_transform(features)
    # On a few hundred points, more threads would only spin.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        means = KMeans(count, n_init=4, random_state=0).fit(points, sample_weight=weights)
    is_member = means.labels_[:, None] == np.unique(means.labels_)  # (rows, clusters)
    to_own_centre = means.transform(points).min(axis=1, keepdims=True)
    central_rows = np.where(is_member, to_own_centre, np.inf).argmin(axis=0)
    return central_rows, weights @ is_member
