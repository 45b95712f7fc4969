import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine.imaging.grid import Grid, bounding_box, regrid

AFFINE = np.array([[0.5, 0, 0, -10], [0, 1, 0, 20], [0, 0, 5, 3], [0, 0, 0, 1]])
DATA = np.arange(1, 121, dtype=np.int16).reshape(4, 5, 6)
GRID = Grid(DATA.shape, AFFINE)


@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_any_storage_order_gives_the_same_axial_stack_and_back(axes, signs):
    image = nib.Nifti1Image(DATA, AFFINE).as_reoriented(np.column_stack([axes, signs]))
    data, grid = np.asanyarray(image.dataobj), Grid(image.shape, image.affine)
    assert grid.orientation == "".join(nib.aff2axcodes(image.affine))
    assert grid.axial().orientation == "SAR"
    assert np.array_equal(regrid(data, grid, grid.axial()), DATA.T)
    assert np.array_equal(regrid(DATA, GRID, grid), data)


def test_a_crop_goes_back_where_it_came_from():
    box = np.s_[1:3, 2:5, 0:2]
    expected = np.zeros_like(DATA)
    expected[box] = DATA[box]
    assert np.array_equal(regrid(DATA[box], GRID.cropped(box), GRID), expected)


@pytest.mark.parametrize(("error", "same"), [(1e-5, True), (0.1, False)])
def test_rounding_in_a_header_is_the_same_grid(error, same):
    rounded = AFFINE.copy()
    rounded[:3] += error
    assert (Grid(DATA.shape, rounded).lattice_step(GRID) is not None) == same


def test_resampling_keeps_the_centre_and_the_volume():
    cubic = GRID.respaced(1.0)
    assert cubic.shape == (2, 5, 30)
    assert np.allclose(cubic.affine @ [0.5, 2, 14.5, 1], AFFINE @ [1.5, 2, 2.5, 1])
    assert regrid(np.ones(DATA.shape), GRID, cubic).sum() * cubic.voxel_ml == pytest.approx(
        DATA.size * GRID.voxel_ml
    )


@given(st.floats(0.3, 4), st.booleans())
def test_resampling_is_scipys(spacing_mm, smooth):
    target = GRID.axial().respaced(spacing_mm)
    to_source = np.linalg.solve(AFFINE, target.affine)
    to_source[:3, 3] += 1e-6  # halfway rounds up
    data = np.sin(DATA)
    expected = ndimage.affine_transform(
        data, to_source, output_shape=target.shape, order=int(smooth), mode="nearest"
    )
    assert np.allclose(regrid(data, GRID, target, smooth=smooth), expected, atol=1e-4)


def test_resampling_leaves_zero_beyond_the_source():
    part = GRID.cropped(np.s_[0:4, 0:5, 2:4]).respaced(1.0)
    assert bounding_box(regrid(np.ones(part.shape), part, GRID)) == np.s_[0:4, 0:5, 2:4]


@pytest.mark.parametrize("order", "CF")
def test_bounding_box(order):
    mask = np.zeros((5, 6, 7), bool, order=order)
    assert bounding_box(mask) is None
    mask[1, 2, 6] = mask[3, 2, 4] = True
    assert bounding_box(mask) == np.s_[1:4, 2:3, 4:7]
    assert bounding_box(mask, margin=2) == np.s_[0:5, 0:5, 2:7]
