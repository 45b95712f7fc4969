"""A study's charts by name, for the page, the exports and the Python API."""

from collections.abc import Sequence

from engine.classifiers.records import Result, Study
from engine.errors import InputError, unknown_name
from engine.reporting.figures import Figure
from engine.reporting.studies.comparisons import ranked
from engine.reporting.studies.figures import Curves, confusion, fold_boxes, grid_map
from engine.reporting.studies.shap_figures import Explained, correlation

CURVE_TITLES = {
    "roc": "ROC",
    "calibration": "Calibration",
    "precision-recall": "Precision and recall",
    "decision-curve": "Decision curve",
}
FIGURE_NAMES = (*CURVE_TITLES, "confusion", "folds", "grid", "importance", "beeswarm", "correlation")
_MOST_USUAL_CURVES = 6


def usual_curves(study: Study) -> list[Result]:
    """The leading result and its comparators, with the runner-up if there is room."""
    lead, *others = ranked(study)
    comparators = [result for result in others if result.is_comparator]
    if len(comparators) < 2 and others and not others[0].is_comparator:
        comparators.insert(0, others[0])
    return [lead, *comparators][:_MOST_USUAL_CURVES]


def study_figure(
    study: Study, name: str, results: Sequence[Result] = (), judged: int | None = None
) -> Figure:
    """One of `FIGURE_NAMES`, of these results or else the usual ones, for this class or else the last.

    A chart of a single pipeline is of the first of the results.
    """
    if name not in FIGURE_NAMES:
        raise unknown_name("figure", name, FIGURE_NAMES)
    if not study.has_every_class:
        raise InputError("Some class has no patients here, so there are no charts.")
    shown = results or usual_curves(study)
    judged = len(study.classes) - 1 if judged is None else judged
    first = shown[0]
    figure = None
    match name:
        case "roc":
            figure = Curves(study, shown, judged).roc()
        case "calibration":
            figure = Curves(study, shown, judged).calibration()
        case "precision-recall":
            figure = Curves(study, shown, judged).precision_recall()
        case "decision-curve":
            figure = Curves(study, shown, judged).decision_curve()
        case "confusion":
            figure = confusion(study, first)
        case "folds" if study.is_cross_validated:
            figure = fold_boxes(study, results or ranked(study), "auc")
        case "grid":
            figure = grid_map(study, "auc")
        case "importance" if first.explanation:
            figure = Explained(study, first, first.explanation, judged).importance()
        case "beeswarm" if first.explanation:
            figure = Explained(study, first, first.explanation, judged).beeswarm()
        case "correlation" if study.correlations:
            figure = correlation(study)
    if figure is None:
        raise InputError(f"'{study.name}' has no {name} figure. That takes another kind of study.")
    return figure
