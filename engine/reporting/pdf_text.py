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

from engine.reporting.disclaimer import DISCLAIMER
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
    "answer": {"fontName": BOLD},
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
    """Registers every font, and returns the plain one."""
    for name in _EAST_ASIAN:
        pdfmetrics.registerFont(UnicodeCIDFont(name))
    plain = TTFont(FONT, io.BytesIO(pymupdf_fonts.myfont("figo")))
    pdfmetrics.registerFont(plain)
    pdfmetrics.registerFont(TTFont(BOLD, io.BytesIO(pymupdf_fonts.myfont("figbo"))))
    return plain


def text(words: str, style: str = "body") -> Paragraph:
    """A character that no font has is written as its code."""
    if not words.isascii():
        words = get_display(reshape(words), base_dir="L")
    markup = ""
    for font, characters in groupby(words, _font_for):
        if font is None:
            markup += "".join(f"[U+{ord(character):04X}]" for character in characters)
        elif font == FONT:
            markup += escape("".join(characters))
        else:
            markup += f'<font name="{font}">{escape("".join(characters))}</font>'
    look = {"fontName": FONT, "fontSize": 9, "leading": 12.5, "textColor": INK} | _STYLES[style]
    return Paragraph(markup, ParagraphStyle(style, **look))


def _font_for(character: str) -> str | None:
    if ord(character) in load_fonts().face.charToGlyph or character.isspace():
        return FONT
    for name, encoding in _EAST_ASIAN.items():
        if character.encode(encoding, "ignore"):
            return name
    return None


def table(rows: Sequence[Mapping[str, str]], width: float = WIDTH) -> Table:
    headings = [text(heading, "head") for heading in rows[0]]
    body = [[text(cell) for cell in row.values()] for row in rows]
    columns = zip(*(row.values() for row in rows), strict=True)
    needs = [_characters_needed(heading, cells) for heading, cells in zip(rows[0], columns, strict=True)]
    return Table(
        [headings, *body],
        [width * need / sum(needs) for need in needs],
        repeatRows=1,
        hAlign="LEFT",
        style=[
            ("LINEBELOW", (0, 0), (-1, -1), 0.5, colors.toColor(GRID)),
            ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
            *padding(2),
        ],
    )


def padding(points: float) -> list[Any]:
    """A table's style for that much room on all sides of every cell."""
    return [(f"{side}PADDING", (0, 0), (-1, -1), points) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]


def _characters_needed(heading: str, cells: Sequence[str]) -> int:
    """A heading may wrap, and a cell should not have to."""
    longest = max(map(len, [*cells, *heading.split()]))
    return 3 + min(longest, 45)


def document(title: str, parts: list[Any]) -> bytes:
    def footer(canvas: Any, _: Any) -> None:
        canvas.setFont(FONT, 7.5)
        canvas.setFillColor(QUIET)
        canvas.drawString(MARGIN, 24, f"Tumorboard {version('tumorboard')}. {DISCLAIMER}")
        canvas.drawRightString(MARGIN + WIDTH, 24, f"Page {canvas.getPageNumber()}")

    file = io.BytesIO()
    frame = Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)
    pages = [PageTemplate(frames=[frame], onPage=footer)]
    BaseDocTemplate(
        file, pagesize=A4, pageTemplates=pages, title=title, author="", creator="Tumorboard"
    ).build(parts)
    return file.getvalue()
