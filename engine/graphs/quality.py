"""How good supervoxels are: section 2.3.2 of the spectral-spatial paper, and what they allow a model.

Labels are (z, y, x) at 1 mm, numbered from 0 without gaps, and -1 outside the brain.
"""

import numpy as np
from scipy import ndimage

from engine.imaging.volume import CLASS_COUNT, REGIONS, LabelMap


def without_outliers(values: np.ndarray) -> np.ndarray:
    """Tukey's rule: within 1.5 interquartile ranges of the quartiles. The paper names none."""
    low, high = np.quantile(values, [0.25, 0.75])
    return np.asarray(values[np.abs(values - (low + high) / 2) <= 2 * (high - low) + 1e-9])


def paper_measures(labels: np.ndarray, channels: np.ndarray) -> dict[str, float]:
    """Lower is better in each. As in the paper, outliers are removed from the first two."""
    inside = labels >= 0
    members = labels[inside].astype(np.intp)
    sizes = np.bincount(members)

    def scatter(values: np.ndarray) -> np.ndarray:
        """Each supervoxel's sum of squared differences from its mean."""
        means = np.bincount(members, values) / sizes
        return np.bincount(members, np.square(values - means[members]))

    variances = np.mean([scatter(channel[inside]) for channel in channels], axis=0) / sizes
    inertias = np.sum([scatter(positions) for positions in np.nonzero(inside)], axis=0)
    z, y, x = np.transpose(
        [[side.stop - side.start for side in box] for box in ndimage.find_objects(labels + 1)]
    )
    variations = {"shape_uniformity_xy": x / y, "shape_uniformity_yz": y / z, "size_uniformity": sizes}
    return {
        "homogeneity": float(without_outliers(variances).mean()),
        "moment_of_inertia": float(without_outliers(inertias).mean()),
        **{name: float(values.std() / values.mean()) for name, values in variations.items()},
    }


def tally(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(supervoxels, classes): how many voxels of each class each holds."""
    inside = labels >= 0
    pairs = labels[inside].astype(np.int64) * CLASS_COUNT + classes[inside]
    return np.bincount(pairs, minlength=(int(labels.max()) + 1) * CLASS_COUNT).reshape(-1, CLASS_COUNT)


def reference_measures(labels: np.ndarray, reference: LabelMap) -> dict[str, float]:
    """A region that the reference lacks is left out, since any supervoxels can mark nothing."""
    counts = tally(labels, reference.data)
    measures = {}
    sizes = counts.sum(axis=1)
    for region in reference.regions:
        total = np.count_nonzero(reference.region(region))
        if total:
            # The best choice is always those whose share of the region is above some level.
            hits = counts[:, list(REGIONS[region])].sum(axis=1)
            order = np.argsort(-hits / sizes, kind="stable")
            dice = 2 * hits[order].cumsum() / (sizes[order].cumsum() + total)
            measures[f"achievable_dice_{region.lower()}"] = float(dice.max())
    outline = _on_a_border(reference.data) & (labels >= 0)
    if outline.any():
        measures["boundary_recall"] = float(_on_a_border(labels)[outline].mean())
    return measures


def _on_a_border(labels: np.ndarray) -> np.ndarray:
    """The voxels that share a face with another label."""
    marked = np.zeros(labels.shape, bool)
    for axis in range(3):
        along = labels.swapaxes(0, axis)
        ours = marked.swapaxes(0, axis)
        differs = along[1:] != along[:-1]
        ours[1:] |= differs
        ours[:-1] |= differs
    return marked
