"""Arrays to SimpleITK and back. It sees axes in reverse order, so everything is reversed on the way."""

import numpy as np
import SimpleITK as sitk


def image_of(data: np.ndarray, voxel_mm: float = 1.0) -> sitk.Image:
    image = sitk.GetImageFromArray(data)
    image.SetSpacing([voxel_mm] * 3)
    return image


def transform_of(matrix: np.ndarray) -> sitk.AffineTransform:
    return sitk.AffineTransform(matrix[2::-1, 2::-1].ravel().tolist(), matrix[2::-1, 3].tolist())


def resample(data: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...], *, smooth: bool) -> np.ndarray:
    """`to_source` maps the indices of the result to those of `data`."""
    if smooth:
        voxels = data.astype(np.float32, copy=False)
    elif data.dtype == bool:
        voxels = data.view(np.uint8)
    else:
        voxels = data
    result = sitk.Resample(
        image_of(voxels),
        [int(size) for size in shape[::-1]],
        transform_of(to_source),
        sitk.sitkLinear if smooth else sitk.sitkNearestNeighbor,
    )
    return np.asarray(sitk.GetArrayFromImage(result), np.float32 if smooth else data.dtype)
