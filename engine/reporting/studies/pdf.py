"""A study as a PDF."""

from typing import Any

import numpy as np

from engine.classifiers.plans import MAJORITY, VOLUME
from engine.classifiers.records import Study
from engine.reporting.figures import ACCENT, QUIET
from engine.reporting.pdf_charts import interval_chart
from engine.reporting.pdf_text import document, table, text
from engine.reporting.studies import tables as study_tables

_MOST_PIPELINES = 14


def study_pdf(study: Study) -> bytes:
    shown = study_tables.ranked(study)
    baselines = [one for one in shown[_MOST_PIPELINES:] if one.name in (MAJORITY, VOLUME)]
    shown = [*shown[:_MOST_PIPELINES], *baselines]
    indices = ("auc", "sensitivity", "specificity")
    parts: list[Any] = [text(study.name, "title"), text(study_tables.study_headline(study), "lead")]
    parts += [text(" ".join(study.notes), "warning")] * bool(study.notes)
    parts += [
        text(f"AUC and 95% interval of {len(shown)} of the {len(study.results)} pipelines", "heading"),
        interval_chart(
            [one.title for one in shown],
            np.array([one.indices["auc"] for one in shown]),
            [ACCENT] + [QUIET] * len(shown),
        ),
        table([{"Pipeline": one.title} | study_tables.index_cells(one.indices, indices) for one in shown]),
        text("Methods", "heading"),
        text(study_tables.methods_text(study), "small"),
    ]
    return document("Tumorboard study", parts)
