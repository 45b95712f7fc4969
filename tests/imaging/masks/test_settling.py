"""A scheme is assumed only where the mask, its scan or its cohort supports it."""

import csv
import json

import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.masks import encode_mask, mask_of_values
from engine.imaging.loading.placing import place_mask
from engine.imaging.masks.opening import open_mask
from engine.imaging.masks.settling import settled
from engine.imaging.origin import Origin, Step, Upload
from engine.imaging.volume import Volume
from tests.support import phantom, save, shared, write_case

CASE = phantom(spacing_mm=4.0)
TRUTH = CASE.reference
ALL = ("WT", "TC", "ET")
# The values that stand for background, core, oedema and enhancing tumour.
BRATS = (0, 1, 2, 4)
DECATHLON = (0, 2, 1, 3)
HD_GLIO = (0, 0, 1, 2)
FILLED_HD_GLIO = (0, 2, 1, 2)
PED = (0, 2, 4, 1)


def read(values, t1ce=None, name="mask.nii.gz"):
    return settled(mask_of_values(np.uint8(values)[TRUTH.data], TRUTH.grid, name, None), t1ce)


@pytest.mark.parametrize(
    ("values", "sequence", "tissues", "regions"),
    [
        (BRATS, None, (0, 1, 2, 3), ALL),
        ((0, 1, 2, 1), None, (0, 1, 2, 1), ALL),
        ((0, 1, 2, 1), "t1", (0, 1, 2, 1), ALL),
        (HD_GLIO, None, (0, 0, 2, 3), ("WT", "ET")),
        (FILLED_HD_GLIO, "t1ce", (0, 3, 2, 3), ("WT", "ET")),
        ((0, 2, 2, 2), "t1ce", (0, 2, 2, 2), ("WT",)),
    ],
)
def test_what_the_evidence_settles(values, sequence, tissues, regions):
    """The T1 stands in for the T1ce of a tumour that does not enhance."""
    given = read(values, CASE.sequences.get(sequence))
    assert np.array_equal(given.mask.data, np.uint8(tissues)[TRUTH.data])
    assert given.mask.regions == regions
    assert given.assumed


@pytest.mark.parametrize(
    ("values", "sequence", "message"),
    [
        (DECATHLON, None, "Label 2 lies inside label 1"),
        (FILLED_HD_GLIO, None, "may be HD-GLIO's enhancing tumour, or the Decathlon's core"),
        (FILLED_HD_GLIO, "t1", "does not enhance, as the Decathlon's core"),
        ((0, 3, 1, 3), None, "may be BraTS's core, or the Decathlon's oedema"),
        (PED, None, "Label 2 lies inside label"),
        ((0, 3, 2, 1), "t1ce", "darker on T1ce than label 1"),
        ((0, 0, 2, 1), "t1ce", "Label 1 enhances on T1ce"),
    ],
)
def test_what_it_contradicts_or_leaves_open_is_asked_about(values, sequence, message):
    with pytest.raises(InputError, match=message):
        read(values, CASE.sequences.get(sequence))


def test_a_name_of_brats_ped_settles_only_the_scheme_that_has_label_4():
    assert np.array_equal(read(PED, name="BraTS-PED-00001-000-seg.nii.gz").mask.data, TRUTH.data)
    with pytest.raises(InputError, match="no single usual meaning"):
        read((0, 1, 2, 3), name="BraTS-PED-00001-000-seg.nii.gz")


@pytest.mark.parametrize(("values", "moved_mm"), [((0, 1, 1, 1), 1.5), (BRATS, 0)])
def test_after_a_slight_movement_a_mask_follows_the_series_that_its_kind_is_drawn_on(
    tmp_path, values, moved_mm
):
    motion = np.eye(4)
    motion[0, 3] = 1.5
    grid = TRUTH.grid.respaced(2.0)
    uploads = {"t1ce": Upload(grid), "flair": Upload(grid, motion)}
    case = Case(
        "c", {"t1ce": Volume(np.ones(grid.shape), grid)}, origin=Origin(uploads, "t1ce", (Step("", ""),))
    )
    path = save(tmp_path / "mask.nii.gz", np.uint8(values)[TRUTH.on(grid).data], grid.affine)
    placed = place_mask(NamedFile(path, path.name), case, None, None)
    assert np.array_equal(placed.mask.data > 0, np.roll(TRUTH.on(grid).data > 0, round(moved_mm / 2), 0))
    assert "by 1.5 mm at the tumour" in placed.warnings[0].text


