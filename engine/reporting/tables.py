"""Tables as files, and for a page."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_INTERVAL = re.compile(r"\(\S+ to \S+\)")
_UNBROKEN = r'<span style="white-space:nowrap">\g<0></span>'


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """What a row lacks is left empty."""
    text = io.StringIO()
    columns = list({column: None for row in rows for column in row})
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def table_html(
    rows: Sequence[Mapping[str, str]],
    colours: Mapping[str, str] | None = None,
    notes: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """Of rows of text. The 'Model' column, or else the first, names them, with a colour and notes by name."""
    naming = "Model" if "Model" in rows[0] else next(iter(rows[0]))

    def cell(title: str, text: str) -> str:
        if title != naming:
            return f"<td>{_INTERVAL.sub(_UNBROKEN, escape(text))}</td>"
        dot = f'<i style="background:{colours[text]}"></i>' if colours and text in colours else ""
        tags = "".join(f'<span class="tag">{escape(note)}</span>' for note in (notes or {}).get(text, ()))
        return f'<th scope="row">{dot}{escape(text)}{tags}</th>'

    def header(title: str) -> str:
        opening = '<th class="words">' if title == naming else "<th>"
        return f"{opening}{escape(title)}</th>"

    head = "".join(map(header, rows[0]))
    body = "".join(f"<tr>{''.join(cell(title, text) for title, text in row.items())}</tr>" for row in rows)
    return f'<table class="scores ranked"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.8g}")
    # A spreadsheet would run such text as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
