import csv
import shutil

from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, settle
from db.files import data_dir
from tests.browser.actions import click, download, pick
from tests.support import ROOT, store_phantom, store_phantoms, write_table

PRETRAINED = ROOT / "engine/pretrained"


def show(page, part):
    page.get_by_role("radio", name=part, exact=True).click()


def test_every_part_of_a_shipped_study(page, shared_address, tmp_path):
    page.goto(f"{shared_address}/diagnosis?study=grade-radiomics")
    expect(page.locator(".lead")).to_contain_text("RSV vote tells HGG from LGG")
    expect(page.get_by_role("note")).to_contain_text("confounded with source")
    expect(page.locator(".heatmap-label text")).to_have_count(18)
    rows = list(csv.DictReader(download(page, "Download results", tmp_path).read_text().splitlines()))
    expect(page.locator(".scores tbody tr")).to_have_count(len(rows))
    show(page, "Curves")
    expect(page.locator(".st-key-roc .legendtext")).to_have_count(3)
    expect(page.locator(".st-key-roc .legendtext").first).to_contain_text("RSV vote: AUC 0.")
    show(page, "Tests")
    expect(page.locator(".scores thead").first).to_contain_text("DeLong")
    show(page, "Explanation")
    expect(page.locator(".st-key-beeswarm .point")).to_have_count(15 * 76)
    expect(page.locator(".st-key-waterfall .waterfalllayer .point")).to_have_count(13)
    show(page, "Checks")
    expect(page.get_by_text("Patients it has not seen")).to_be_visible()
    pick(page, "Study", "Glioma grade, from complex networks")
    expect(page.get_by_text("What splitting by slice is worth")).to_be_visible()


def test_a_table_of_three_classes_from_upload_to_new_rows(page, address, tmp_path):
    table = write_table(tmp_path / "table.csv", ["<b>a</b>", "b", "c"])
    page.goto(f"{address}/diagnosis?view=New+study")
    page.locator("input[type=file]").set_input_files(table)
    pick(page, "Target", "signal")
    click(page, "Run the study")
    expect(page.get_by_role("alert")).to_contain_text("30 different values", timeout=LONG_WAIT_MS)
    pick(page, "Target", "kind")
    pick(page, "Kind of study", "Paper: wavelet co-occurrence")
    click(page, "Run the study")
    expect(page.locator(".lead")).to_contain_text("tells 3 classes apart", timeout=LONG_WAIT_MS)
    show(page, "Explanation")
    expect(page.locator(".st-key-dependence .legendtext").first).to_have_text("<b>a</b>")
    expect(page.locator(".st-key-address-patient input")).to_have_value("p0 (<b>a</b>)")
    page.get_by_text("Hide names").click()
    expect(page.locator(".st-key-address-patient input")).to_have_value("patient 1 (<b>a</b>)")
    click(page, "Save a classifier")
    page.get_by_role("textbox", name="Name").fill("mine")
    click(page, "Save")
    expect(page.get_by_text("mine is saved").first).to_be_visible(timeout=LONG_WAIT_MS)

    page.goto(f"{address}/diagnosis?view=Classifiers")
    page.locator("input[type=file]").set_input_files(table)
    click(page, "Apply")
    _, *lines = download(page, "Download estimates", tmp_path).read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == [f"row {number}" for number in range(1, 31)]

    (tmp_path / "other.csv").write_text("case,size\nx,1\n")
    page.locator("input[type=file]").set_input_files(tmp_path / "other.csv")
    expect(page.get_by_role("button", name="Download estimates")).to_have_count(0)
    expect(page.get_by_role("button", name="Remove other.csv")).to_be_visible()
    settle(page)
    click(page, "Apply")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_role("button", name="Download estimates")).to_have_count(0)
    expect(page.get_by_test_id("stDataFrame")).to_have_count(0)

    header, *lines = table.read_text().splitlines()
    strangers = [
        f"new-{patient},{kind},{float(signal) + 0.1},{rest}"
        for patient, kind, signal, rest in (line.split(",", 3) for line in lines)
    ]
    (tmp_path / "new.csv").write_text("\n".join([header, *strangers]))
    page.locator("input[type=file]").set_input_files(tmp_path / "new.csv")
    expect(page.get_by_text("other.csv")).to_have_count(0)
    pick(page, "Target", "kind")
    click(page, "Validate")
    expect(page.locator(".lead")).to_contain_text("in 30 patients of the table", timeout=LONG_WAIT_MS)
    expect(page.locator(".scores thead")).to_contain_text("Internal (cross-validation)")


def test_the_chosen_cohort_stays_and_a_case_gets_estimates_with_their_scope(page, address, tmp_path):
    [case] = store_phantoms(tmp_path, "test")
    page.goto(f"{address}/diagnosis?view=New+study")
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("phantoms")
    store_phantom(tmp_path, "newcomer", 1, cohort="a-new-cohort")
    pick(page, "Kind of study", "Paper: complex network")
    expect(page.get_by_role("combobox", name="Feature set")).to_have_count(0)
    expect(page.get_by_role("combobox", name="Cohort")).to_have_value("phantoms")

    page.goto(f"{address}/diagnosis?view=Diagnose+a+case&case={case.id}")
    click(page, "Diagnose")
    expect(page.locator(".lead")).to_contain_text(
        "for test-case is HGG by 3 classifiers", timeout=LONG_WAIT_MS
    )
    expect(page.locator(".waterfalllayer")).to_have_count(3)
    expect(page.get_by_text("It knows only LGG and HGG")).to_have_count(3)
    expect(page.get_by_text("glioma-or-meningioma is not offered")).to_be_visible()

    shutil.copytree(PRETRAINED / "classifiers/grade-wavelet", data_dir("classifiers") / "saved-since")
    page.reload()
    expect(page.get_by_role("button", name="Apply 1 new classifier")).to_be_visible()
    expect(page.locator(".waterfalllayer")).to_have_count(3)
