"""Other scanners and other tumours, imitated from the ones that we have."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor


def degrade_scans(channels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give some of the standardised (channel, z, y, x) scans thick slices, a shift or noise."""
    result = channels.copy()
    for channel in result:
        if rng.random() < 0.25:
            thickness = int(rng.choice([3, 5]))
            channel[:] = ndimage.uniform_filter1d(channel, thickness, axis=int(rng.integers(3)))
        if rng.random() < 0.1:
            channel[:] = np.roll(channel, rng.choice([-1, 1]), axis=int(rng.integers(3)))
        if rng.random() < 0.2:
            channel += np.float32(rng.uniform(0.05, 0.25)) * rng.standard_normal(channel.shape, np.float32)
    return result


def random_contrast(
    channel_count: int, class_count: int, rng: np.random.Generator, device: torch.device
) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """One random change of contrast, to apply to any number of sets of regions of one scan.

    The function takes standardised (regions, channels, values) intensities, (regions, 3) positions
    in mm and (regions, classes) shares. Within a region it is increasing, so it may be applied to
    quantiles in place of voxels, and the graph need not be built again.
    """

    def normal(deviation: float, *shape: int) -> Tensor:
        return torch.tensor(rng.normal(0, deviation, shape), dtype=torch.float32, device=device)

    gain = normal(0.15, channel_count, 1).exp()
    shift = normal(0.15, channel_count, 1)
    bright_gain = normal(0.25, channel_count, 1).exp()
    spread = normal(0.15, channel_count, 1).exp()
    waves = normal(0.025, 3, 6)
    phases = normal(3, 6)
    field_weights = normal(0.08, 6, channel_count)
    class_shifts = normal(0.15, class_count, channel_count)
    class_shifts[0] = 0
    tumour_gain = (normal(0.3, channel_count, 1) - 0.1).exp()

    def apply(values: Tensor, positions_mm: Tensor, shares: Tensor) -> Tensor:
        middle = values.mean(dim=2, keepdim=True)
        field = torch.sin(positions_mm @ waves + phases) @ field_weights
        faded = middle * torch.lerp(tumour_gain, torch.ones_like(tumour_gain), shares[:, :1, None])
        values = faded + (values - middle) * spread + (field + shares @ class_shifts)[..., None]
        return (values + (bright_gain - 1) * (values - 0.5).relu()) * gain + shift

    return apply
