"""The slices in a case's PDF, each under its title."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageColor
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Flowable, Table

from engine.clinical.change import Change
from engine.clinical.lines import Line
from engine.imaging.grid import Grid
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import REGION_TITLES, LabelMap
from engine.reporting import palette
from engine.reporting.case.report import CaseReport
from engine.reporting.case.timeline import timeline_panes
from engine.reporting.case.view import AGREEMENT, diameter_lines, upright
from engine.reporting.pdf_text import FONT, WIDTH, padding, text
from engine.reporting.viewer_payload import GreyScan, grey_scan, tumour_centre

AXIAL, CORONAL, SAGITTAL = range(3)
_PLANE_NAMES = ("axial", "coronal", "sagittal")
_LETTERS = (tuple("RLAP"), tuple("RLSI"), tuple("APSI"))
_ZOOM = 3
_OPACITY = 0.4
_COLUMNS = 4

Legend = Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class _Picture:
    title: str
    role: str
    scan: GreyScan
    axis: int
    index: int
    mask: LabelMap
    legend: Legend
    lines: Sequence[tuple[Line, str]] = ()


class ReportPictures:
    def __init__(self, report: CaseReport) -> None:
        self.report = report
        self.case = upright(report.case)
        _, self.grid = foreground(self.case)
        self.sharp = _first_of(("t1ce", "t1"), list(self.case.sequences))
        self.wide = _first_of(("flair", "t2"), list(self.case.sequences))
        self.scans = {
            role: grey_scan(self.case.sequences[role], self.grid) for role in {self.sharp, self.wide}
        }

    def of_case(self) -> Table:
        """The outline in three planes, and where the models agree."""
        mask = self.report.mask
        legend = _legend_of(mask)
        axial, coronal, sagittal = self._centre([mask])
        lines = diameter_lines(self.report, most_targets=1)
        widest = self._slice_of(lines[0][0]) if lines else axial
        first_title = "Outline and diameters" if lines else "Outline"
        wide = self.scans[self.wide]
        pictures = [
            _Picture(first_title, self.sharp, self.scans[self.sharp], AXIAL, widest, mask, legend, lines),
            _Picture("Outline", self.wide, wide, CORONAL, coronal, mask, legend),
            _Picture("Outline", self.wide, wide, SAGITTAL, sagittal, mask, legend),
        ]
        agreement = self.report.findings.agreement
        if agreement:
            pictures.append(
                _Picture("Agreement between models", self.wide, wide, AXIAL, axial, agreement, AGREEMENT)
            )
        else:
            pictures.append(_Picture("Outline", self.wide, wide, AXIAL, axial, mask, legend))
        return self._row(pictures)

    def of_visits(self, change: Change) -> Table:
        """One axial slice at each visit: through a new lesion, or else where most has changed."""
        panes = timeline_panes(change, self.grid)
        masks = [pane.mask or LabelMap.blank(self.grid) for pane in panes]
        index = self._centre([LabelMap((masks[-1].data > 1).view(np.uint8), self.grid), *masks])[AXIAL]
        if change.new_lesions and (diameters := change.new_lesions[0].diameters[-1]):
            index = self._slice_of(diameters.longest_line)
        wanted = self.sharp if change.region == "ET" else self.wide
        pictures = []
        for pane, mask in zip(panes, masks, strict=True):
            if pane.sequences:
                role = _first_of((wanted,), list(pane.sequences))
                scan = grey_scan(pane.sequences[role], self.grid)
            else:
                role = wanted
                scan = self.scans[wanted]
            pictures.append(
                _Picture(pane.title, role, scan, AXIAL, index, mask, pane.legend or _legend_of(mask))
            )
        return self._row(pictures)

    def _centre(self, masks: Sequence[LabelMap]) -> list[int]:
        centre = tumour_centre([mask.on(self.grid).data for mask in masks])
        return centre or [size // 2 for size in self.grid.shape]

    def _slice_of(self, line: Line) -> int:
        index = np.linalg.solve(self.grid.affine, [*np.mean(line, axis=0), 1])[AXIAL]
        return int(np.clip(round(index), 0, self.grid.shape[AXIAL] - 1))

    def _row(self, pictures: Sequence[_Picture]) -> Table:
        """Titles, pictures, and under them a key for each set of colours, which starts where it applies."""
        slices = [_Slice(picture, self.grid, self.report) for picture in pictures]
        keys: list[Any] = []
        for column, picture in enumerate(pictures):
            is_repeated = column > 0 and picture.legend == pictures[column - 1].legend
            keys.append("" if is_repeated else _Key(picture.legend))
        titles = [text(picture.title, "head") for picture in pictures]
        style = [*padding(1), ("VALIGN", (0, 0), (-1, -1), "TOP")]
        return Table([titles, slices, keys], WIDTH / _COLUMNS, style=style, hAlign="LEFT", splitByRow=0)


def _first_of(wanted: Sequence[str], roles: Sequence[str]) -> str:
    return next((role for role in wanted if role in roles), roles[0])


def _legend_of(mask: LabelMap) -> Legend:
    if len(mask.regions) == 1:
        return [(REGION_TITLES[mask.regions[0]], palette.ONE_REGION)]
    return list(palette.TISSUES.values())


def _image_of(picture: _Picture, grid: Grid) -> Image.Image:
    levels = picture.scan.levels.take(picture.index, picture.axis) * (255 / picture.scan.white)
    grey = Image.fromarray(levels.clip(0, 255).astype(np.uint8)[::-1, ::-1])
    grey = grey.resize((grey.width * _ZOOM, grey.height * _ZOOM), Image.Resampling.BICUBIC)
    pixels = np.array(grey.convert("RGB"), np.float32)

    box = [slice(0, size) for size in grid.shape]
    box[picture.axis] = slice(picture.index, picture.index + 1)
    labels = picture.mask.on(grid.cropped(tuple(box))).data.take(0, picture.axis)
    labels = labels[::-1, ::-1].repeat(_ZOOM, 0).repeat(_ZOOM, 1)
    for label, (_, colour) in enumerate(picture.legend, 1):
        inside = labels > 0 if len(picture.legend) == 1 else labels == label
        pixels[inside] += _OPACITY * (ImageColor.getrgb(colour) - pixels[inside])
    return Image.fromarray(pixels.astype(np.uint8))


class _Slice(Flowable):
    """One slice with its mask, the midline, diameters and the letters of its sides."""

    def __init__(self, picture: _Picture, grid: Grid, report: CaseReport) -> None:
        super().__init__()
        # Only the slice's own pixels are kept, since a PDF may hold many cases.
        self.image = _image_of(picture, grid)
        self.caption = f"{ROLE_TITLES[picture.role]}, {_PLANE_NAMES[picture.axis]}"
        self.axis = picture.axis
        self.index = picture.index
        self.lines = picture.lines
        self.grid = grid
        self.midline = report.findings.midline
        self.width = WIDTH / _COLUMNS - 2
        self.height = 1.15 * self.width
        self.down, self.across = (axis for axis in range(3) if axis != picture.axis)
        extent_mm = (grid.spacing_mm * grid.shape)[[self.across, self.down]]
        self.image_size = extent_mm * 0.88 * min(self.width / extent_mm[0], self.height / extent_mm[1])
        self.image_corner = (np.array([self.width, self.height]) - self.image_size) / 2

    def draw(self) -> None:
        canvas = self.canv
        canvas.rect(0, 0, self.width, self.height, stroke=0, fill=1)
        canvas.drawImage(ImageReader(self.image), *self.image_corner, *self.image_size)
        canvas.setFillColor("white")
        canvas.setFont(FONT, 7)
        canvas.drawString(3, self.height - 9, self.caption)
        left, right, top, bottom = _LETTERS[self.axis]
        canvas.drawCentredString(5, self.height / 2, left)
        canvas.drawCentredString(self.width - 5, self.height / 2, right)
        canvas.drawCentredString(self.width / 2, self.height - 9, top)
        canvas.drawCentredString(self.width / 2, 3, bottom)
        self._draw_diameters()
        if self.axis != SAGITTAL:
            self._draw_midline()

    def _line(self, ends: np.ndarray, colour: str, width: float) -> None:
        """Between two indices of the grid."""
        shares = (ends + 0.5) / self.grid.shape
        points = self.image_corner + self.image_size * np.column_stack(
            [1 - shares[:, self.across], shares[:, self.down]]
        )
        self.canv.setStrokeColor(colour)
        self.canv.setLineWidth(width)
        self.canv.line(*points.ravel())

    def _draw_diameters(self) -> None:
        labels = []
        for line, label in self.lines:
            ends = np.array([np.linalg.solve(self.grid.affine, [*end, 1])[:3] for end in line])
            self._line(ends, "black", 1.3)
            self._line(ends, "white", 0.6)
            labels.append(label.removesuffix(" mm"))
        if labels:
            self.canv.drawString(3, 3, f"{' x '.join(labels)} mm")

    def _draw_midline(self) -> None:
        ends = np.zeros((2, 3))
        ends[:, self.axis] = self.index
        ends[1, self.down] = self.grid.shape[self.down] - 1
        affine = self.grid.affine
        offsets_mm = self.midline.right_of(ends @ affine[:3, :3].T + affine[:3, 3])
        ends[:, SAGITTAL] = -offsets_mm / (affine[:3, SAGITTAL] @ self.midline.normal)
        self.canv.setDash(2, 2)
        self._line(ends, "white", 0.4)


class _Key(Flowable):
    _LINE = 9.5

    def __init__(self, legend: Legend) -> None:
        super().__init__()
        self.legend = legend
        self.height = self._LINE * len(legend)

    def draw(self) -> None:
        self.canv.setFont(FONT, 7.5)
        for row, (title, colour) in enumerate(self.legend, 1):
            y = self.height - row * self._LINE + 1
            self.canv.setFillColor(colour)
            self.canv.rect(0, y, 6, 6, stroke=0, fill=1)
            self.canv.setFillColor("black")
            self.canv.drawString(9, y, title)
