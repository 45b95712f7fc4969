"""A case's report for clinicians."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from engine.reporting.case import words
from engine.reporting.case.report import CaseReport
from engine.workflows.home.outputs import save_bytes
from engine.workflows.reports import files
from engine.workflows.reports.compute import ReportRequest, compute_report
from tumorboard._cases import Case, as_case, visit_of
from tumorboard._inputs import Image, PathLike, path_of


class Report:
    """A case's measurements, estimate and warnings. `report` makes it."""

    def __init__(self, report: CaseReport) -> None:
        self._report = report

    @property
    def headline(self) -> str:
        """The finding, in a sentence."""
        return words.headline(self._report)

    @property
    def measurements(self) -> pd.DataFrame:
        """A row for the reported mask and for each other model's, with the columns of `report --csv`."""
        return pd.DataFrame(self._report.rows())

    def to_dict(self) -> dict[str, Any]:
        """All that the report says, as `report --json` writes it."""
        return dict(json.loads(files.as_json(self._report)))

    def to_pdf(self, path: PathLike) -> None:
        """Write the report. A file that Tumorboard did not write is never replaced."""
        save_bytes(path_of(path), files.as_pdf(self._report))

    def __repr__(self) -> str:
        return f"<Report of {self._report.case.name}: {self.headline}>"


def report(
    case: Case | PathLike,
    mask: Image | None = None,
    *,
    models: Sequence[str] = (),
    earlier: Case | PathLike | None = None,
    earlier_mask: Image | None = None,
    confirmed: bool = False,
) -> Report:
    """Measure a case's tumour, and say what a clinician would ask.

    Args:
        case: What `load` gave, or a case's folder.
        mask: The mask to report on. With none, the first model's.
        models: Those that the ranges are over. By default three, or none if a mask is given.
        earlier: An earlier scan of the patient, to compare with.
        earlier_mask: Its mask. With none, the first model's.
        confirmed: Whether someone has checked the masks. After treatment, estimates wait for that.

    Example:
        tb.report(case).to_pdf("report.pdf")
        tb.report(june, earlier=january).to_dict()["change"]
    """
    request = ReportRequest(models, confirmed)
    earlier_visit = visit_of(as_case(earlier), earlier_mask) if earlier else None
    return Report(compute_report(visit_of(as_case(case), mask), request, earlier_visit))
