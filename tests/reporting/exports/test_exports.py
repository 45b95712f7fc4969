"""Against highdicom's and SimpleITK's readers, Debian's dicom3tools, and a real Orthanc on loopback."""

import http.client
import io
import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import replace

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from skimage.draw import polygon2mask

from benchmarks.support.browser import free_port
from benchmarks.support.degrading import PATIENT, write_study
from engine.imaging.case import Case
from engine.imaging.dicom.series import source_headers
from engine.imaging.formats.images import open_image
from engine.imaging.loading.reading import read_found
from engine.imaging.origin import Origin, Upload
from engine.imaging.volume import REGION_TITLES, REGIONS, LabelMap, Volume
from engine.reporting.exports.dicom_seg import encode_seg
from engine.reporting.exports.dicom_source import Author, DicomSource
from engine.reporting.exports.rtstruct import encode_rtstruct
from engine.reporting.exports.slicer import encode_seg_nrrd
from engine.workflows.cases.finding import find_cases
from engine.workflows.reports.files import original_header
from tests.support import load, phantom, reorient, save, shared, write_clinic_study

pytestmark = pytest.mark.slow
MODEL = Author("cascade-unet", "1")
PHANTOM = phantom(spacing_mm=4.0)


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed; it is in Debian's dicom3tools or orthanc")
    return path


def errors_of(*command):
    done = subprocess.run([program(command[0]), *command[1:]], capture_output=True, check=False)
    return [line for line in done.stderr.decode("latin-1").splitlines() if line.startswith("Error")]


@pytest.fixture
def study(tmp_path):
    """The images' paths, the case, and one of the original headers."""
    folder = write_study(tmp_path / "study", {"t1ce": PHANTOM.sequences["t1ce"]}, PatientName="Müller^Zoë")
    [found] = find_cases(folder)
    case = read_found(found)
    return sorted((folder / "SE2").iterdir()), case, original_header(found, case)


@pytest.fixture
def exports(study, tmp_path):
    _, case, original = study
    paths = {}
    for filing, source in (("pseudonymous", DicomSource(case)), ("joined", DicomSource(case, original))):
        for kind, encode in (("seg", encode_seg), ("rtstruct", encode_rtstruct)):
            paths[filing, kind] = tmp_path / f"{filing}-{kind}.dcm"
            paths[filing, kind].write_bytes(encode(source, PHANTOM.reference, MODEL))
    return paths


