"""What is drawn of a report, in the viewer and in the PDF alike: its scans upright, with lines on them."""

from dataclasses import replace

import numpy as np

from engine.clinical.lines import Line
from engine.imaging.case import Case
from engine.imaging.grid import Grid, regrid
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import Volume
from engine.reporting import palette
from engine.reporting.case.report import CaseReport
from engine.reporting.viewer_payload import Marks, Pane, viewer_payload

AGREEMENT = (("Marked by all models", palette.AGREED), ("Marked by only some", palette.EXTRA))


def upright(case: Case) -> Case:
    """Diameters lie in true axial planes, so a tilted scan is shown in those."""
    _, crop = foreground(case)
    grid = crop.upright(1.0)
    if grid.lattice_step(crop) is not None:
        return case
    cropped = {
        role: Volume(regrid(scan.data, scan.grid, crop), crop) for role, scan in case.sequences.items()
    }
    return replace(case, sequences={role: resampled(scan, grid) for role, scan in cropped.items()})


def resampled(scan: Volume, grid: Grid) -> Volume:
    """With a background of zero, which is also what lies beyond the scan's own grid."""
    data = scan.data.astype(np.float32) - np.float32(scan.background)
    return Volume(regrid(data, scan.grid, grid, smooth=True), grid)


def diameter_lines(report: CaseReport, most_targets: int | None = None) -> list[tuple[Line, str]]:
    """The lines that the targets are judged by, with their labels."""
    lines = []
    for target in report.measured.targets[:most_targets]:
        lines.append((target.longest_line, f"{target.longest_mm:.0f} mm"))
        if report.rules.bidimensional:
            lines.append((target.perpendicular_line, f"{target.perpendicular_mm:.0f} mm"))
    return lines


def present_payload(report: CaseReport, identity: str) -> bytes:
    panes = [Pane("Outline", mask=report.mask)]
    if report.findings.agreement:
        panes.append(Pane("Agreement between models", mask=report.findings.agreement, legend=AGREEMENT))
    panes.append(Pane("In 3-D (drag to turn)", mask=report.mask, is_solid=True))
    marks = Marks(report.findings.midline, diameter_lines(report))
    return viewer_payload(
        upright(report.case), panes, identity=identity, synthetic=report.synthetic, marks=marks
    )
