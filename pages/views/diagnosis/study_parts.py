"""The parts in which a study is shown."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from engine.classifiers.plans import VOTE
from engine.classifiers.records import Result, Study
from engine.errors import InputError
from engine.evaluation.classification import METRIC_TITLES
from engine.reporting.features.words import plain_name
from engine.reporting.studies import figures, tables
from engine.reporting.studies.charts import CURVE_TITLES, study_figure, usual_curves
from engine.reporting.studies.comparisons import comparison_rows, fold_test_rows, ranked
from engine.reporting.studies.methods import methods_text
from engine.reporting.studies.papers import reported_for, reported_rows
from engine.reporting.studies.shap_figures import Explained
from engine.reporting.studies.write_up import CHARACTERISTICS_NOTE
from engine.reporting.tables import table_html
from engine.workflows.models.catalogue import model_colours
from pages.widgets.charts import chart, download_rows
from pages.widgets.page import addressed, addressed_several, file_stem, heading, notice, small_print

_MATRICES_A_ROW = 3


def _table(
    title: str, rows: Sequence[Mapping[str, str]], explanation: str, colours: Mapping[str, str] | None = None
) -> None:
    if rows:
        heading(title)
        st.html(table_html(rows, colours))
        small_print(explanation)
        download_rows("Download table", rows, file_stem(title.lower()))


def _choose_metric() -> str:
    return addressed(
        st.selectbox, "Metric", list(METRIC_TITLES), "index", format_func=METRIC_TITLES.get, width=220
    )


def _choose_pipeline(results: Sequence[Result]) -> Result:
    by_title = {result.title: result for result in results}
    return by_title[
        addressed(st.selectbox, "Pipeline", list(by_title), "pipeline", resets=["feature"], width=420)
    ]


def _choose_class(study: Study) -> int:
    if len(study.classes) == 2:
        return 1
    names = {str(label): name for label, name in enumerate(study.classes)}
    return int(addressed(st.selectbox, "Class", list(names), "class", format_func=names.get))


def _require_every_class(study: Study) -> None:
    if not study.has_every_class:
        raise InputError("Some class has no patients here, so this cannot be shown.")


def _results(study: Study) -> None:
    _table(
        f"{study.lead.name}, beside its internal result",
        tables.validation_rows(study),
        "The model and its threshold are frozen. A calibration slope of 1 and an intercept of 0 are ideal.",
    )
    if figures.grid_map(study, "auc"):
        chart(figures.grid_map(study, _choose_metric()) or {}, "selectors-by-classifiers")
    if len(study.results) > 1 or not study.lead.internal:
        with st.container(key="indices"):
            st.html(table_html(tables.metric_rows(study, ranked(study))))
    small_print(methods_text(study))
    with st.container(horizontal=True):
        download_rows("Download results", tables.in_full(tables.result_rows(study)), "study")
        download_rows(
            "Download each patient's answers",
            lambda: tables.in_full(tables.patient_rows(study, study.results)),
            "answers",
        )
    _table("Patient characteristics", study.characteristics, CHARACTERISTICS_NOTE)


def _curves(study: Study) -> None:
    _require_every_class(study)
    by_title = {result.title: result for result in ranked(study)}
    usual = [result.title for result in usual_curves(study)]
    with st.container(horizontal=True):
        chosen = addressed_several("Pipelines", list(by_title), "curve", usual) or usual
        judged = _choose_class(study)
    results = [by_title[title] for title in chosen]
    columns = [*st.columns(2, gap="large"), *st.columns(2, gap="large")]
    for column, (name, title) in zip(columns, CURVE_TITLES.items(), strict=True):
        with column:
            heading(title)
            chart(study_figure(study, name, results, judged), name)
    for start in range(0, len(results), _MATRICES_A_ROW):
        for column, result in zip(st.columns(_MATRICES_A_ROW, gap="large"), results[start:], strict=False):
            with column:
                heading(result.title)
                chart(
                    study_figure(study, "confusion", [result]), f"confusion-{chosen.index(result.title) + 1}"
                )


def _tests(study: Study) -> None:
    _require_every_class(study)
    if len(study.results) == 1:
        notice("info", "There is one pipeline only, so there is nothing to compare it with.")
        return
    with st.container(horizontal=True):
        first = _choose_pipeline(ranked(study))
        metric = _choose_metric()
    _table(
        "Tests",
        comparison_rows(study, first, metric),
        f"A positive difference favours {first.title}. The p is two-sided, and paired by patient.",
    )
    if not study.is_cross_validated:
        return
    with st.expander("Fold by fold, with the papers' tests"):
        left, right = st.columns(2, gap="large")
        with left:
            chart(figures.fold_boxes(study, ranked(study), metric), "folds")
        with right:
            _table(
                "Tests over folds",
                fold_test_rows(study, first, metric),
                "Two-sided p, with Holm's correction down each column. Folds share their "
                "training patients, so "
                "Wilcoxon and the paired t are too eager; Nadeau and Bengio's corrected t allows for that.",
            )


def _explanation(study: Study) -> None:
    _require_every_class(study)
    results = [result for result in ranked(study) if result.explanation]
    if not results:
        notice("info", "SHAP values are computed in cross-validation, for pipelines that take features.")
        return
    with st.container(horizontal=True):
        result = _choose_pipeline(results)
        judged = _choose_class(study)
    assert result.explanation is not None
    explained = Explained(study, result, result.explanation, judged)
    left, right = st.columns(2, gap="large")
    with left:
        chart(study_figure(study, "importance", [result], judged), "importance")
    with right:
        chart(study_figure(study, "beeswarm", [result], judged), "beeswarm")
    whom = "Each patient" if study.explained is None else f"Each of {len(study.explained):,} sampled patients"
    small_print(
        f"{whom} is explained by the fold that had not seen them. A feature has no effect in "
        "folds that did not select it."
    )
    titles = {name: f"{plain_name(name)} ({name})" for name in result.explanation.features}
    feature = addressed(st.selectbox, "Feature", list(titles), "feature", format_func=titles.get)
    left, right = st.columns(2, gap="large")
    with left:
        chart(explained.dependence(feature), "dependence")
    with right:
        chart(explained.by_class(feature), "by-class")
    patients = {
        str(place): f"{name} ({study.classes[label]})"
        for place, (name, label) in enumerate(zip(explained.patients, explained.labels, strict=True))
    }
    place = addressed(st.selectbox, "Patient", list(patients), "patient", format_func=patients.get, width=420)
    chart(explained.waterfall(int(place)), "waterfall")
    heading(f"Correlation among the features of {study.lead.name}")
    chart(study_figure(study, "correlation"), "correlation")


def _checks(study: Study) -> None:
    lead = study.lead
    reported = reported_for(study)
    if reported:
        _table(
            "Reported against measured",
            reported_rows(study, reported),
            f"{reported.protocol} Other patients than here.",
        )
    _table(
        "Subgroups",
        tables.subgroup_rows(study, lead),
        f"Of {lead.name}. Within one source, the source cannot give the class away.",
    )
    _table(
        "Automatic masks",
        tables.swap_rows(study),
        f"{lead.name}, trained on reference masks, given each segmenter's in their place.",
        model_colours(),
    )
    _table(
        "What splitting by slice is worth",
        tables.leak_rows(study),
        "A demonstration, not a result. The same slices, up to 12 of each patient, are scored twice: with a "
        "patient's slices on both sides of the split, as in the paper, and with them kept together.",
    )
    _table(
        f"The {VOTE} at fixed weights",
        tables.weight_rows(study),
        "For comparison only: the vote itself chooses its weights inside each fold.",
    )
    if lead.choices:
        heading("What each fold chose")
        with st.container(gap="xxsmall"):
            for fold, text in enumerate(lead.choices, 1):
                small_print(f"Fold {fold}: {text}")
    elif not study.groups:
        notice("info", "Nothing was fitted here, and no column divides the patients into subgroups.")


PARTS: dict[str, Callable[[Study], None]] = {
    "Results": _results,
    "Curves": _curves,
    "Tests": _tests,
    "Explanation": _explanation,
    "Checks": _checks,
}
