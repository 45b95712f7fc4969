"""The page's workflows, the command and the API give the same answers."""

import io
import json

import pandas as pd
import pytest

import tumorboard as tb
from benchmarks.support.degrading import degrade
from engine.features.registry import FeatureRequest
from engine.reporting.features.tables import case_rows
from engine.workflows.cases.store import cohort_cases, confirm_mask, get_case
from engine.workflows.diagnosis.run import ensure_diagnosis
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.features.run import ensure_features
from engine.workflows.features.store import FeatureStore
from engine.workflows.reports.files import as_json
from engine.workflows.reports.run import complete_report
from engine.workflows.reports.store import Outline, stored_report
from tests.support import phantom, save, write_case

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tumorboard.InputWarning")]


def write_raw(folder):
    """With a skull, thick slices and motion, and a reference on the T1ce's own grid."""
    scans = degrade(phantom(), seed=0, pixel_mm=1.5)
    for role in ("t1ce", "flair"):
        scan, _ = scans[role]
        save(folder / f"{role}.nii.gz", scan.data, scan.grid.affine)
    scan, upload = scans["t1ce"]
    save(folder / "seg.nii.gz", phantom().reference.on(upload.placed).data, scan.grid.affine)
    return folder


def store(run, folder):
    run("import", folder, "--cohort", "one")
    [row] = cohort_cases("one")
    return row


def page_report(row, source=None):
    complete_report(Outline.of(row, source))
    outline = Outline.of(row, source)
    assert outline.is_complete()
    return json.loads(as_json(stored_report(outline)))


def page_diagnosis(row):
    ensure_diagnosis(DiagnosisStore(row))
    return DiagnosisStore(row).diagnosis().to_dict()


@pytest.mark.parametrize("write", [write_case, write_raw])
def test_one_case_gives_one_report_diagnosis_and_feature_row(run, tmp_path, write):
    folder = write(tmp_path / "cohort" / "p1")
    (folder.parent / "cases.csv").write_text("case,date,tumour_type\np1,2024-05-06,GBM\n")
    row = store(run, folder.parent)
    case = tb.load(folder)

    run("report", folder, "--json", tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text("utf-8"))
    assert (report["date"], len(report["models"]) > 1) == ("2024-05-06", True)
    assert report["diagnosis"]["mask"] == "cascade-unet"
    assert tb.report(case).to_dict() == report
    assert page_report(row) == report

    [diagnosis] = json.loads(run("diagnose", folder, "--json").out)
    assert "grade-radiomics" in diagnosis["models"]
    assert "glioma-or-meningioma" in diagnosis["not_offered"]
    assert tb.diagnose(case).to_dict() == diagnosis
    assert page_diagnosis(row) == diagnosis

    of_command = pd.read_csv(io.StringIO(run("features", folder, "--sequence", "flair").out))
    features = FeatureStore(FeatureRequest("radiomics", sequences=["flair"]))
    ensure_features(features, row)
    of_page = pd.DataFrame(case_rows(list(features.features([row]).values())))
    for other in (of_page, tb.features(case, sequences="flair")):
        assert list(other) == list(of_command)
        assert other.iloc[0, 4:].tolist() == pytest.approx(of_command.iloc[0, 4:].tolist(), rel=1e-7)


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("treatment_status", "after surgery", "after treatment"),
        ("tumour_type", "brain mets", "listed as metastasis"),
        ("tumour_type", "non-metastatic thing", "not known"),
    ],
)
def test_what_the_table_says_holds_an_estimate_back_everywhere(run, tmp_path, column, cell, reason):
    folder = write_case(tmp_path / "cohort" / "p1", phantom(spacing_mm=4.0))
    (folder.parent / "cases.csv").write_text(f"case,{column}\np1,{cell}\n")
    row = store(run, folder.parent)
    [diagnosis] = json.loads(run("diagnose", folder, "--json", status=2).out)
    assert not diagnosis["models"]
    assert reason in diagnosis["not_offered"]["grade-radiomics"]
    assert tb.diagnose(folder).to_dict() == diagnosis
    assert page_diagnosis(row) == diagnosis
    assert tb.report(folder, folder / "seg.nii.gz").to_dict()["diagnosis"] is None
    assert page_report(row, "the reference")["diagnosis"] is None


def test_a_confirmed_mask_lifts_the_hold_everywhere(run, tmp_path):
    folder = write_case(tmp_path / "cohort" / "p1", phantom(spacing_mm=4.0))
    (folder.parent / "cases.csv").write_text("case,treatment_status\np1,post-op\n")
    row = store(run, folder.parent)
    confirm_mask(row.id, row.files["reference"]["stored"])
    [diagnosis] = json.loads(run("diagnose", folder, "--json", "--confirmed").out)
    assert diagnosis["models"]
    assert tb.diagnose(folder, confirmed=True).to_dict() == diagnosis
    assert page_diagnosis(get_case(row.id)) == diagnosis
