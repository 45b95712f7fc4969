"""A case's report for clinicians."""

import json
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd

from engine.errors import InputError
from engine.reporting.case import words
from engine.reporting.case.report import CaseReport
from engine.workflows.home.outputs import save_bytes
from engine.workflows.reports import files
from engine.workflows.reports.compute import ReportRequest, compute_report
from tumorboard._cases import LoadedCase, as_case, visit_of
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
    case: LoadedCase | PathLike,
    mask: Image | None = None,
    *,
    models: Sequence[str] = (),
    earlier: LoadedCase | PathLike | Sequence[LoadedCase | PathLike] = (),
    earlier_mask: Image | Sequence[Image] = (),
    confirmed: bool = False,
) -> Report:
    """Measure a case's tumour, and say what a clinician would ask.

    Args:
        case: What `load` gave, or a case's folder.
        mask: The mask to report on. With none, the first model's.
        models: Those that the ranges are over. By default three, or none if a mask is given.
        earlier: An earlier scan of the patient to compare with, or several, oldest first.
        earlier_mask: Their masks, in the same order. With none, the first model's.
        confirmed: Whether someone has checked the masks. After treatment, estimates wait for that.

    Example:
        tb.report(case).to_pdf("report.pdf")
        tb.report(june, earlier=january).to_dict()["change"]
    """
    request = ReportRequest(models, confirmed)
    earlier_cases = _as_list(earlier)
    earlier_masks = _as_list(earlier_mask)
    if earlier_masks and len(earlier_masks) != len(earlier_cases):
        raise InputError(
            f"There are {len(earlier_masks)} earlier masks for {len(earlier_cases)} earlier scans. "
            "Give one for each, or none."
        )
    visits = [visit_of(as_case(scans), drawn) for scans, drawn in zip_longest(earlier_cases, earlier_masks)]
    return Report(compute_report(visit_of(as_case(case), mask), request, visits))


def _as_list(one_or_several: Any) -> list[Any]:
    return list(one_or_several) if isinstance(one_or_several, list | tuple) else [one_or_several]
