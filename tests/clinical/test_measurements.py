import nibabel as nib
import numpy as np
import pytest

from benchmarks.validity.diameters import brute_force
from engine.clinical.lines import Plane
from engine.clinical.measurements import Criteria, measure
from engine.imaging.grid import Grid
from engine.imaging.tumour_types import GLIOMA_RULES, METASTASIS_RULES, TumourType
from engine.imaging.volume import LabelMap
from engine.reporting.case.report import numbers_of
from tests.clinical.shapes import FINE, SHELLS, Space, ball, report_of, ring, turned
from tests.support import shared

MIDLINE = Plane((1, 0, 0), (0, 0, 0))
GLIOMA = Criteria(GLIOMA_RULES)
METASTASIS = Criteria(METASTASIS_RULES)
LEFT = (-30, 0, 0)


def diameters(mask, criteria=GLIOMA):
    return [
        (target.longest_mm, target.perpendicular_mm) for target in measure(mask, MIDLINE, criteria).targets
    ]


def is_measurable(mask, criteria):
    return numbers_of(measure(mask, MIDLINE, criteria))["measurable"]


@pytest.mark.parametrize(
    "storage",
    [
        {"axes": np.eye(3)},
        {"axes": np.diag([0.9, 0.9, 4.0])},
        {"axes": np.diag([-1.0, -1.2, 1.5])},
        {"axes": np.eye(3)[:, [1, 2, 0]] * [1, -1, 2]},
        {"axes": turned("xy", [20, -12]) * [1, 1, 2]},
        {"head": turned("z", 15), "shift": 35, "axes": np.eye(3)},
        {"head": turned("z", -15), "shift": 20, "axes": np.diag([-1.0, 1, 3])},
    ],
)
def test_a_left_lesion_of_known_size_in_any_storage(storage):
    space = Space(**storage)
    report = report_of(mask=space.mask(ring((-26.3, 10.2, 0.4))), scan=space.scan())
    found = report.measured
    whole, core, necrosis = (4 / 3 * np.pi * np.prod(radii) / 1000 for _, radii in SHELLS)
    assert found.volumes_ml == pytest.approx({"WT": whole, "TC": core, "ET": core - necrosis}, rel=0.04)
    assert (found.lesion_count, found.side, found.left_share, found.crosses_midline) == (1, "left", 1, False)
    [target] = found.targets
    assert (target.longest_mm, target.perpendicular_mm) == pytest.approx((36, 24), abs=1)
    assert found.lesions[0].diameters == target
    midline = report.findings.midline
    assert midline.normal == pytest.approx(storage.get("head", np.eye(3))[:, 0], abs=0.02)
    assert midline.right_of(np.array([space.shift, 0, 0])) == pytest.approx(0, abs=0.7)


def test_the_share_of_each_side_in_a_tilted_head():
    space = Space(np.eye(3) * 1.5, turned("yz", [10, 15]), 20)
    midline = report_of(scan=space.scan()).findings.midline
    for x, side, left in [(0, "bilateral", 0.5), (5, "bilateral", 0.316), (10, "right", 0.156)]:
        found = measure(space.mask(ring((x, 0, 0))), midline, GLIOMA)
        assert (found.side, found.crosses_midline) == (side, True)
        assert found.left_share == pytest.approx(left, abs=0.03)


def test_specks_count_only_as_metastases_and_two_sides_are_no_crossing():
    lesions = [ring(LEFT, 0.6), ring((30, 0, 0), 0.6), ring((20, 50, 0), 0.12)]
    glioma = report_of(*lesions).measured
    metastasis = report_of(*lesions, tumour_type=TumourType.METASTASIS).measured
    assert (glioma.lesion_count, metastasis.lesion_count) == (2, 3)
    assert (glioma.side, glioma.crosses_midline) == ("bilateral", False)
    assert [metastasis.is_measurable(target) for target in metastasis.targets] == [True, True, False]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("regions", [("WT", "TC", "ET"), ("WT", "ET"), ("ET",)])
