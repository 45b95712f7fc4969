"""N4's estimate of the slow change in brightness that a scanner's coils leave (Tustison et al. 2010)."""

import numpy as np
import SimpleITK as sitk

from engine.imaging.grid import Grid, regrid
from engine.imaging.itk import image_of

_VOXEL_MM = 5.0
# One level only: a finer spline would take a large tumour for a bright patch, and dim it.
_ITERATIONS = [40]


def bias_field(data: np.ndarray, brain: np.ndarray, grid: Grid) -> np.ndarray:
    """What `data` is to be divided by."""
    small = grid.respaced(_VOXEL_MM)
    inside = regrid(brain & (data > 0), grid, small)
    image = image_of(np.ascontiguousarray(regrid(data, grid, small).clip(1), np.float32), _VOXEL_MM)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetNumberOfWorkUnits(1)
    n4.SetMaximumNumberOfIterations(_ITERATIONS)
    n4.Execute(image, image_of(inside.astype(np.uint8), _VOXEL_MM))
    logarithm = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image))
    logarithm -= logarithm[inside].mean()
    return np.asarray(np.exp(regrid(logarithm, small, grid, smooth=True)))
