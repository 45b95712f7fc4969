"""A study as one HTML file, which needs no network."""

from html import escape

from plotly.io import to_html

from engine.classifiers.records import Study
from engine.reporting.disclaimer import DISCLAIMER
from engine.reporting.figures import ACCENT, GRID, INK, QUIET
from engine.reporting.studies.tables import study_headline, study_notes
from engine.reporting.studies.write_up import write_up
from engine.reporting.tables import table_html

_STYLE = f"""
body {{ font: 15px/1.45 sans-serif; color: {INK}; max-width: 1100px; margin: 2em auto; padding: 0 1em }}
h1, h2 {{ color: {ACCENT} }} h2 {{ font-size: 1.1em; margin-top: 1.8em }}
footer {{ color: {QUIET}; margin-top: 2em }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ border-bottom: 1px solid {GRID}; padding: 4px 8px; text-align: left; vertical-align: top }}
.figures {{ display: grid; grid-template-columns: repeat(auto-fit, minmax(480px, 1fr)); gap: 1em }}
"""


def study_html(study: Study) -> str:
    parts = [f"<h1>{escape(study.name)}</h1>", f"<p><strong>{escape(study_headline(study))}</strong></p>"]
    parts.append(f"<p>{escape(' '.join(study_notes(study)))}</p>")
    has_script = False
    for section in write_up(study):
        parts.append(f"<h2>{escape(section.title)}</h2>")
        charts = []
        for figure in section.figures:
            config = {"displaylogo": False}
            charts.append(
                to_html(figure, config, include_plotlyjs=not has_script, full_html=False, validate=False)
            )
            has_script = True
        parts.append(f'<div class="figures">{"".join(charts)}</div>')
        if section.rows:
            parts.append(table_html(section.rows))
        parts.append(f"<p>{escape(section.text)}</p>")
    parts.append(f"<footer>{escape(DISCLAIMER)}</footer>")
    head = '<!doctype html><meta charset="utf-8"><meta name="generator" content="Tumorboard">'
    return f"{head}<title>{escape(study.name)}</title><style>{_STYLE}</style>{''.join(parts)}"
