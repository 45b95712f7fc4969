import shutil

import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.formats.labels import SCHEMES
from engine.imaging.grid import bounding_box
from tests.support import load, phantom, read_folder, reorient, save

LABELS, GRID = phantom().reference.data, phantom().grid


def shifted(mm):
    affine = GRID.affine.copy()
    affine[0, 3] += mm
    return affine


def test_files_in_other_axis_orders_are_aligned_to_t1ce(case_folder):
    reorient(case_folder / "flair.nii.gz", "PIR")
    reorient(case_folder / "seg.nii.gz", "SPL")
    case = read_folder(case_folder)
    assert np.array_equal(case.sequences["flair"].data, phantom().sequences["flair"].data)
    assert np.array_equal(case.reference.data, LABELS)
    assert case.origin.steps == ()
    returned = read_folder(case_folder, grid="flair").output.returned(case.reference)
    assert np.array_equal(returned.data, load(reorient(case_folder / "seg.nii.gz", "PIR")))


def test_a_cropped_mask_is_placed_by_its_origin(case_folder):
    box = bounding_box(LABELS)
    save(case_folder / "seg.nii.gz", LABELS[box], GRID.cropped(box).affine)
    assert np.array_equal(read_folder(case_folder).reference.data, LABELS)


def test_a_sequence_may_cover_part_of_the_brain(case_folder):
    partial = phantom().sequences["flair"].data.copy()
    partial[:, :, :40] = 0
    save(case_folder / "flair.nii.gz", partial, GRID.affine)
    assert np.array_equal(read_folder(case_folder).sequences["flair"].data, partial)


@pytest.mark.parametrize(
    ("name", "data", "affine", "message"),
    [
        (
            "seg",
            LABELS,
            np.eye(4),
            "seg.nii.gz is on a different grid from the scans: .*1 x 1 x 1.*2 x 2 x 2",
        ),
        ("seg", LABELS, shifted(1), "different grid"),
        ("seg", LABELS, shifted(400), "labelled voxels outside the scans"),
        ("seg", np.roll(LABELS, 42, axis=2), GRID.affine, "outside the brain"),
        ("seg", np.uint8([0, 3, 2, 1])[LABELS], GRID.affine, "darker on T1ce"),
        ("t2", np.zeros_like(LABELS), GRID.affine, "t2.nii.gz is blank"),
        ("t2", LABELS, GRID.affine, "a mask, not a scan"),
        (
            "t2",
            np.random.default_rng(0).integers(1, 99, GRID.shape, np.int16),
            GRID.affine,
            "t2.nii.gz is given as T2, but looks like none of",
        ),
    ],
)
def test_files_that_do_not_belong_together(case_folder, name, data, affine, message):
    save(case_folder / f"{name}.nii.gz", data, affine)
    with pytest.raises(InputError, match=message):
        read_folder(case_folder)


def test_one_scan_given_twice(case_folder):
    shutil.copy(case_folder / "t1.nii.gz", case_folder / "t1ce.nii.gz")
    with pytest.raises(InputError, match="are the same scan"):
        read_folder(case_folder)


def test_decathlon_labels_are_asked_about(case_folder):
    save(case_folder / "seg.nii.gz", np.uint8([0, 2, 1, 3])[LABELS], GRID.affine)
    with pytest.raises(InputError, match="Label 2 lies inside label 1"):
        read_folder(case_folder)
    assert np.array_equal(read_folder(case_folder, SCHEMES["decathlon"]).reference.data, LABELS)


def test_swapped_scans_are_noticed(case_folder):
    assert read_folder(case_folder).warnings == ()
    warnings = read_folder(case_folder, t1="t2.nii", t2="t1.nii").warnings
    assert "t2.nii.gz is given as T1, but looks like a T2" in warnings[0].text
    assert "t1.nii.gz is given as T2, but looks like a T1" in warnings[1].text
