"""Watershed from markers (Meyer 1994): the gradient over all sequences is flooded from a lattice of seeds."""

import numpy as np
from skimage.segmentation import watershed

from engine.graphs.algorithms.connectivity import connected_pieces
from engine.graphs.algorithms.seeds import gradient_magnitude, seed_labels
from engine.graphs.methods import Target


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    gradient = gradient_magnitude(channels)
    seeds = seed_labels(gradient, mask, target.count, target.spacing(mask))
    basins = watershed(gradient, seeds + 1, mask=mask)  # 0 is left on islands that have no seed
    return connected_pieces(np.where(mask, basins, -1).astype(np.int32), channels)[0]
