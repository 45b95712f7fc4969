"""A case's report, on one or two pages."""

from typing import Any

import numpy as np
from PIL import Image, ImageColor
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable, Spacer, Table

from engine.imaging.case import Case
from engine.imaging.grid import Grid, regrid
from engine.imaging.naming import ROLE_TITLES, titles
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import REGION_TITLES, LabelMap
from engine.reporting import palette
from engine.reporting.case import words
from engine.reporting.case.report import CaseReport
from engine.reporting.case.view import AGREEMENT, diameter_lines, upright
from engine.reporting.pdf_text import FONT, WIDTH, document, table, text
from engine.reporting.viewer_payload import grey_levels, tumour_centre

_ZOOM = 3
_MOST_WARNINGS = 12
_METHOD = (
    "The patient's left is on the right of each picture. The dashed line is the brain's own midline, which "
    "side is judged by; bilateral means a quarter or more on each side. Diameters are of the largest "
    "enhancing lesion, in the axial plane. A lesion is counted from {least}."
)

Legend = list[tuple[str, str]]


class _Slice(Flowable):
    """One slice through a voxel, with a mask, the midline, diameters and the letters of its sides."""

    def __init__(
        self,
        report: CaseReport,
        view: "_View",
        role: str,
        axis: int,
        at: int,
        mask: LabelMap,
        legend: Legend,
        side: float,
    ) -> None:
        super().__init__()
        self.report, self.grid, self.axis, self.at, self.width, self.height = (
            report,
            view.grid,
            axis,
            at,
            side,
            side * 1.15,
        )
        self.title = f"{ROLE_TITLES[role]}, {('axial', 'coronal', 'sagittal')[axis]}"
        self.with_diameters = axis == 0 and mask is report.mask
        self.plane = view.grid.cropped(
            tuple(
                slice(at, at + 1) if one == axis else slice(0, size)
                for one, size in enumerate(view.grid.shape)
            )
        )
        levels, scale = view.grey(role)
        grey = Image.fromarray(
            (levels.take(at, axis) * (255 / scale["white"])).clip(0, 255).astype(np.uint8)[::-1, ::-1]
        )
        size = (grey.width * _ZOOM, grey.height * _ZOOM)
        pixels = np.array(grey.resize(size, Image.Resampling.BICUBIC).convert("RGB"), np.float32)
        labels = mask.on(self.plane).data.take(0, axis)[::-1, ::-1].repeat(_ZOOM, 0).repeat(_ZOOM, 1)
        for label, (_, colour) in enumerate(legend, 1):
            inside = labels > 0 if len(legend) == 1 else labels == label
            pixels[inside] += 0.4 * (ImageColor.getrgb(colour) - pixels[inside])
        self.picture = Image.fromarray(pixels.astype(np.uint8))

    def draw(self) -> None:
        canvas, (down, across) = self.canv, (one for one in range(3) if one != self.axis)
        extent = self.grid.spacing_mm * self.grid.shape
        per_mm = 0.88 * min(self.width / extent[across], self.height / extent[down])
        width, height = extent[across] * per_mm, extent[down] * per_mm
        left, bottom = (self.width - width) / 2, (self.height - height) / 2

        def on_page(index: np.ndarray) -> tuple[float, float]:
            shares = (index + 0.5) / self.grid.shape
            return left + width * (1 - shares[across]), bottom + height * shares[down]

        canvas.rect(0, 0, self.width, self.height, stroke=0, fill=1)
        canvas.drawImage(ImageReader(self.picture), left, bottom, width, height)
        canvas.setFillColor("white")
        canvas.setStrokeColor("white")
        canvas.setFont(FONT, 7)
        canvas.drawString(3, self.height - 9, self.title)
        edges = (
            (5, self.height / 2),
            (self.width - 5, self.height / 2),
            (self.width / 2, self.height - 9),
            (self.width / 2, 3),
        )
        for (x, y), letter in zip(edges, ("RLAP", "RLSI", "APSI")[self.axis], strict=True):
            canvas.drawCentredString(x, y, letter)
        labels = []
        for line, label in diameter_lines(self.report) if self.with_diameters else ():
            first, second = (np.linalg.solve(self.grid.affine, [*end, 1])[:3] for end in line)
            if abs((first[0] + second[0]) / 2 - self.at) <= 0.501:
                labels.append(label)
                for colour, thickness in (("black", 1.3), ("white", 0.6)):
                    canvas.setStrokeColor(colour)
                    canvas.setLineWidth(thickness)
                    canvas.line(*on_page(first), *on_page(second))
        canvas.drawString(3, 3, " x ".join(labels[:2]).replace(" mm x", " x"))
        if self.axis < 2:
            ends = np.zeros((2, 3))
            ends[:, self.axis], ends[1, down] = self.at, self.grid.shape[down] - 1
            offsets = self.report.midline.right_of(
                ends @ self.grid.affine[:3, :3].T + self.grid.affine[:3, 3]
            )
            ends[:, 2] = -offsets / (self.grid.affine[:3, 2] @ self.report.midline.normal)
            canvas.setDash(2, 2)
            canvas.setLineWidth(0.4)
            canvas.line(*on_page(ends[0]), *on_page(ends[1]))


