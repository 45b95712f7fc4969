import os
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from engine.errors import InputError
from engine.imaging.grid import Grid
from engine.imaging.origin import Upload
from engine.imaging.preprocessing import brain_extraction
from engine.imaging.preprocessing.bias import bias_field
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.preprocessing.registration import moved_mm
from engine.imaging.skull import has_skull, is_whole_head
from engine.imaging.volume import Volume
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment
from tests.support import clinic_scans, dice, load, phantom, read_folder, reorient, save, shared


def write_raw(folder, roles=("t1ce", "flair")):
    for role in roles:
        scan = clinic_scans()[role][0]
        save(folder / f"{role}.nii.gz", scan.data, scan.grid.affine)
    return folder


def truth_on(role):
    """The phantom's labels as they lie in one of its degraded scans."""
    return clinic_scans()[role][1].returned(phantom().reference)


@pytest.mark.slow
def test_a_raw_study_is_aligned_and_its_reference_follows_the_series_it_was_drawn_on(tmp_path):
    save(write_raw(tmp_path) / "seg.nii.gz", truth_on("flair").data, truth_on("flair").grid.affine)
    case, (_, fixed), (_, moving) = read_folder(tmp_path), clinic_scans()["t1ce"], clinic_scans()["flair"]
    error = case.origin.uploads["flair"].motion @ np.linalg.solve(moving.motion, fixed.motion)
    assert moved_mm(error, np.zeros(3)) < 1 < 5 < moved_mm(case.origin.uploads["flair"].motion, np.zeros(3))
    assert (
        dice(
            replace(phantom().reference, grid=Upload(phantom().grid, np.linalg.inv(fixed.motion)).placed).on(
                case.grid
            ),
            case.reference,
        )
        > 0.88
    )
    assert not case.has_skull
    assert [bool(step.picture) for step in case.origin.steps] == [True] * 5
    assert "5 mm apart" in case.warnings[0].text


@pytest.mark.slow
def test_the_mask_is_on_the_uploaded_grid_and_the_same_after_any_lossless_saving(run, tmp_path):
    write_raw(tmp_path / "in/a")
    for path in list(write_raw(tmp_path / "in/b").iterdir()):
        scaled = sitk.Cast(sitk.ReadImage(reorient(path, "SPL")), sitk.sitkFloat32) * 3.7
        sitk.WriteImage(scaled, str(path).replace(".nii.gz", ".nrrd"))
        path.unlink()
    run("segment", tmp_path / "in", "--out", tmp_path)
    mask, scan = nib.load(tmp_path / "a.nii.gz"), nib.load(tmp_path / "in/a/t1ce.nii.gz")
    assert mask.shape == scan.shape
    assert np.allclose(mask.affine, scan.affine, atol=1e-4)
    assert dice(truth_on("t1ce"), replace(truth_on("t1ce"), data=load(tmp_path / "a.nii.gz"))) > 0.8
    other = reorient(tmp_path / "b.nii.gz", nib.aff2axcodes(mask.affine))
    assert np.array_equal(load(other), load(tmp_path / "a.nii.gz"))


@pytest.mark.slow
def test_a_mask_that_fits_two_series_that_moved_is_asked_about(case_folder):
    for role in ("t1", "flair"):
        (case_folder / f"{role}.nii.gz").unlink()
    save(case_folder / "t2.nii.gz", np.roll(phantom().sequences["t2"].data, 4, axis=0), phantom().grid.affine)
    with pytest.raises(InputError, match="Say which it was drawn on"):
        read_folder(case_folder)
    case = read_folder(case_folder, **{"drawn-on": "t1ce"})
    assert case.origin.uploads["t2"].motion[:3, 3] == pytest.approx([-8, 0, 0], abs=0.4)
    assert np.array_equal(case.output.returned(case.reference).data, phantom().reference.data)


@pytest.mark.slow
def test_the_healthy_head_has_a_brain_and_no_tumour():
    case = read_folder(shared("dicom/studyforrest_t1_defaced.zip"))
    assert sorted(case.output.grid.shape) == [274, 384, 384]
    assert sorted(case.output.grid.spacing_mm) == pytest.approx([0.667, 0.667, 0.7], abs=1e-3)
    assert 1300 < foreground(case)[0].sum() / 1000 < 1900
    assert not next(segment(case, [find_model("cascade-unet")])).mask.data.any()


@pytest.mark.slow
def test_n4_finds_a_known_field():
    scan = phantom().sequences["t1"]
    field = np.exp(np.linspace(-0.3, 0.3, scan.grid.shape[1]))[:, None] * np.ones(scan.grid.shape)
    brain = scan.data > 0
    left = np.log(bias_field(scan.data * field, brain, scan.grid) / field)[brain]
    assert left.std() < 0.35 * np.log(field[brain]).std()


@pytest.mark.slow
def test_a_head_is_told_from_a_brain_even_a_childs_and_from_a_stack_of_unrelated_slices():
    head = clinic_scans()["t1"][0]
    small = Volume(
        head.data * (head.data > 30), Grid(head.grid.shape, head.grid.affine @ np.diag([0.7, 0.7, 0.7, 1]))
    )
    assert (has_skull(head), has_skull(small), has_skull(phantom().sequences["t1"])) == (True, True, False)
    shuffled = Volume(head.data[:, :, np.random.default_rng(0).permutation(head.grid.shape[2])], head.grid)
    assert (is_whole_head(head), is_whole_head(shuffled)) == (True, False)


@pytest.mark.slow
def test_a_scan_that_keeps_its_skull_is_never_segmented(run, tmp_path):
    output = run(
        "segment",
        write_raw(tmp_path / "a", ["flair"]),
        "--use",
        "extractor=none",
        "--out",
        tmp_path,
        status=2,
    )
    assert "still has its skull" in output.err


@pytest.mark.slow
def test_an_extraction_that_finds_almost_nothing_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(brain_extraction, "_deepbet", lambda scan: scan.data > np.percentile(scan.data, 99.9))
    with pytest.raises(InputError, match="not plausible"):
        read_folder(write_raw(tmp_path, ["t1ce"]))


@pytest.mark.slow
def test_hd_bet_is_called_if_it_is_installed(tmp_path, monkeypatch):
    """A stand-in with HD-BET's options draws a ball of 65 mm."""
    (program := tmp_path / "hd-bet").write_text(
        f"""#!{sys.executable}
import sys, nibabel as nib, numpy as np
option = lambda name: sys.argv[sys.argv.index(name) + 1]
head = nib.load(option("-i"))
ball = sum((at - size / 2) ** 2 for at, size in zip(np.indices(head.shape, sparse=True), head.shape)) < 65**2
nib.save(nib.Nifti1Image(np.uint8(ball), head.affine), option("-o")[:-7] + "_bet.nii.gz")
"""
    )
    program.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    case = read_folder(write_raw(tmp_path / "a", ["t1ce"]), extractor="hd-bet")
    assert foreground(case)[0].sum() == pytest.approx(4 / 3 * np.pi * 65**3, rel=0.01)
