"""What is drawn of a report, in the viewer and in the PDF alike: its scans upright, with lines on them."""

from dataclasses import replace

from engine.clinical.diameters import Line
from engine.imaging.case import Case
from engine.imaging.grid import regrid
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import Volume
from engine.reporting import palette
from engine.reporting.case.report import CaseReport
from engine.reporting.viewer_payload import Marks, Pane, viewer_payload

AGREEMENT = (("All models", palette.AGREED), ("Only some models", palette.EXTRA))


def upright(case: Case) -> Case:
    """Diameters lie in true axial planes, so a tilted scan is shown in those."""
    _, crop = foreground(case)
    if (grid := crop.upright(1.0)).lattice_step(crop) is not None:
        return case
    scans = {
        role: Volume(
            regrid(
                regrid(scan.data, scan.grid, crop).astype("f4") - scan.background, crop, grid, smooth=True
            ),
            grid,
        )
        for role, scan in case.sequences.items()
    }
    return replace(case, sequences=scans)


def diameter_lines(report: CaseReport) -> list[tuple[Line, str]]:
    """With their labels."""
    lines = []
    for one in report.measured.targets:
        lines.append((one.longest_line, f"{one.longest_mm:.0f} mm"))
        if report.rules != "metastasis":
            lines.append((one.perpendicular_line, f"{one.perpendicular_mm:.0f} mm"))
    return lines


def present_payload(report: CaseReport, identity: str) -> bytes:
    panes = [
        Pane("The tumour", mask=report.mask),
        Pane("In the brain (drag to turn)", mask=report.mask, is_solid=True),
    ]
    if report.agreement:
        panes.insert(1, Pane("Where the models disagree", mask=report.agreement, legend=AGREEMENT))
    marks = Marks(report.midline, diameter_lines(report))
    return viewer_payload(
        upright(report.case), panes, identity=identity, synthetic=report.synthetic, marks=marks
    )
