"""Rigid co-registration of two sequences of one head, by Mattes' mutual information."""

from itertools import product

import numpy as np
import SimpleITK as sitk

from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.itk import image_of
from engine.imaging.volume import Volume

_VOXEL_MM = 2.0
_SEED = 1
_SAMPLES = 30_000
_HEAD = 0.08  # of the bright level
_LEAST_MOTION_MM = 0.4  # less is within the method's own error
_BRAIN_RADIUS_MM = 60
_SAME_START_MM = 6


def coarse(scan: Volume) -> Volume:
    """Axial, at 2 mm, cropped to the head, and from 0 to 1 however the scan was stored."""
    fine = scan.grid.axial().respaced(_VOXEL_MM / 2)
    grid = fine.respaced(_VOXEL_MM)
    data = regrid(regrid(scan.data, scan.grid, fine, smooth=True), fine, grid, smooth=True)
    data = (data / np.percentile(data[data > 0.02 * data.max()], 99)).clip(0, 1).astype(np.float32)
    box = bounding_box(data > _HEAD, 3) or ()
    return Volume(np.ascontiguousarray(data[box]), grid.cropped(box))


def register(moving: Volume, fixed: Volume) -> np.ndarray:
    """For two `coarse` scans, the motion that takes millimetres of `moving` to those of `fixed`."""
    images = image_of(fixed.data, _VOXEL_MM), image_of(moving.data, _VOXEL_MM)
    by_centres = np.eye(4)
    by_centres[:3, 3] = centre_mm(fixed) - centre_mm(moving)
    # Headers are right if the patient lay still, and centres are if both scans show the whole head.
    starts = [np.eye(4)]
    if np.linalg.norm(by_centres[:3, 3]) > _SAME_START_MM:
        starts.append(by_centres)
    rough = [_optimise(*images, _start(start, moving, fixed), shrink=3) for start in starts]
    _, best = min(rough, key=lambda found: found[0])
    for shrink in (2, 1):
        _, best = _optimise(*images, best, shrink)
    between = np.eye(4)
    between[2::-1, 2::-1] = np.reshape(best.GetMatrix(), (3, 3))
    between[2::-1, 3] = best.TransformPoint((0, 0, 0))
    motion = _frame(fixed.grid) @ np.linalg.inv(_frame(moving.grid) @ between)
    return np.asarray(motion) if moved_mm(motion, centre_mm(moving)) >= _LEAST_MOTION_MM else np.eye(4)


def centre_mm(scan: Volume) -> np.ndarray:
    return np.asarray(scan.grid.affine[:3] @ [*np.argwhere(scan.data > _HEAD).mean(axis=0), 1])


def moved_mm(motion: np.ndarray, centre: np.ndarray) -> float:
    """The mean distance by which points near the brain's surface are moved."""
    points = centre + np.array(list(product((-1, 1), repeat=3))) * _BRAIN_RADIUS_MM / 3**0.5
    return float(np.linalg.norm(points @ motion[:3, :3].T + motion[:3, 3] - points, axis=1).mean())


def _frame(grid: Grid) -> np.ndarray:
    """From millimetres along the array's axes to the patient's."""
    return np.asarray(grid.affine @ np.diag([1 / _VOXEL_MM] * 3 + [1]))


def _start(motion: np.ndarray, moving: Volume, fixed: Volume) -> sitk.Euler3DTransform:
    between = np.linalg.solve(motion @ _frame(moving.grid), _frame(fixed.grid))
    left, _, right = np.linalg.svd(between[2::-1, 2::-1])  # a tilted gantry shears the axes a little
    middle = np.array([*np.multiply(fixed.grid.shape, _VOXEL_MM / 2), 1])
    start = sitk.Euler3DTransform()
    start.SetCenter(middle[2::-1].tolist())
    start.SetMatrix((left @ right).ravel().tolist())
    start.SetTranslation((between @ middle - middle)[2::-1].tolist())
    start.SetParameters(_rounded(start))
    return start


def _rounded(transform: sitk.Euler3DTransform) -> list[float]:
    """So that the last digits of a header, which differ between formats, do not change the result."""
    steps = np.repeat([2.0**-12, 2.0**-6], 3)
    return list(np.rint(transform.GetParameters() / steps) * steps)


def _optimise(
    fixed: sitk.Image, moving: sitk.Image, start: sitk.Euler3DTransform, shrink: int
) -> tuple[float, sitk.Euler3DTransform]:
    """The metric, which is lower for a better fit, and the transform that reached it."""
    found = sitk.Euler3DTransform(start)
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # threads would add up the metric in another order each time
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(_SAMPLES * shrink**2 / fixed.GetNumberOfPixels(), 1), _SEED)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetShrinkFactorsPerLevel([shrink])
    method.SetSmoothingSigmasPerLevel([1.3 * (shrink - 1)])
    method.SetOptimizerAsRegularStepGradientDescent(0.5 * shrink**2, 0.02 * shrink**2, 100, 0.6, 1e-8)
    method.SetOptimizerScales([_BRAIN_RADIUS_MM**2] * 3 + [1] * 3)
    method.SetInitialTransform(found, inPlace=True)
    try:
        method.Execute(fixed, moving)
    except RuntimeError:  # from this start the scans do not overlap
        return 0.0, start
    found.SetParameters(_rounded(found))
    return method.GetMetricValue(), found