@pytest.fixture
def orthanc(tmp_path):
    """Gives a function that asks a fresh Orthanc. It answers only this machine, and has no DICOM port."""
    port = free_port()
    settings = {
        "HttpPort": port,
        "RemoteAccessAllowed": False,
        "AuthenticationEnabled": False,
        "DicomServerEnabled": False,
        "StorageDirectory": str(tmp_path / "orthanc"),
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    server = subprocess.Popen([program("Orthanc"), tmp_path / "orthanc.json"], stderr=subprocess.DEVNULL)

    def ask(path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        try:
            connection.request("POST" if body else "GET", path, body)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    try:
        for _ in range(600):
            with suppress(ConnectionError):
                ask("/system")
                break
            time.sleep(0.05)
        yield ask
    finally:
        server.kill()
        server.wait()


def test_every_export_is_valid_and_agrees_with_the_images_about_its_patient(study, exports):
    images, case, original = study
    for (filing, _), path in exports.items():
        assert errors_of("dciodvfy", path) == []
        assert errors_of("dcentvfy", *images, path) == []
        written = pydicom.dcmread(path)
        if filing == "joined":
            assert (written.PatientName, written.StudyInstanceUID) == (
                "Müller^Zoë",
                original.StudyInstanceUID,
            )
        else:
            assert written.PatientID == case.details.patient
            assert written.StudyInstanceUID != original.StudyInstanceUID
            for private in ("Müller", PATIENT["PatientID"], PATIENT["PatientBirthDate"]):
                assert private.encode() not in path.read_bytes()

    # The checker does find a study under two patients.
    wrong = pydicom.dcmread(exports["pseudonymous", "seg"])
    wrong.StudyInstanceUID = original.StudyInstanceUID
    wrong.save_as(exports["pseudonymous", "seg"])
    assert errors_of("dcentvfy", *images, exports["pseudonymous", "seg"])


def test_an_archive_files_them_with_the_patient_or_apart(study, exports, orthanc):
    stored = {path: orthanc("/instances", path.read_bytes()) for path in [*study[0], *exports.values()]}
    assert {answer["Status"] for answer in stored.values()} == {"Success"}
    own = stored[study[0][0]]
    for (filing, _), path in exports.items():
        for parent in ("ParentPatient", "ParentStudy"):
            assert (stored[path][parent] == own[parent]) == (filing == "joined")
    studies = [found["MainDicomTags"]["StudyInstanceUID"] for found in orthanc("/studies?expand")]
    assert len(studies) == len(set(studies)) == 2


def test_the_contours_enclose_exactly_each_region(study):
    images, case, _ = study
    structures = pydicom.dcmread(io.BytesIO(encode_rtstruct(DicomSource(case), PHANTOM.reference, MODEL)))
    assert [roi.ROIName for roi in structures.StructureSetROISequence] == list(REGION_TITLES.values())
    slices = {pydicom.dcmread(path).SOPInstanceUID: index for index, path in enumerate(images)}
    to_index = np.linalg.inv(PHANTOM.grid.affine) @ np.diag([-1, -1, 1, 1])
    for region, roi in zip(REGIONS, structures.ROIContourSequence, strict=True):
        filled = np.zeros(PHANTOM.grid.shape, bool)
        for contour in roi.ContourSequence:
            indices = np.reshape(contour.ContourData, (-1, 3)) @ to_index[:3, :3].T + to_index[:3, 3]
            index = slices[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
            assert indices[:, 2] == pytest.approx(index, abs=0.01)
            filled[..., index] ^= polygon2mask(filled.shape[:2], indices[:, :2])
        assert np.array_equal(filled, PHANTOM.reference.region(region))


def test_a_drawn_mask_is_not_coded_as_ai_and_has_only_the_segments_that_it_speaks_of(study, tmp_path):
    source = DicomSource(study[1])
    mask = replace(PHANTOM.reference, regions=("WT", "ET"))
    (tmp_path / "drawn.dcm").write_bytes(encode_seg(source, mask, Author("corrected-1")))
    assert errors_of("dciodvfy", tmp_path / "drawn.dcm") == []
    assert b"Artificial" not in (tmp_path / "drawn.dcm").read_bytes()
    segments = pydicom.dcmread(tmp_path / "drawn.dcm").SegmentSequence
    assert [(segment.SegmentLabel, segment.SegmentAlgorithmType) for segment in segments] == [
        ("Oedema", "MANUAL"),
        ("Enhancing tumour", "MANUAL"),
    ]
    assert b"Artificial" in encode_seg(source, mask, MODEL)


def test_a_seg_nrrd_has_names_colours_and_the_masks_place(tmp_path):
    (tmp_path / "a.seg.nrrd").write_bytes(encode_seg_nrrd(PHANTOM.reference))
    image = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(image).T, PHANTOM.reference.data)
    place = PHANTOM.grid.affine[:3] @ [3, 5, 7, 1] * [-1, -1, 1]
    assert image.TransformIndexToPhysicalPoint((3, 5, 7)) == pytest.approx(place)
    said = [image.GetMetaData(f"Segment2_{key}") for key in ("Name", "LabelValue", "Color")]
    assert said == ["Enhancing tumour", "3", "0.9412 0.8941 0.2588"]


def test_the_command_writes_what_it_reads_back(run, study, tmp_path):
    folder = study[0][0].parents[1]
    given = save(tmp_path / "given.nii.gz", PHANTOM.reference.data, PHANTOM.grid.affine)
    written = {"--seg": "s.dcm", "--rtstruct": "r.dcm", "--nrrd": "n.seg.nrrd"}
    options = [part for option, name in written.items() for part in (option, tmp_path / name)]
    run("report", folder, "--mask", given, "--post-operative", "--join-study", *options)
    assert pydicom.dcmread(tmp_path / "s.dcm").PatientID == PATIENT["PatientID"]
    for name in written.values():
        run("report", folder, "--mask", tmp_path / name, "--post-operative", "--json", tmp_path / "r.json")
        volumes = json.loads((tmp_path / "r.json").read_text("utf-8"))["volumes_ml"]
        assert volumes == pytest.approx(PHANTOM.reference.volumes_ml())


def test_the_seg_of_a_raw_study_refers_to_its_series_and_equals_the_mask(run, tmp_path):
    folder = write_clinic_study(tmp_path / "study", ["t1ce", "flair"])
    run("segment", folder, "--out", tmp_path, "--seg")
    sources = [pydicom.dcmread(path) for path in sorted((folder / "SE2").iterdir())]
    seg = hd.seg.segread(tmp_path / "study.dcm")
    frames = seg.get_pixels_by_source_instance(
        [source.SOPInstanceUID for source in sources],
        combine_segments=True,
        assert_missing_frames_are_empty=True,
    )
    assert np.array_equal(frames.T, load(reorient(tmp_path / "study.nii.gz", "LPS")))
    [referenced] = seg.StudiesContainingOtherReferencedInstancesSequence
    assert referenced.StudyInstanceUID == sources[0].StudyInstanceUID != seg.StudyInstanceUID
    assert seg.FrameOfReferenceUID == sources[0].FrameOfReferenceUID
    assert b"Synthetic" not in (tmp_path / "study.dcm").read_bytes()
    volume = seg.get_volume(combine_segments=True)
    centre = volume.affine @ [*np.argwhere(volume.array).mean(axis=0), 1]
    assert centre[0] > 15  # DICOM's x runs to the left


def test_a_multi_frame_series(tmp_path):
    cases = find_cases(shared("dicom/philips_phantom/Philips.zip"))
    [entry] = [entry for case in cases for entry in case.entries if entry.series.number == "401"]
    image = open_image(entry.on_disk(tmp_path).path)
    origin = Origin({"t1": Upload(image.grid)}, "t1", dicom=source_headers(entry.series))
    source = DicomSource(Case("a", {"t1": Volume(image.voxels()[0], image.grid)}, origin=origin))
    mask = LabelMap.blank(image.grid)

    def written():
        return hd.seg.segread(io.BytesIO(encode_seg(source, mask, MODEL))).get_volume(combine_segments=True)

    assert not written().array.any()
    mask.data[30:50, 60:70, 5:8] = 3
    volume = written()
    assert np.count_nonzero(volume.array == 3) == 600
    centre = volume.affine @ [*np.argwhere(volume.array).mean(axis=0), 1] * [-1, -1, 1, 1]
    assert centre == pytest.approx(image.affine @ [39.5, 64.5, 6, 1], abs=0.01)
    (tmp_path / "r.dcm").write_bytes(encode_rtstruct(source, mask, MODEL))
    assert len(pydicom.dcmread(tmp_path / "r.dcm").ROIContourSequence[2].ContourSequence) == 3
    assert errors_of("dciodvfy", tmp_path / "r.dcm") == []
