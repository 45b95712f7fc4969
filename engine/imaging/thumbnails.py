"""Small pictures of scans, as data URLs, with the patient's left on the right."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from engine.imaging.grid import regrid
from engine.imaging.volume import Volume

_SIDE = 200


def middle_slice(scan: Volume, axis: int = 0, *, fullest: bool = False) -> Image.Image:
    """Axial, coronal or sagittal, in true proportions. A mask is better shown by its fullest slice."""
    grid = scan.grid.radiological()
    data = np.moveaxis(regrid(scan.data, scan.grid, grid), axis, 0)
    if fullest:
        index = int(np.count_nonzero(data, axis=(1, 2)).argmax())
    else:
        index = int(len(data) * (0.5 if axis else 0.55))
    plane = data[index].astype(np.float32)
    if axis:
        plane = plane[::-1]  # with the crown at the top
    plane -= plane.min()
    levels = plane * (255 / (np.percentile(plane[plane > 0], 99.5) if plane.any() else 1))
    extent = (np.delete(grid.spacing_mm, axis) * plane.shape)[::-1]
    width, height = np.maximum(extent * _SIDE / extent.max(), 1).astype(int).tolist()
    picture = Image.new("L", (_SIDE, _SIDE))
    drawn = Image.fromarray(levels.clip(0, 255).astype(np.uint8)).resize(
        (width, height), Image.Resampling.BILINEAR
    )
    picture.paste(drawn, ((_SIDE - width) // 2, (_SIDE - height) // 2))
    return picture


def tinted(first: Image.Image, second: Image.Image) -> Image.Image:
    """The first in orange and the second in blue, which add up to grey where they are alike."""
    return Image.merge("RGB", (first, Image.blend(first, second, 0.5), second))


def strip(pictures: Sequence[tuple[str, Image.Image]], axes: Sequence[int] = ()) -> str:
    """Side by side, each with a title and the letters of its sides. They are axial unless `axes` says."""
    sheet = Image.new("RGB", (_SIDE * len(pictures), _SIDE))
    pen = ImageDraw.Draw(sheet)
    for index, (title, picture) in enumerate(pictures):
        left = index * _SIDE
        sheet.paste(picture, (left, 0))
        first, last = "AP" if axes and axes[index] == 2 else "RL"
        for x, y, text in ((4, 3, title), (4, _SIDE / 2, first), (_SIDE - 12, _SIDE / 2, last)):
            pen.text((left + x, y), text, "white", font_size=12, stroke_width=1, stroke_fill="black")
    file = io.BytesIO()
    sheet.save(file, "JPEG", quality=82)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
