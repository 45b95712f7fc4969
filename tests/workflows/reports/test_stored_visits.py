import datetime
from dataclasses import replace

import numpy as np
import pytest

from engine.reporting.case import words
from engine.workflows.cases.store import get_case, load_case
from engine.workflows.models.runnable import find_model
from engine.workflows.reports.store import Outline, stored_report
from engine.workflows.segmentation.corrections import keep_correction
from engine.workflows.segmentation.run import ensure_results
from tests.support import store_phantom

pytestmark = pytest.mark.slow


def store_visits(folder, count):
    """Identical scans, a month apart."""
    return [
        store_phantom(folder, f"visit-{month}", patient="p", scan_date=datetime.date(2024, month, 1))
        for month in range(1, count + 1)
    ]


def correct(row, *, halved):
    mask = load_case(row).reference
    data = mask.data.copy()
    if halved:
        data[: int(np.argwhere(data)[:, 0].mean()) + 2] = 0
    keep_correction(row, replace(mask, data=data), as_reference=False)


def change_of(row, wanted=None, baseline=None):
    report = stored_report(Outline.of(get_case(row.id), wanted, baseline))
    return report.to_dict()["change"], words.sections(report)[0]


@pytest.mark.parametrize("corrected", [0, 1])
def test_correcting_one_of_two_identical_scans_is_no_change(tmp_path, corrected):
    rows = store_visits(tmp_path, 2)
    for row in rows:
        ensure_results(row, load_case(row), [find_model("cascade-unet")])
    correct(rows[corrected], halved=True)
    change, section = change_of(rows[1])
    assert change["category"] == "stable"
    assert [visit["mask"] for visit in change["visits"]] == ["cascade-unet"] * 2
    assert "Outlines: cascade-unet on both scans" in " ".join(section.details)
    assert ("not corrected-1" in " ".join(section.details)) == (corrected == 1)


def test_confirmed_outlines_are_compared_from_the_chosen_baseline(tmp_path):
    first, second, third = store_visits(tmp_path, 3)
    correct(first, halved=True)
    correct(second, halved=False)
    correct(third, halved=False)
    change, section = change_of(third)
    assert (change["category"], change["earlier"]) == ("larger", "the scan of 2024-01-01")
    assert "Outlines: corrected-1 on every scan." in section.details
    change, _ = change_of(third, baseline=second.id)
    assert (change["category"], len(change["visits"])) == ("stable", 2)
