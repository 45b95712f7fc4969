"""What every PDF shares: its frame, its tables, and text that stays text in any script."""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.metadata import version
from itertools import groupby
from typing import Any

import pymupdf_fonts
from arabic_reshaper import reshape
from bidi import get_display
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, Table

from engine.reporting.case.report import DISCLAIMER
from engine.reporting.figures import ACCENT, GRID, INK, QUIET

MARGIN = 42
WIDTH = A4[0] - 2 * MARGIN
FONT, BOLD = "FiraGO", "FiraGO-Bold"
# PDF readers supply these themselves. Each is tried for the characters that its encoding has.
_EAST_ASIAN = {"STSong-Light": "gbk", "HeiseiKakuGo-W5": "cp932", "HYGothic-Medium": "cp949"}
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"fontName": BOLD, "fontSize": 17, "leading": 22, "textColor": ACCENT},
    "lead": {"fontName": BOLD, "fontSize": 12, "leading": 16, "spaceBefore": 7, "spaceAfter": 7},
    "heading": {
        "fontName": BOLD,
        "fontSize": 10,
        "textColor": ACCENT,
        "spaceBefore": 8,
        "spaceAfter": 2,
        "keepWithNext": 1,
    },
    "body": {},
    "small": {"fontSize": 7.5, "leading": 10, "textColor": QUIET, "spaceBefore": 2},
    "warning": {
        "backColor": "#FDF6E7",
        "borderPadding": 3,
        "leftIndent": 3,
        "rightIndent": 3,
        "spaceBefore": 7,
        "spaceAfter": 7,
    },
    "head": {"fontSize": 8, "leading": 10, "textColor": QUIET},
}


@cache
def load_fonts() -> TTFont:
    for name in _EAST_ASIAN:
        pdfmetrics.registerFont(UnicodeCIDFont(name))
    pdfmetrics.registerFont(TTFont(BOLD, io.BytesIO(pymupdf_fonts.myfont("figbo"))))
    pdfmetrics.registerFont(font := TTFont(FONT, io.BytesIO(pymupdf_fonts.myfont("figo"))))
    return font


def text(words: str, style: str = "body") -> Paragraph:
    look = {"fontName": FONT, "fontSize": 9, "leading": 12.5, "textColor": INK} | _STYLES[style]
    marked = ""
    for font, run in groupby(
        get_display(reshape(words), base_dir="L") if not words.isascii() else words, _font_for
    ):
        plain = escape("".join(one if font else f"[U+{ord(one):04X}]" for one in run))
        marked += f'<font name="{font}">{plain}</font>' if font in _EAST_ASIAN else plain
    return Paragraph(marked, ParagraphStyle(style, **look))


def _font_for(character: str) -> str | None:
    if ord(character) in load_fonts().face.charToGlyph or character.isspace():
        return FONT
    return next(
        (name for name, encoding in _EAST_ASIAN.items() if character.encode(encoding, "ignore")), None
    )


def table(rows: Sequence[Mapping[str, str]], width: float = WIDTH) -> Table:
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    # A heading may wrap, and a cell should not have to.
    needs = [
        3 + min(max(*map(len, column[1:]), *map(len, column[0].split() or [""])), 45)
        for column in zip(*cells, strict=True)
    ]
    return Table(
        [[text(cell, "body" if at else "head") for cell in line] for at, line in enumerate(cells)],
        [width * need / sum(needs) for need in needs],
        repeatRows=1,
        hAlign="LEFT",
        style=[
            ("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.toColor(GRID)),
            ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            *((f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
        ],
    )


def document(title: str, parts: list[Any]) -> bytes:
    def footer(canvas: Any, _: Any) -> None:
        canvas.setFont(FONT, 7.5)
        canvas.setFillColor(QUIET)
        canvas.drawString(MARGIN, 24, f"Tumorboard {version('tumorboard')}. {DISCLAIMER}")
        canvas.drawRightString(MARGIN + WIDTH, 24, f"Page {canvas.getPageNumber()}")

    file, frame = io.BytesIO(), Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)
    pages = [PageTemplate(frames=[frame], onPage=footer)]
    BaseDocTemplate(
        file, pagesize=A4, pageTemplates=pages, title=title, author="", creator="Tumorboard"
    ).build(parts)
    return file.getvalue()
