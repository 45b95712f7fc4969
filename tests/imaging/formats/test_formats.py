import csv
import gzip
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from engine.errors import InputError
from engine.imaging.formats.images import open_image
from engine.imaging.grid import regrid
from engine.workflows.cases.inspecting import inspect_file
from tests.support import phantom, read_folder, save, shared, truncate

NOISE = np.random.default_rng(0).integers(0, 1000, (20, 20, 20)).astype(np.int16)


def test_awkward_files_read_as_the_reference_says():
    folder = shared("formats")
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) > 20
    for row in rows:
        path = folder / row["file"]
        if "RGB" in row["what"]:
            with pytest.raises(InputError, match="colour"):
                open_image(path).voxels()
            continue
        facts = inspect_file(path)
        assert facts["shape"] == [int(size) for size in row["shape"].split()], path
        assert facts["spacing_mm"] == pytest.approx(np.array(row["spacing_mm"].split(), float), abs=1e-3), (
            path
        )
        assert (facts["orientation"] or "undefined") == row["orientation"], path
        if row["affine_ras_3x4"]:
            expected = np.array(row["affine_ras_3x4"].split(), float).reshape(3, 4)
            assert open_image(path).affine[:3] == pytest.approx(expected, abs=1e-3), path
        if "true 4-D" in row["what"]:
            with pytest.raises(InputError, match="time series"):
                open_image(path).voxels()
        odd = any(word in row["what"] for word in ("should warn", "shear", "NaN", "true 4-D"))
        assert bool(facts["warnings"]) == odd, path
        if "true 4-D" not in row["what"] and row["nan_voxels"] == "0":
            assert open_image(path).voxels()[0].mean() == pytest.approx(float(row["mean"]), rel=1e-4), path


@pytest.mark.parametrize("name", ["t1.nii", "t1.nii.gz"])
def test_a_truncated_file_is_named(tmp_path, name):
    truncate(save(tmp_path / name, NOISE))
    with pytest.raises(InputError, match=f"{name} is truncated"):
        open_image(tmp_path / name).voxels()


def test_a_flipped_bit_is_caught_by_the_checksum(tmp_path):
    content = bytearray(gzip.compress(nib.Nifti1Image(NOISE, np.eye(4)).to_bytes(), 0))
    content[-100] ^= 1
    (tmp_path / "t1.nii.gz").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        open_image(tmp_path / "t1.nii.gz").voxels()


@pytest.mark.parametrize("content", [b"", b"not a scan" * 100])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "t1.nii").write_bytes(content)
    with pytest.raises(InputError, match="no readable NIfTI header"):
        open_image(tmp_path / "t1.nii")


def test_a_huge_volume_is_refused_from_its_header(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "t1.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="over the limit"):
        open_image(tmp_path / "t1.nii").voxels()


def test_nan_is_counted_and_read_as_background(tmp_path):
    data = NOISE.astype(np.float32)
    data[0, 0, :3] = np.nan
    voxels, [warning] = open_image(save(tmp_path / "t1.nii", data)).voxels()
    assert np.array_equal(voxels, np.nan_to_num(data))
    assert "3 NaN" in warning.text


def test_metres_become_millimetres(tmp_path):
    image = nib.Nifti1Image(NOISE, np.diag([0.002, 0.002, 0.002, 1]))
    image.header.set_xyzt_units("meter")
    nib.save(image, tmp_path / "t1.nii")
    assert open_image(tmp_path / "t1.nii").grid.spacing_mm == pytest.approx([2, 2, 2])


def test_one_head_in_every_format_and_axis_order_has_the_same_voxels_in_the_same_place():
    folder = shared("formats")
    base = open_image(folder / "niftispace/RAS.nii.gz")
    for path in [*folder.glob("niftispace/*.gz"), folder / "derived/PIR.mha", folder / "derived/SPL.nrrd"]:
        other = open_image(path)
        assert np.allclose(regrid(other.voxels()[0], other.grid, base.grid), base.voxels()[0], atol=1e-4), (
            path
        )


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd", ".hdr"])
def test_a_case_in_another_format_reads_the_same_from_a_zip(case_folder, tmp_path, suffix):
    for path in list(case_folder.iterdir()):
        sitk.WriteImage(sitk.ReadImage(path), str(path).replace(".nii.gz", suffix))
        path.unlink()
    case = read_folder(Path(shutil.make_archive(tmp_path / "p", "zip", case_folder)))
    assert np.array_equal(case.sequences["t2"].data, phantom().sequences["t2"].data)
    assert np.array_equal(case.reference.data, phantom().reference.data)
    assert np.allclose(case.grid.affine, phantom().grid.affine)


def test_freesurfers_mgz_has_the_voxels_and_place_that_nibabel_wrote(tmp_path):
    affine = np.array([[-1.0, 0, 0, 5], [0, 0, 2, -7], [0, -1.5, 0, 9], [0, 0, 0, 1]])
    data = NOISE.astype(np.int16)
    nib.save(nib.MGHImage(data, affine), tmp_path / "T1.mgz")
    image = open_image(tmp_path / "T1.mgz")
    assert np.array_equal(image.voxels()[0], data)
    assert np.allclose(image.affine, affine, atol=1e-4)
    truncate(tmp_path / "T1.mgz")
    with pytest.raises(InputError, match=r"T1\.mgz is truncated"):
        open_image(tmp_path / "T1.mgz").voxels()
    (tmp_path / "T2.mgh").write_text("no image " * 100)
    with pytest.raises(InputError, match=r"T2\.mgh has no readable MGH header"):
        open_image(tmp_path / "T2.mgh")


def test_a_header_cannot_name_a_file_of_another_folder(tmp_path):
    (tmp_path / "t1.mhd").write_text(
        "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = ../x"
    )
    with pytest.raises(InputError, match="another folder"):
        open_image(tmp_path / "t1.mhd")
