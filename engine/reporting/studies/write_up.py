"""What a study's PDF and its HTML file both say, in order."""

from dataclasses import dataclass, field

from engine.classifiers.plans import MAJORITY
from engine.classifiers.records import Study
from engine.reporting.figures import Figure
from engine.reporting.studies import tables
from engine.reporting.studies.charts import study_figure
from engine.reporting.studies.comparisons import comparison_rows, planned_comparisons, ranked
from engine.reporting.studies.figures import confusion_counts
from engine.reporting.studies.methods import LEFT_TO_THE_AUTHORS, methods_text, tripod_rows

CHARACTERISTICS_NOTE = (
    "p is unadjusted, by Mann-Whitney or Kruskal-Wallis for numbers, and Fisher or chi-squared for counts."
)
_MOST_PIPELINES = 14


@dataclass(frozen=True)
class WriteUpSection:
    title: str
    text: str = ""
    rows: list[dict[str, str]] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)


def write_up(study: Study) -> list[WriteUpSection]:
    sections = [WriteUpSection("Methods", methods_text(study))]
    if study.characteristics:
        sections.append(
            WriteUpSection("Patient characteristics", CHARACTERISTICS_NOTE, study.characteristics)
        )
    sections += _performance(study)
    if study.held_out and study.held_out.results:
        sections += _performance(study.held_out)
    if study.lead.explanation and study.has_every_class:
        title = f"What {study.lead.name} rests on (SHAP)"
        sections.append(WriteUpSection(title, figures=[study_figure(study, "importance")]))
    sections.append(WriteUpSection("Reporting checklist", LEFT_TO_THE_AUTHORS, tripod_rows(study)))
    return sections


def confusion_rows(study: Study) -> list[dict[str, str]]:
    return [
        {"Actual": actual}
        | {f"Predicted {name}": f"{count:,}" for name, count in zip(study.classes, counts, strict=True)}
        for actual, counts in zip(study.classes, confusion_counts(study, study.lead), strict=True)
    ]


def _performance(study: Study) -> list[WriteUpSection]:
    design = study.design.capitalize()
    shown = [
        result
        for place, result in enumerate(ranked(study))
        if place < _MOST_PIPELINES or result.is_comparator or result.name == MAJORITY
    ]
    counted = (
        f"{len(shown)} of the {len(study.results)} pipelines." if len(shown) < len(study.results) else ""
    )
    rows = tables.metric_rows(study, shown, ("auc", "sensitivity", "specificity"))
    sections = [WriteUpSection(f"{design}: results", counted, rows)]
    if study.lead.internal:
        sections.append(
            WriteUpSection(
                f"{study.lead.name}, beside its internal result", rows=tables.validation_rows(study)
            )
        )
    if not study.has_every_class:
        return sections
    planned = comparison_rows(study, study.lead, "auc")[: len(planned_comparisons(study))]
    if planned:
        sections.append(WriteUpSection(f"{design}: {study.lead.name} against its comparators", rows=planned))
    figures = [study_figure(study, name) for name in ("roc", "calibration", "decision-curve")]
    sections.append(
        WriteUpSection(
            f"{design}: ROC, calibration and decision curve for {study.classes[-1]}", figures=figures
        )
    )
    sections.append(
        WriteUpSection(f"{design}: confusion matrix of {study.lead.name}", rows=confusion_rows(study))
    )
    return sections
