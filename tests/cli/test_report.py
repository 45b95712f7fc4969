import csv
import io
import json

import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pypdfium2
import pytest

from engine.imaging.case import Case
from engine.imaging.dicom.series import source_headers
from engine.imaging.formats.images import open_image
from engine.imaging.origin import Origin, Upload
from engine.imaging.volume import LabelMap, Volume
from engine.reporting.case.dicom_seg import encode_seg
from engine.workflows.cases.finding import find_cases
from engine.workflows.studies import store as studies
from tests.support import load, phantom, reorient, save, shared, write_case, write_clinic_study


def text_of(pdf):
    pages = list(pypdfium2.PdfDocument(pdf))
    assert len(pages) <= 2
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())


def report(run, folder, *options):
    run("report", folder, *options, "--pdf", folder.parent / "r.pdf", "--json", folder.parent / "r.json")
    return text_of(folder.parent / "r.pdf"), json.loads((folder.parent / "r.json").read_text("utf-8"))


def test_a_left_lesion_is_left_and_a_name_stays_text(run, tmp_path):
    name = "=Zoë <b>*x* &amp; Иван 张伟"
    folder = write_case(tmp_path / name)
    for path in folder.iterdir():
        reorient(path, "LPI")
    text, plain = report(run, folder, "--csv", tmp_path / "r.csv")
    assert (plain["case"], plain["side"], plain["lesion_count"], len(plain["models"])) == (name, "left", 1, 3)
    assert plain["volumes_ml"]["WT"] == pytest.approx(phantom().reference.volumes_ml()["WT"], rel=0.25)
    for words in (
        name,
        "1 lesion on the left",
        "not a medical device",
        plain["model_version"],
        "20 test patients",
        "largest SHAP values",
    ):
        assert words in text
    assert next(csv.DictReader((tmp_path / "r.csv").read_text("utf-8").splitlines()))["case"] == f"'{name}"
    # The first picture is the axial one, in the left quarter of the page. Oedema is its only green.
    page = np.array(pypdfium2.PdfDocument(tmp_path / "r.pdf")[0].render(1).to_pil().convert("RGB"), int)[
        90:230, 42:168
    ]
    assert np.nonzero(page[..., 1] - page[..., 0] > 40)[1].mean() > 75


@pytest.mark.parametrize(
    ("labels", "words"),
    [([0, 0, 0, 0], "No tumour is marked"), ([0, 1, 1, 1], "Enhancing tumour not assessed")],
)
def test_an_empty_and_a_binary_mask(run, case_folder, tmp_path, labels, words):
    mask = save(tmp_path / "m.nii.gz", np.uint8(labels)[phantom().reference.data], phantom().grid.affine)
    text, plain = report(run, case_folder, "--mask", mask)
    assert words in text
    assert (plain["side"], plain["lesion_count"], plain["rano"]) == (
        ("left", 1, []) if any(labels) else (None, 0, [])
    )


def test_after_surgery_estimate_and_category_wait_for_a_confirmed_mask(run, case_folder, tmp_path):
    earlier = write_case(tmp_path / "earlier", phantom(lesions=(((-34, 14, 27), 0.6),)))
    options = [
        "--mask",
        case_folder / "seg.nii.gz",
        "--earlier",
        earlier,
        "--earlier-mask",
        earlier / "seg.nii.gz",
        "--post-operative",
    ]
    text, plain = report(run, case_folder, *options)
    assert (plain["diagnosis"], plain["change"]["category"]) == (None, None)
    assert "cavity and blood" in text
    _, plain = report(run, case_folder, *options, "--confirmed")
    assert (plain["diagnosis"]["classifier"], plain["change"]["category"]) == ("grade-radiomics", "larger")


def test_the_seg_refers_to_its_series_and_equals_the_mask(run, tmp_path):
    folder = write_clinic_study(tmp_path / "study", ["t1ce", "flair"])
    run("segment", folder, "--out", tmp_path, "--seg")
    sources = [pydicom.dcmread(path) for path in sorted((folder / "SE2").iterdir())]
    seg, mask = hd.seg.segread(tmp_path / "study.dcm"), nib.load(tmp_path / "study.nii.gz")
    frames = seg.get_pixels_by_source_instance(
        [one.SOPInstanceUID for one in sources], combine_segments=True, assert_missing_frames_are_empty=True
    )
    assert np.array_equal(frames.T, load(reorient(tmp_path / "study.nii.gz", "LPS")))
    assert (seg.StudyInstanceUID, seg.FrameOfReferenceUID) == (
        sources[0].StudyInstanceUID,
        sources[0].FrameOfReferenceUID,
    )
    assert b"Synthetic" not in (tmp_path / "study.dcm").read_bytes()
    volume = seg.get_volume(combine_segments=True)
    assert (volume.affine @ [*np.argwhere(volume.array).mean(axis=0), 1])[
        0
    ] > 15  # DICOM's x runs to the left
    assert mask.shape == frames.T.shape


@pytest.mark.parametrize("labelled", [True, False])
def test_a_seg_of_a_multi_frame_series(tmp_path, labelled):
    [entry] = [
        one
        for case in find_cases(shared("dicom/philips_phantom/Philips.zip"))
        for one in case.entries
        if one.series.number == "401"
    ]
    image = open_image(entry.on_disk(tmp_path).path)
    origin = Origin({"t1": Upload(image.grid)}, "t1", dicom=source_headers(entry.series))
    labels = np.zeros(image.grid.shape, np.uint8)
    labels[30:50, 60:70, 5:8] = 3 * labelled
    case = Case("a", {"t1": Volume(image.voxels()[0], image.grid)}, origin=origin)
    seg = hd.seg.segread(io.BytesIO(encode_seg(case, LabelMap(labels, image.grid), "P-1", "m", "1")))
    volume = seg.get_volume(combine_segments=True)
    assert np.count_nonzero(volume.array == 3) == 600 * labelled
    if labelled:
        centre = volume.affine @ [*np.argwhere(volume.array).mean(axis=0), 1] * [-1, -1, 1, 1]
        assert centre == pytest.approx(image.affine @ [39.5, 64.5, 6, 1], abs=0.01)


def test_a_benchmark_and_a_study_as_pdf(run, tmp_path):
    run("benchmark", "--cohort", "Shipped test results", "--pdf", tmp_path / "b.pdf")
    assert "cascade-unet leads" in text_of(tmp_path / "b.pdf")
    for key in studies.SHIPPED_TITLES:
        study = studies.load_study(key)
        assert f"{study.results[0].indices['auc'][0]:.3f}" in text_of(studies.as_pdf(study))
