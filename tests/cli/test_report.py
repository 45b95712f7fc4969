import csv
import json

import numpy as np
import pypdfium2
import pytest

from engine.workflows.studies import store as studies
from tests.support import phantom, reorient, save, write_case


def text_of(pdf, most_pages=2):
    pages = list(pypdfium2.PdfDocument(pdf))
    assert len(pages) <= most_pages
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())


def report(run, folder, *options):
    run("report", folder, *options, "--pdf", folder.parent / "r.pdf", "--json", folder.parent / "r.json")
    return text_of(folder.parent / "r.pdf"), json.loads((folder.parent / "r.json").read_text("utf-8"))


@pytest.mark.slow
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
@pytest.mark.slow
def test_an_empty_and_a_binary_mask(run, case_folder, tmp_path, labels, words):
    mask = save(tmp_path / "m.nii.gz", np.uint8(labels)[phantom().reference.data], phantom().grid.affine)
    text, plain = report(run, case_folder, "--mask", mask)
    assert words in text
    assert (plain["side"], plain["lesion_count"], plain["rano"]) == (
        ("left", 1, []) if any(labels) else (None, 0, [])
    )


@pytest.mark.slow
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


@pytest.mark.slow
def test_three_visits_and_outlines_that_are_not_of_one_kind(run, tmp_path):
    folders = [
        write_case(tmp_path / name, phantom(0, 3.0, lesions=(((-34, 14, 27), size),)))
        for name, size in (("a", 0.86), ("b", 0.93), ("c", 1.0))
    ]
    first, second, latest = folders
    masks = ["--earlier-mask", first / "seg.nii.gz", "--earlier-mask", second / "seg.nii.gz"]
    visits = ["--earlier", first, "--earlier", second]
    text, plain = report(run, latest, "--mask", latest / "seg.nii.gz", *visits, *masks)
    change = plain["change"]
    assert (change["category"], change["new_lesions"], len(change["visits"])) == ("larger", 0, 3)
    assert "from the nadir (visit 1)" in text
    assert "Since visit 1" in text
    assert (
        "1 of --earlier-mask and 2 of --earlier" in run("report", latest, *visits, *masks[:2], status=2).err
    )

    # The same scan twice, once under a far larger outline.
    text, plain = report(
        run, first, "--model", "resnet", "--earlier", first, "--earlier-mask", latest / "seg.nii.gz"
    )
    assert plain["change"]["category"] == "stable"
    assert "Outlines: resnet on both scans" in text


@pytest.mark.slow
def test_a_benchmark_and_a_study_as_pdf(run, tmp_path):
    run("benchmark", "--cohort", "Shipped test results", "--pdf", tmp_path / "b.pdf")
    assert "cascade-unet leads" in text_of(tmp_path / "b.pdf")
    for key in studies.SHIPPED_TITLES:
        study = studies.load_study(key)
        assert f"{study.results[0].metrics['auc'][0]:.3f}" in text_of(studies.as_pdf(study), most_pages=3)