def test_a_rim_that_is_broken_in_its_widest_slices_is_measured_across(axis, regions):
    mask = FINE.mask(ring(LEFT)).cropped()
    from_middle = np.abs(
        np.moveaxis(np.indices(mask.data.shape), 0, -1) - np.subtract(mask.data.shape, 1) / 2
    )
    gap = (from_middle[..., axis] < 2) & (from_middle[..., 2] < 6)
    mask.data[gap & (mask.data == 3)] = 1
    if "TC" not in regions:  # necrosis is then unmarked
        mask.data[mask.data == 1] = 0
    if "WT" not in regions:
        mask.data[mask.data == 2] = 0
    [found] = diameters(LabelMap(mask.data, mask.grid, regions))
    assert found == pytest.approx((36, 24), abs=1.5)


def test_two_spots_in_one_non_enhancing_core_are_not_measured_as_one():
    mask = FINE.mask(ball(LEFT, 50, label=1), ball((-30, 15, 0), 12), ball((-30, -15, 0), 8))
    assert np.ravel(diameters(mask)) == pytest.approx([12, 12, 8, 8], abs=1)


@pytest.mark.slow
def test_a_real_broken_rim_agrees_with_brute_force():
    image = nib.load(shared("sample/TCGA-02-0011/TCGA-02-0011_1998.02.01_seg.nii.gz"))
    mask = LabelMap(np.minimum(image.dataobj, 3).astype(np.uint8), Grid(image.shape, image.affine)).cropped()
    assert diameters(mask)[0] == pytest.approx(brute_force(mask), abs=2)
    assert diameters(mask)[0][1] > 45


@pytest.mark.parametrize("criteria", [GLIOMA, METASTASIS])
@pytest.mark.parametrize(
    "lesion",
    [
        ball(LEFT, 34) + ball(LEFT, 30, label=0),
        ball(LEFT, 60, label=2) + ball(LEFT, 34) + ball(LEFT, 30, label=0),
        ball(LEFT, 16) + ball(LEFT, 12, label=0),
        ball(LEFT, 38) + ball(LEFT, 30, label=0),
        ball(LEFT, 34) + ball(LEFT, 30, label=0) + ball((-30, 17, 0), 30, label=0),
        ball(LEFT, (3, 14, 14)),
    ],
    ids=["2 mm rim", "in oedema", "small cavity", "4 mm rim", "open rim", "14 x 3 mm"],
)
def test_what_is_not_measurable(lesion, criteria):
    assert is_measurable(FINE.mask(lesion), criteria) is False


def test_a_rim_in_thick_slices_is_not_measurable():
    space = Space(np.diag([1.0, 1, 5]))
    assert not is_measurable(space.mask(ball(LEFT, 34), ball(LEFT, 30, label=0)), GLIOMA)


def test_the_same_rim_around_necrosis_and_a_nodule_on_a_cavity_are_measurable():
    [around_necrosis] = diameters(FINE.mask(ball(LEFT, 34), ball(LEFT, 30, label=1)))
    assert around_necrosis == pytest.approx((34, 34), abs=1)
    [nodule] = diameters(FINE.mask(ball(LEFT, 34), ball(LEFT, 30, label=0), ball((-30, 17, 0), 14)))
    assert nodule == pytest.approx((15, 14), abs=2.5)


def test_a_hollow_in_a_mask_without_necrosis_is_a_cavity_only_after_treatment():
    hollow = FINE.mask(ball(LEFT, 34), ball(LEFT, 30, label=0))
    mask = LabelMap(hollow.data, hollow.grid, ("ET",))
    assert is_measurable(mask, GLIOMA)
    assert not is_measurable(mask, Criteria(GLIOMA_RULES, treated=True))


def test_the_least_measurable_size_goes_by_type_and_slice_thickness():
    narrow = FINE.mask(ball(LEFT, (7, 14, 14)))
    assert (is_measurable(narrow, GLIOMA), is_measurable(narrow, METASTASIS)) == (False, True)
    for thickness, expected in ((5, True), (7, False)):
        space = Space(np.diag([1.0, 1, thickness]))
        report = report_of(mask=space.mask(ball(LEFT, 12)), scan=space.scan())
        assert report.to_dict()["rano"][0]["measurable"] is expected


def test_a_binary_mask_says_nothing_of_enhancement():
    plain = report_of(ball((26, 0, 0), 30, label=1), regions=("WT",)).to_dict()
    assert (plain["side"], plain["volumes_ml"]["ET"], plain["rano"]) == ("right", None, [])
