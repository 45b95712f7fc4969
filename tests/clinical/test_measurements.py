from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from engine.clinical.change import change_between
from engine.imaging.case import Case
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap, Volume
from engine.reporting.case.report import CaseReport, is_post_operative

SHELLS = ((2, (20, 26, 18)), (3, (12, 18, 10)), (1, (7, 12, 6)))


def turned(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_matrix()


def report_of(lesions, axes=np.eye(3) * 1.0, head=np.eye(3), shift=0, **more):  # noqa: B008
    """An ellipsoid brain with a fissure. `axes` are the voxels', and each lesion is a centre and a size."""
    shape = tuple((210 / np.linalg.norm(axes, axis=0)).astype(int).tolist())
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes, -axes @ np.divide(shape, 2)])
    indices = np.ogrid[tuple(map(slice, shape))]
    to_head = np.float32(head.T @ (affine[:3] - np.outer([shift, 0, 0], [0, 0, 0, 1])))
    place = [sum(row[axis] * np.float32(indices[axis]) for axis in range(3)) + row[3] for row in to_head]

    def ellipsoid(centre, radii):
        return (
            sum(
                ((at - middle) / radius) ** 2 for at, middle, radius in zip(place, centre, radii, strict=True)
            )
            < 1
        )

    labels = np.zeros(shape, np.uint8)
    for centre, size in lesions:
        for label, radii in SHELLS:
            labels[ellipsoid(centre, np.multiply(radii, size))] = label
    scan = ellipsoid((0, 0, 0), (66, 84, 58)) * np.where(
        np.abs(place[0]) < 1.5, 40, 100 + 30 * labels
    ).astype(np.int16)
    grid = Grid(shape, affine)
    return CaseReport(Case("phantom", {"t1ce": Volume(scan, grid)}), LabelMap(labels, grid), "drawn", **more)


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"axes": np.diag([0.9, 0.9, 4.0])},
        {"axes": np.diag([-1.0, -1.2, 1.5])},
        {"axes": np.diag([1.0, 1.0, 1.0])[:, [1, 2, 0]] * [1, -1, 2]},
        {"axes": turned("xy", [20, -12]) * [1, 1, 2]},
        {"head": turned("z", 15), "shift": 35},
        {"head": turned("z", -15), "shift": 20, "axes": np.diag([-1.0, 1, 3])},
    ],
)
def test_a_left_lesion_of_known_size_in_any_storage(storage):
    report = report_of([((-26, 10, 0), 1)], **storage)
    found = report.measured
    whole, core, necrosis = (4 / 3 * np.pi * np.prod(radii) / 1000 for _, radii in SHELLS)
    assert found.volumes_ml == pytest.approx({"WT": whole, "TC": core, "ET": core - necrosis}, rel=0.04)
    assert (found.lesion_count, found.side, found.left_share, found.crosses_midline) == (1, "left", 1, False)
    [target] = found.targets
    assert (target.longest_mm, target.perpendicular_mm) == pytest.approx((36, 24), abs=1)
    assert found.lesions[0].diameters == target
    assert report.midline.normal == pytest.approx(storage.get("head", np.eye(3))[:, 0], abs=0.02)
    assert report.midline.right_of(np.array([storage.get("shift", 0), 0, 0])) == pytest.approx(0, abs=0.7)


@pytest.mark.parametrize(
    ("x", "side", "left"), [(0, "bilateral", 0.5), (5, "bilateral", 0.316), (10, "right", 0.156)]
)
def test_the_share_of_each_side_in_a_tilted_head(x, side, left):
    found = report_of([((x, 0, 0), 1)], np.eye(3) * 1.5, turned("yz", [10, 15]), 20).measured
    assert (found.side, found.left_share, found.crosses_midline) == (
        side,
        pytest.approx(left, abs=0.03),
        True,
    )


def test_specks_count_only_as_metastases_and_two_sides_are_no_crossing():
    lesions = [((-30, 0, 0), 0.6), ((30, 0, 0), 0.6), ((20, 50, 0), 0.12)]
    glioma, metastasis = (report_of(lesions, rules=rules).measured for rules in ("glioma", "metastasis"))
    assert (glioma.lesion_count, metastasis.lesion_count) == (2, 3)
    assert (glioma.side, glioma.crosses_midline) == ("bilateral", False)
    assert [metastasis.is_measurable(one) for one in metastasis.targets] == [True, True, False]


@pytest.mark.parametrize(
    ("before", "after", "category"),
    [
        (1, 1.05, "stable"),
        (1, 1.2, "larger"),
        (1, 0.8, "stable"),
        (1, 0.6, "smaller"),
        (None, 1, "larger"),
        (1, None, "smaller"),
        (None, None, "too small to measure"),
    ],
)
def test_size_categories(before, after, category):
    both = [
        report_of([((-26, 0, 0), size)] if size else [], np.eye(3) * 1.5).measured for size in (before, after)
    ]
    assert change_between("then", *both).category == category
    assert change_between("then", *both, held_back=True).category is None


def test_a_binary_mask_says_nothing_of_enhancement():
    report = report_of([((26, 0, 0), 1)], np.eye(3) * 2)
    plain = replace(report, mask=LabelMap(report.mask.data.clip(0, 1), report.mask.grid, ("WT",))).plain()
    assert (plain["side"], plain["volumes_ml"]["ET"], plain["rano"]) == ("right", None, [])


def test_treatment_in_peoples_words():
    assert all(map(is_post_operative, ["Post-op", "postoperative", "treated", "resected", "recurrent"]))
    assert not any(map(is_post_operative, [None, "untreated", "pre-op", "not treated", "treatment-naive"]))
