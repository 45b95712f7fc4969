"""The region adjacency graph of a stack of slices, each cut into superpixels on its own."""

import numpy as np
from skimage.segmentation import slic

_COMPACTNESS = 0.3
_ITERATIONS = 3


def superpixels(slices: np.ndarray, side: int) -> np.ndarray:
    """From (slices, channels, y, x) to (slices, y, x) numbers from 0. No two slices share a number."""
    labels = np.empty_like(slices[:, 0], np.int64)
    count = 0
    for index, image in enumerate(slices):
        labels[index] = slic(
            image,
            n_segments=max(image[0].size // side**2, 1),
            compactness=_COMPACTNESS,
            max_num_iter=_ITERATIONS,
            convert2lab=False,
            enforce_connectivity=False,
            start_label=0,
            channel_axis=0,
        )
        labels[index] += count
        count = int(labels[index].max()) + 1
    return labels


def touching(labels: np.ndarray) -> np.ndarray:
    """(2, edges) of superpixels that share a side: both ways round, sorted by the first row."""
    count = int(labels.max()) + 1
    codes = []
    for here, beside in ((labels[:, 1:], labels[:, :-1]), (labels[..., 1:], labels[..., :-1])):
        differ = here != beside
        codes += [here[differ] * count + beside[differ], beside[differ] * count + here[differ]]
    ordered = np.sort(np.concatenate(codes))  # several times faster than `np.unique`
    return np.stack(np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], count))
