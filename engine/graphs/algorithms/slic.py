"""SLIC (Achanta et al. 2012): k-means in position and intensity, each centre searching near itself."""

import numpy as np
from skimage.segmentation import slic

from engine.graphs.algorithms.connectivity import make_connected
from engine.graphs.algorithms.merging import merged_to_count
from engine.graphs.methods import Target

COMPACTNESS = 0.8
"""In standard deviations of intensity for one seed spacing."""
_ITERATIONS = 4


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    # Over the whole box, because with a mask scikit-image is very slow to place its seeds. It spaces
    # them by whole voxels, so there are some too many; and it scales the intensities to 0 to 1.
    clusters = slic(
        channels,
        n_segments=max(mask.size // int(target.spacing(mask) + 0.1) ** 3, 1),
        compactness=COMPACTNESS / max(float(np.ptp(channels)), 1e-6),
        max_num_iter=_ITERATIONS,
        convert2lab=False,
        enforce_connectivity=False,
        start_label=0,
        channel_axis=0,
    )
    connected = make_connected(np.where(mask, clusters, -1).astype(np.int32), channels)
    return merged_to_count(connected, channels, target)
