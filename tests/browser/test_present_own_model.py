import shutil

from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS
from db.files import data_dir
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.run import import_case
from engine.workflows.reports.run import complete_report
from engine.workflows.reports.store import Outline
from tests.support import ROOT, phantom, write_case


def test_a_users_model_is_presented_in_a_cohort_without_references(page, address, tmp_path):
    shutil.copytree(ROOT / "engine/pretrained/resnet", data_dir("models") / "mine")
    [found] = find_cases(write_case(tmp_path / "a", phantom(0, 4.0), reference=False))
    row = import_case(found, "unlabelled")
    complete_report(Outline(row, "mine", {}, None))
    page.goto(f"{address}/present?case={row.id}&mask=mine")
    expect(page.locator(".lead")).to_contain_text("on the left", timeout=LONG_WAIT_MS)
    expect(page.get_by_test_id("stMain")).to_contain_text("mine")
    expect(page.get_by_role("alert")).to_have_count(0)
