"""Finds groups among causes, beside the groups that must stay as they are."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.retrieval.features.embedding import Vectors
from apps.taxonomy.features import centred, unit

Labels: TypeAlias = NDArray[np.intp]

UNPLACED = -1
MIN_SIZE = 3
MAX_NEW_CLUSTERS = 15

# The tree is built on a sample, since it takes quadratic time. The rest join the nearest centre.
MAX_SAMPLE = 2000

# Cosines with a centre. A point must be this near to a standing group to be kept from forming a new one...
BELONGS = 0.3
# ...and this near to any group to be placed at all.
FITS = 0.15
# Before centring. Two groups as close as this say the same in other words.
SAME_GROUP = 0.6

REFINEMENTS = 2


@dataclass(frozen=True)
class Clusters:
    labels: Labels  # standing groups keep their numbers, and new ones get higher ones
    fits: NDArray[np.float32]


def cluster(points: Vectors, standing: Labels, guides: dict[int, Vectors] | None = None) -> Clusters:
    """`standing` is each point's group, or UNPLACED. With `guides`, new groups are found among those points only."""
    space, labels = centred(points), standing.copy()
    kept = np.unique(standing[standing != UNPLACED])
    nearest, fits = _nearest(space, labels, kept)
    labels = np.where((standing == UNPLACED) & (fits >= BELONGS), nearest, labels)

    free = np.flatnonzero(labels == UNPLACED)
    if guides:
        sample = np.array([index for index in free if index in guides], np.intp)
        told = centred(np.array([guides[index] for index in sample])) if len(sample) else None
    else:
        sample, told = np.sort(np.random.default_rng(0).permutation(free)[:MAX_SAMPLE]), None
    if len(sample) >= MIN_SIZE:
        seen = space[sample] if told is None else unit(np.hstack([space[sample], 2 * told]))
        labels[sample] = standing.max(initial=UNPLACED) + 1 + _cut_tree(seen)
        _join_twins(points, labels, kept)
    fixed = standing != UNPLACED
    for _ in range(REFINEMENTS):
        groups, sizes = np.unique(labels[labels != UNPLACED], return_counts=True)
        groups = np.union1d(kept, groups[sizes >= MIN_SIZE])
        nearest, fits = _nearest(space, labels, groups)
        stays = fixed | (np.isin(np.arange(len(labels)), sample) & np.isin(labels, groups) if guides else False)
        labels = np.where(stays, labels, np.where(fits >= FITS, nearest, UNPLACED))
    return _finished(space, labels, kept)


def _cut_tree(points: Vectors) -> Labels:
    """Average linkage, cut into as many clusters as give the best silhouette."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform
    from sklearn.metrics import silhouette_score

    distances = (1 - points @ points.T).clip(min=0).astype(np.float64)
    np.fill_diagonal(distances, 0)
    tree = hierarchy.linkage(squareform(distances, checks=False), "average")
    cuts = (hierarchy.fcluster(tree, k, "maxclust") - 1 for k in range(2, min(MAX_NEW_CLUSTERS + 1, len(points))))
    usable = [cut for cut in cuts if cut.max()]
    best = max(usable, key=lambda cut: silhouette_score(distances, cut, metric="precomputed"), default=None)
    return np.zeros(len(points), np.intp) if best is None else best.astype(np.intp)


def _join_twins(points: Vectors, labels: Labels, kept: Labels) -> None:
    groups = np.unique(labels[labels != UNPLACED])
    centres = _centres(points, labels, groups)
    for later in reversed(range(len(groups))):
        twins = np.flatnonzero(centres[:later] @ centres[later] >= SAME_GROUP)
        if len(twins) and groups[later] not in kept:
            labels[labels == groups[later]] = groups[twins[0]]


def _centres(points: Vectors, labels: Labels, groups: Labels) -> Vectors:
    return unit((groups[:, None] == labels).astype(np.float32) @ points)


def _nearest(points: Vectors, labels: Labels, groups: Labels) -> tuple[Labels, NDArray[np.float32]]:
    if not len(groups):
        return np.full(len(points), UNPLACED), np.zeros(len(points), np.float32)
    cosines = points @ _centres(points, labels, groups).T
    return groups[cosines.argmax(axis=1)], cosines.max(axis=1)


def _finished(points: Vectors, labels: Labels, kept: Labels) -> Clusters:
    groups, sizes = np.unique(labels[labels != UNPLACED], return_counts=True)
    labels[np.isin(labels, np.setdiff1d(groups[sizes < MIN_SIZE], kept))] = UNPLACED
    fits = np.zeros(len(points), np.float32)
    for group, centre in zip(groups, _centres(points, labels, groups), strict=True):
        fits[labels == group] = points[labels == group] @ centre
    return Clusters(labels, fits)
