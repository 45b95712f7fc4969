import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pydicom
import pytest
from pydicom import encaps, uid
from pydicom.data import get_testdata_file

from engine.errors import InputError
from engine.imaging.discovery.found import left_over_notes
from engine.imaging.discovery.search import files_in
from engine.imaging.formats.images import open_image
from engine.imaging.grid import regrid
from engine.workflows.cases.finding import find_cases
from tests.imaging.dicom.support import rewrite, tiny_series
from tests.support import ROOT, save

DERIVED = ["DERIVED", "SECONDARY", "MPR"]


def outcomes(folder):
    [case] = find_cases(folder)
    return [entry.role or entry.reason for entry in case.entries]


def voxels_of(folder, scan):
    [case] = find_cases(folder)
    image = open_image(case.on_disk(folder.parent)["t2"].path)
    return regrid(image.voxels()[0], image.grid, scan.grid)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ({"step_mm": 3}, "it covers less of the brain"),
        ({"step_mm": 20}, "its slices are thicker"),
        ({"ImageType": DERIVED}, "it is derived from another series"),
        ({"description": "AX T2_ND"}, "it is not distortion-corrected"),
    ],
)
def test_a_better_series_beats_a_later_one(tmp_path, other, reason):
    tiny_series(tmp_path, 1)
    tiny_series(tmp_path, 2, **other)
    assert outcomes(tmp_path) == ["t2", reason]


def test_the_last_repeat_is_chosen_and_the_user_can_change_it(tmp_path):
    tiny_series(tmp_path, 9)
    tiny_series(tmp_path, 10)
    [case] = find_cases(tmp_path)
    [caution] = case.cautions()
    assert caution.text.startswith(
        "T2 is Series 10 AX T2, rather than Series 9 AX T2 (it was repeated later)."
    )
    assert case.corrected({"t2": "9"}).by_role()["t2"].series.number == "9"


def test_contrast_is_judged_by_the_order_of_the_study_where_a_series_is_silent(tmp_path):
    for number, description in enumerate(("AX T1", "AX T1 +C", "3D MPRAGE"), 1):
        tiny_series(tmp_path / "silent", number, description)
        tiny_series(tmp_path / "agent in all", number, description, ContrastBolusAgent="Dotarem")
    assert outcomes(tmp_path / "silent") == ["t1", "t1ce", "it was scanned after the contrast was given"]
    assert outcomes(tmp_path / "agent in all") == ["t1", "it was repeated later", "t1ce"]


