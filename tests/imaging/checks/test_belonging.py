from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from engine.errors import InputError
from engine.imaging.cautions import Concern
from engine.imaging.checks.coverage import cut_off_cautions
from engine.imaging.checks.mask_fit import check_mask_fits
from engine.imaging.checks.same_patient import check_same_patient
from engine.imaging.checks.together import check_together
from engine.imaging.grid import Grid
from engine.imaging.origin import Origin, Upload
from engine.imaging.volume import LabelMap, Volume
from tests.support import THREE_LESIONS, phantom, read_folder, save, shared, write_case

CASE = phantom(spacing_mm=4.0)
NAMES = {role: f"{role}.nii.gz" for role in CASE.sequences}


def changed(case, change, grid=None):
    scans = {role: Volume(change(scan.data), grid or case.grid) for role, scan in case.sequences.items()}
    return replace(case, sequences=scans)


@pytest.fixture(scope="module")
def patients():
    return [read_folder(shared(f"sample/{name}")) for name in ("TCGA-02-0033", "TCGA-02-0047")]


@pytest.mark.slow
def test_a_real_foreign_sequence_is_named_even_if_it_leads(patients):
    case, other = patients
    assert check_together(case, NAMES) == ()
    outline = case.sequences["t1ce"].data > 0
    foreign = Volume(np.maximum(other.sequences["t1ce"].data, 1) * outline, case.grid)
    with pytest.raises(InputError, match=r"^t1ce.nii.gz \(T1ce\) does not show the same brain as T1, T2 and"):
        check_together(replace(case, sequences={**case.sequences, "t1ce": foreign}), NAMES)


@pytest.mark.slow
def test_a_mirrored_sequence_is_stopped_unless_trusted(tmp_path):
    write_case(tmp_path, CASE, reference=False)
    save(tmp_path / "t2.nii.gz", np.roll(CASE.sequences["t2"].data[::-1], 1, axis=0), CASE.grid.affine)
    with pytest.raises(InputError, match=r"t2.nii.gz \(T2\) is mirrored.*--use trust=scans"):
        read_folder(tmp_path)
    assert [caution.concern for caution in read_folder(tmp_path, trust="scans").warnings] == [
        Concern.CHECK_OVERRULED
    ]


@pytest.mark.slow
def test_of_two_sequences_neither_is_blamed_alone():
    scans = {"t1ce": CASE.sequences["t1ce"], "flair": phantom(1, 4.0).sequences["flair"]}
    with pytest.raises(InputError, match=r"flair.nii.gz.*is not the one in t1ce.nii.gz"):
        check_together(replace(CASE, sequences=scans), NAMES)


@pytest.mark.slow
def test_an_earlier_visit_may_have_another_tumour_and_position_but_not_another_brain():
    moved = Grid(CASE.grid.shape, CASE.grid.affine + np.outer([7, -9, 5, 0], [0, 0, 0, 1]))
    earlier = changed(phantom(0, 4.0, lesions=THREE_LESIONS), lambda data: data, moved)
    assert check_same_patient(CASE, earlier) == ()
    with pytest.raises(InputError, match=r"another patient.*--use trust=earlier"):
        check_same_patient(CASE, phantom(1, 4.0))
    [caution] = check_same_patient(CASE, changed(CASE, lambda data: data[::-1]), trust=["earlier"])
    assert caution.concern is Concern.CHECK_OVERRULED
    assert "mirror image" in caution.text


@pytest.mark.slow
def test_real_masks_fit_their_own_scans_alone(patients):
    case, other = patients
    labels = case.reference.data
    for fitting in (
        labels,
        labels == 3,
        ndimage.maximum_filter(labels, 5),
        ndimage.minimum_filter(labels, 7),
    ):
        assert check_mask_fits(case, LabelMap(fitting.astype(np.uint8), case.grid), "seg") == ()
    with pytest.raises(InputError, match="seg looks mirrored"):
        check_mask_fits(case, LabelMap(labels[::-1], case.grid), "seg")
    for axes, sides in ((1, "front and back"), (2, "top and bottom"), ((0, 1), "both left and right")):
        with pytest.raises(InputError, match=f"seg looks turned over: it fits the scans only with {sides}"):
            check_mask_fits(case, LabelMap(np.flip(labels, axes), case.grid), "seg")
    with pytest.raises(InputError, match="seg does not fit the scans"):
        check_mask_fits(case, other.reference, "seg")
    [caution] = check_mask_fits(case, other.reference, "seg", trust=["mask"])
    assert caution.concern is Concern.CHECK_OVERRULED


def test_a_tumour_that_no_given_sequence_shows_keeps_its_mask():
    healthy = phantom(0, 4.0, lesions=())
    t1ce_alone = replace(healthy, sequences={"t1ce": healthy.sequences["t1ce"]})
    assert check_mask_fits(t1ce_alone, CASE.reference, "seg") == ()


@pytest.mark.parametrize("axis", range(3))
def test_scans_that_end_inside_the_tumour_give_a_lower_bound(axis):
    assert cut_off_cautions(CASE, CASE.reference) == ()
    middle = int(ndimage.center_of_mass(CASE.reference.data)[axis])
    box = tuple(slice(0, middle if other == axis else size) for other, size in enumerate(CASE.grid.shape))
    cropped = changed(CASE, lambda data: data[box], CASE.grid.cropped(box))
    zeroed = changed(CASE, lambda data: np.where(np.indices(data.shape)[axis] < middle, data, 0))
    for case in (cropped, zeroed):
        [caution] = cut_off_cautions(case, CASE.reference.on(cropped.grid))
        assert caution.concern is Concern.TUMOUR_CUT_OFF
        assert "lower bounds" in caution.text


def test_one_oblique_sequence_may_end_inside_the_tumour():
    tilt = np.array([[1, 0, 0, 0], [0, 0.98, -0.2, 0], [0, 0.2, 0.98, 0], [0, 0, 0, 1]])
    short = Upload(Grid((*CASE.grid.shape[:2], 26), CASE.grid.affine), tilt)
    case = replace(CASE, origin=Origin({"t1ce": Upload(CASE.grid), "flair": short}, "t1ce"))
    [caution] = cut_off_cautions(case, CASE.reference)
    assert "scanned in FLAIR" in caution.text
