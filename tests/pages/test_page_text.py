import csv
from types import SimpleNamespace

import pytest

from engine.reporting.tables import to_csv
from engine.workflows.jobs import queue as jobs
from engine.workflows.training.jobs import TrainingTask
from engine.workflows.training.store import TrainingRequest
from engine.workflows.uploads.jobs import ExampleTask
from pages.widgets.job_list import activity
from pages.widgets.names import Aliases
from pages.widgets.text import for_page


def stored(case_id, name, patient=None, uploaded="t1.nii.gz"):
    return SimpleNamespace(
        id=case_id, name=name, patient=patient or name, files={"t1": {"uploaded": uploaded}}
    )


ALIASES = Aliases(
    [
        stored(1, "Ann"),
        stored(2, "Ann Lee", "LEE-77", "Lee scan.nii"),
        stored(3, "3"),
        stored(4, "1001"),
        stored(5, "box"),
        stored(6, "box"),
    ]
)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("Ann Lee has the same scans as Ann.", "Case 2 has the same scans as Case 1."),
        ("Ann_t2.nii is truncated. Annotate LEE-77.", "Case 1_t2.nii is truncated. Annotate Patient 2."),
        ("Lee scan.nii has 3 NaN voxels", "T1 file has 3 NaN voxels"),
        ("1001: Dice 0.1001", "Case 4: Dice 0.1001"),
        ("box failed", "Case 5 or 6 failed"),
    ],
)
def test_names_are_replaced_and_other_words_and_numbers_are_not(text, hidden):
    assert ALIASES.in_text(text) == hidden
    assert ALIASES.in_text(hidden) == hidden


def test_tables_and_figures_lose_only_their_names():
    rows = [{"Case": "3", "patient": "Ann", "Lesions": "3", "Dice": 0.5}]
    assert ALIASES.in_rows(rows) == [{"Case": "Case 3", "patient": "Patient 1", "Lesions": "3", "Dice": 0.5}]
    figure = {"data": [{"type": "box", "text": ["Ann"], "y": [1001]}]}
    assert ALIASES.in_figure(figure) == {"data": [{"type": "box", "text": ["Case 1"], "y": [1001]}]}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose one (--use t1=NAME), or confirm it (--use trust=scans).", "Choose one, or confirm it."),
        ("Name it (--use t1=scan (2).nii).", "Name it."),
        ("It moved (-3 mm) in a (thick) scan.", "It moved (-3 mm) in a (thick) scan."),
    ],
)
def test_a_page_quotes_no_flag(message, shown):
    assert for_page(message) == shown


def test_formulas_are_escaped_in_headers_and_cells():
    text = to_csv([{"=1+1": "@x", "volume": -2.5}, {"volume": None}])
    assert list(csv.reader(text.splitlines())) == [["'=1+1", "volume"], ["'@x", "-2.5"], ["", ""]]


def test_a_job_says_which_jobs_of_its_lane_it_waits_for():
    jobs.submit(ExampleTask())
    ids = [jobs.submit(TrainingTask(TrainingRequest("cnn", "cohort", name))) for name in ("a", "b", "c")]
    first, second, third = (activity(jobs.get_job(job_id)) for job_id in ids)
    assert first.startswith("Waiting for a worker")
    assert (second, third) == ("Waiting for: Train a.", "Waiting for: Train a, and 1 other job.")