class _View:
    def __init__(self, case: Case) -> None:
        self.case = upright(case)
        self.grid: Grid = foreground(self.case)[1]
        self._grey: dict[str, tuple[np.ndarray, dict[str, float]]] = {}

    def grey(self, role: str) -> tuple[np.ndarray, dict[str, float]]:
        if role not in self._grey:
            self._grey[role] = grey_levels(self.case.sequences[role], self.grid)
        return self._grey[role]


class _Key(Flowable):
    def __init__(self, legend: Legend) -> None:
        super().__init__()
        self.legend, self.height = legend, 13

    def draw(self) -> None:
        x = 0.0
        self.canv.setFont(FONT, 7.5)
        for title, colour in self.legend:
            self.canv.setFillColor(colour)
            self.canv.rect(x, 2, 6, 6, stroke=0, fill=1)
            self.canv.setFillColor("black")
            self.canv.drawString(x + 9, 2, title)
            x += self.canv.stringWidth(title) + 22


def case_pdf(report: CaseReport) -> bytes:
    source = (
        f"Outlined by {report.source}, version {report.version}"
        if report.version
        else f"Outline from {report.source}"
    )
    facts = [
        *([f"Scanned on {report.date}"] if report.date else []),
        f"From {titles(report.case.sequences)}",
        source,
    ]
    facts += ["The outline has been confirmed"] * report.confirmed
    parts: list[Any] = [
        text(report.case.name, "title"),
        text(". ".join(facts) + ".", "small"),
        text(words.headline(report), "lead"),
    ]
    parts += [text(" ".join(report.warnings[:_MOST_WARNINGS]), "warning")] * bool(report.warnings)
    parts += [*_pictures(report), Spacer(1, 6), table(words.measurement_rows(report))]
    parts.append(text(_METHOD.format(least="2 mm³" if report.rules == "metastasis" else "0.1 ml"), "small"))
    if len(report.models) > 1:
        parts.append(text(f"The ranges are over {', '.join(report.models)}.", "small"))
    if (count := report.measured.lesion_count) > 1:
        rows = words.lesion_rows(report)
        parts += [
            text("Each lesion" if len(rows) == count else f"The {len(rows)} largest lesions", "heading"),
            table(rows),
        ]
    for title, lines in words.sections(report).items():
        parts += [text(title, "heading"), *map(text, lines)]
        if title == words.ESTIMATE and (estimate := report.shown_estimate):
            parts.append(
                text(
                    " ".join(
                        [
                            f"The estimate is {estimate.classifier}'s.",
                            estimate.scope,
                            *estimate.notices,
                        ]
                    ),
                    "small",
                )
            )
    return document("Tumorboard report", parts)


def _pictures(report: CaseReport) -> list[Any]:
    view, mask, held = _View(report.case), report.mask, list(report.case.sequences)
    sharp, wide = (
        next((role for role in wanted if role in held), held[0])
        for wanted in (("t1ce", "t1"), ("flair", "t2"))
    )
    centre = tumour_centre([regrid(mask.data, mask.grid, view.grid)]) or [
        size // 2 for size in view.grid.shape
    ]
    widest = centre[0]
    for ends, _ in diameter_lines(report)[:1]:
        widest = int(
            np.rint(np.linalg.solve(view.grid.affine, [*np.mean(ends, axis=0), 1])[0]).clip(
                0, view.grid.shape[0] - 1
            )
        )
    legend = (
        [(REGION_TITLES[mask.regions[0]], palette.ONE_REGION)]
        if len(mask.regions) == 1
        else list(palette.TISSUES.values())
    )
    shown = [
        (sharp, 0, widest, mask, legend),
        (wide, 1, centre[1], mask, legend),
        (wide, 2, centre[2], mask, legend),
    ]
    shown.append(
        (wide, 0, centre[0], report.agreement, list(AGREEMENT))
        if report.agreement
        else (wide, 0, centre[0], mask, legend)
    )
    row = [_Slice(report, view, *one, side=WIDTH / 4 - 2) for one in shown]
    tight = [(f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    return [Table([row], WIDTH / 4, style=tight), _Key([*legend, *(AGREEMENT if report.agreement else ())])]