def score(run, tmp_path, predictions, status=0):
    for case, values in predictions.items():
        save(tmp_path / f"truth/{case}.nii.gz", TRUTH.data, TRUTH.grid.affine)
        save(tmp_path / f"out/{case}.nii.gz", np.uint8(values)[TRUTH.data], TRUTH.grid.affine)
    output = run("score", tmp_path / "truth", tmp_path / "out", status=status)
    rows = csv.DictReader(output.out.splitlines())
    return {(row["case"], row["region"]): float(row["dice"]) for row in rows}, output.err


def test_the_other_masks_settle_hd_glio(run, tmp_path):
    dice, notes = score(run, tmp_path, {"a": HD_GLIO, "b": FILLED_HD_GLIO, "c": (0, 1, 1, 1)})
    assert (dice["a", "ET"], dice["b", "WT"], dice["c", "ET"]) == (1, 1, 0)
    assert ("a", "TC") not in dice
    assert "Predictions are read as HD-GLIO" in notes


def test_a_model_that_draws_only_oedema_on_one_case_has_missed_its_core(run, tmp_path):
    dice, _ = score(run, tmp_path, {"a": BRATS, "b": (0, 2, 2, 2)})
    assert (dice["b", "WT"], dice["b", "TC"]) == (1, 0)


def test_a_prediction_in_decathlon_labels_is_stopped_even_among_right_ones(run, tmp_path):
    dice, errors = score(run, tmp_path, {"a": BRATS, "b": BRATS, "c": DECATHLON}, status=2)
    assert {case for case, _ in dice} == {"a", "b"}
    assert "c.nii.gz are in doubt. Label 2 lies inside label 1" in errors


@pytest.mark.parametrize("cases", [["p_seg"], ["p", "p_seg", "q_mask"], ["a_t1", "b_t2"], ["seg", "x_et"]])
def test_score_takes_what_segment_writes_for_any_name(run, tmp_path, cases):
    (tmp_path / "out").mkdir()
    for case in cases:
        save(tmp_path / f"cases/{case}/{case}_seg.nii.gz", TRUTH.data, TRUTH.grid.affine)
        (tmp_path / f"out/{case}.nii.gz").write_bytes(encode_mask(TRUTH))
    rows = list(csv.DictReader(run("score", tmp_path / "cases", tmp_path / "out").out.splitlines()))
    assert [row["case"] for row in rows if row["region"] == "ET"] == cases


@pytest.mark.slow
def test_a_report_on_label_2_alone_does_not_assess_enhancement(run, tmp_path):
    mask = save(tmp_path / "mask.nii.gz", np.uint8([0, 2, 2, 2])[TRUTH.data], TRUTH.grid.affine)
    outputs = ["--json", tmp_path / "report.json"]
    output = run("report", write_case(tmp_path / "c", CASE), "--mask", mask, "--post-operative", *outputs)
    volumes = json.loads((tmp_path / "report.json").read_text())["volumes_ml"]
    assert [region for region, ml in volumes.items() if ml is not None] == ["WT"]
    assert " 0.0 ml" not in output.out


@pytest.mark.slow
def test_real_masks_are_read_as_brats_and_their_hd_glio_versions_as_hd_glio():
    folders = sorted(path for path in shared("sample").iterdir() if path.is_dir())
    assert len(folders) == 7
    for folder in folders:
        [path] = folder.glob("*seg*")
        scan = open_image(next(folder.glob("*t1c*")))
        t1ce = Volume(scan.voxels()[0], scan.grid)
        given = settled(open_mask(NamedFile(path, path.name), None), t1ce)
        assert given.assumed.startswith("BraTS")
        if given.mask.region("ET").any():
            as_hd_glio = mask_of_values(np.uint8(HD_GLIO)[given.mask.data], scan.grid, path.name, None)
            assert np.array_equal(settled(as_hd_glio, t1ce).mask.region("ET"), given.mask.region("ET"))