@pytest.mark.parametrize("image_type", [["ORIGINAL", "PRIMARY", "M"], DERIVED])
def test_a_planning_picture_in_a_stack_is_left_out(tmp_path, image_type):
    scan = tiny_series(tmp_path / "p")
    picture = pydicom.dcmread(tmp_path / "p/SE1/IM0000")
    picture.update({"SOPInstanceUID": "1.9", "ImageType": image_type})
    picture.update({"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "ImagePositionPatient": [90, 0, 0]})
    picture.save_as(tmp_path / "p/SE1/A")
    assert np.array_equal(voxels_of(tmp_path / "p", scan), scan.data)
    assert "1 planning picture in Series 1" in find_cases(tmp_path / "p")[0].cautions()[0].text


def deflate(file):
    file.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian


def fragment_jpeg_ls(file):
    file.compress(uid.JPEGLSLossless, generate_instance_uid=False)
    frames = list(encaps.generate_frames(file.PixelData, number_of_frames=1))
    file.PixelData = encaps.encapsulate(frames, fragments_per_frame=3)


@pytest.mark.parametrize("encode", [deflate, fragment_jpeg_ls])
def test_compressed_series_come_back_voxel_for_voxel(tmp_path, encode):
    scan = tiny_series(tmp_path / "p")
    rewrite(tmp_path / "p/SE1", encode)
    assert np.array_equal(voxels_of(tmp_path / "p", scan), scan.data)


@pytest.mark.slow
def test_12_bit_jpeg_is_decoded_and_rescaled_once(tmp_path):
    sample = pydicom.dcmread(get_testdata_file("JPGExtended.dcm", download=False))

    def as_jpeg(file):
        file.update(sample.group_dataset(0x0028))
        file.update({"PixelSpacing": [1, 1], "RescaleSlope": 2, "RescaleIntercept": 0})
        file["PixelData"] = sample["PixelData"]
        file.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit

    tiny_series(tmp_path / "p")
    rewrite(tmp_path / "p/SE1", as_jpeg)
    [case] = find_cases(tmp_path / "p")
    data, _ = open_image(case.on_disk(tmp_path)["t2"].path).voxels()
    # Of the picture that pydicom's own tests decode, whose rows dcm2niix stores from the bottom up.
    assert (data[140, 1023 - 420, 0], data[120, 1023 - 230, 7]) == (2 * 244, 2 * 95)

    damaged = tmp_path / "p/SE1/IM0003"
    content = damaged.read_bytes()
    damaged.write_bytes(content[:-3000] + b"\xff\xd9" + content[-2998:])
    with pytest.raises(InputError, match="AX T2 is damaged"):
        case.on_disk(tmp_path)


def test_dcm2niix_gives_its_reason_and_nothing_of_the_patient(tmp_path):
    tiny_series(tmp_path / "p")
    for path in (tmp_path / "p/SE1").iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(
        InputError, match=r"AX T2 does not convert .* says: .*File not large enough"
    ) as raised:
        find_cases(tmp_path / "p")[0].on_disk(tmp_path)
    assert not any(mark in str(raised.value) for mark in ("Synthetic", "4711093", "/"))


@pytest.mark.slow
def test_a_converter_does_not_outlive_a_killed_process(tmp_path):
    converter = ["sh", "-c", f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 30"]
    script = f"from engine.imaging.dicom.child_process import run_tied; run_tied({converter})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as parent:
        while not (tmp_path / "pid").exists() and parent.poll() is None:
            time.sleep(0.02)
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        parent.kill()
    deadline = time.monotonic() + 10
    with pytest.raises(psutil.NoSuchProcess):  # noqa: PT012
        while child.cmdline() and time.monotonic() < deadline:
            time.sleep(0.02)
        child.cmdline()


def test_a_dicomdir_stands_for_its_folder_and_other_images_are_told(tmp_path):
    tiny_series(tmp_path / "disc")
    tiny_series(tmp_path / "disc", 2, SOPClassUID=uid.CTImageStorage)
    shutil.copy(get_testdata_file("DICOMDIR", download=False), tmp_path / "disc")
    cases = find_cases(tmp_path / "disc/DICOMDIR")
    assert [(case.name, list(case.by_role())) for case in cases] == [("disc", ["t2"])]
    assert left_over_notes(cases) == ["Left out, as DICOM that is not MR: CT Image (8 files)."]
    with pytest.raises(InputError, match=r"no MRI scan .* CT Image"):
        find_cases(tmp_path / "disc/SE2")


@pytest.mark.parametrize("study_folder", ["p1", "p1/dicom", "."])
def test_a_study_leaves_the_case_beside_it_alone(tmp_path, study_folder):
    tiny_series(tmp_path / study_folder)
    for name in ("p2/flair.nii", "p2/seg.nii"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save(tmp_path / name, np.ones((2, 2, 2), np.uint8))
    roles = {case.name: [entry.role for entry in case.entries] for case in find_cases(tmp_path)}
    assert roles.pop("p2") == ["flair", "reference"]
    assert list(roles.values()) == [["t2"]]


def write_mask(path, sop_class, source):
    """Only the references of a SEG or RTSTRUCT."""
    series = pydicom.Dataset()
    series.SeriesInstanceUID = source.SeriesInstanceUID
    mask = pydicom.Dataset()
    mask.update({"SOPClassUID": sop_class, "SOPInstanceUID": "1.8", "StudyInstanceUID": "1.7"})
    if sop_class == uid.SegmentationStorage:
        mask.ReferencedSeriesSequence = [series]
    else:
        study = pydicom.Dataset()
        study.RTReferencedSeriesSequence = [series]
        frame = pydicom.Dataset()
        frame.update(
            {"FrameOfReferenceUID": source.FrameOfReferenceUID, "RTReferencedStudySequence": [study]}
        )
        mask.ReferencedFrameOfReferenceSequence = [frame]
    mask.save_as(path, implicit_vr=True, enforce_file_format=True)


@pytest.mark.parametrize("sop_class", [uid.SegmentationStorage, uid.RTStructureSetStorage])
def test_a_dicom_mask_joins_the_series_that_it_was_drawn_on(tmp_path, sop_class):
    export = tmp_path / "export"
    tiny_series(export / "a", 1)
    tiny_series(export / "a", 2)
    tiny_series(export / "b", 1, StudyInstanceUID="1.2.9")
    write_mask(export / "contours", sop_class, pydicom.dcmread(export / "a/SE1/IM0000"))
    first, second = find_cases(export)
    assert (first.by_role()["t2"].series.number, first.choices.drawn_on) == ("1", "t2")
    assert first.on_disk(tmp_path)["reference"].path.read_bytes() == (export / "contours").read_bytes()
    assert list(second.by_role()) == ["t2"]
    assert [entry.name for entry in files_in(export)] == ["contours"]

    save(tmp_path / "converted/t2.nii", np.zeros((2, 2, 2), np.int16))
    shutil.copy(export / "contours", tmp_path / "converted")
    assert sorted(find_cases(tmp_path / "converted")[0].by_role()) == ["reference", "t2"]
