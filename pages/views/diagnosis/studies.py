"""The views of one study."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.classifiers.plans import VOLUME, VOTE
from engine.classifiers.records import Result, Study
from engine.evaluation.classification import INDICES, judged_classes
from engine.reporting.features.words import plain_name
from engine.reporting.studies import figures, tables
from engine.reporting.studies.papers import REPORTED, reported_rows
from engine.reporting.studies.shap_figures import Explained, correlation
from engine.reporting.tables import table_html
from engine.workflows.diagnosis.saved_classifiers import savable, save_classifier
from engine.workflows.models.catalogue import model_colours
from engine.workflows.studies import store as studies
from pages.widgets.charts import chart, download_rows
from pages.widgets.page import (
    addressed,
    addressed_several,
    file_stem,
    heading,
    notice,
    shown_errors,
    small_print,
)


@st.cache_resource(max_entries=8, show_spinner=False)
def _study(key: str, title: str) -> Study:
    return studies.load_study(key)


def studies_view(controls: DeltaGenerator) -> str:
    if not (titles := studies.list_studies()):
        return "There is no study yet. Start one under New study."
    if (linked := st.query_params.get("study")) and linked not in titles:
        notice("warning", "The study that the link names is not stored here. It may have been deleted.")
    with controls:
        key = addressed(
            st.selectbox,
            "Study",
            list(titles),
            "study",
            pinned=True,
            format_func=titles.get,
            label_visibility="collapsed",
        )
        part = addressed(
            st.segmented_control, "Part", list(_PARTS), "part", required=True, label_visibility="collapsed"
        )
    study = _study(key, titles[key])
    controls.download_button("As PDF", partial(studies.as_pdf, study), "study.pdf", on_click="ignore")
    if study.notes:
        notice("info", " ".join(study.notes))
    _PARTS[part](study)
    if key not in studies.SHIPPED_TITLES:
        _keep_or_delete(key, study)
    return tables.study_headline(study)


def _table(
    title: str, rows: Sequence[Mapping[str, str]], explanation: str, colours: Mapping[str, str] | None = None
) -> None:
    if rows:
        heading(title)
        st.html(table_html(rows, colours))
        small_print(explanation)
        download_rows("Download table", rows, file_stem(title.lower()))


def _index() -> str:
    return addressed(st.selectbox, "Index", list(INDICES), "index", format_func=INDICES.get, width=220)


def _pipeline(results: Sequence[Result]) -> Result:
    by_title = {one.title: one for one in results}
    return by_title[addressed(st.selectbox, "Pipeline", list(by_title), "pipeline", width=420)]


def _judged(study: Study) -> int:
    if len(study.classes) == 2:
        return 1
    return int(
        addressed(
            st.selectbox,
            "Class",
            list(map(str, judged_classes(len(study.classes)))),
            "class",
            format_func=lambda at: study.classes[int(at)],
        )
    )


def _results(study: Study) -> None:
    if figures.grid_map(study, "auc") and (figure := figures.grid_map(study, _index())):
        chart(figure, "selectors-by-classifiers")
    with st.container(key="indices"):
        st.html(
            table_html(
                [{"Pipeline": one.title} | tables.index_cells(one.indices) for one in tables.ranked(study)]
            )
        )
    small_print(tables.methods_text(study))
    with st.container(horizontal=True):
        download_rows("Download results", tables.result_rows(study), "study")
        download_rows(
            "Download each patient's answers", partial(tables.patient_rows, study, study.results), "answers"
        )


def _curves(study: Study) -> None:
    by_title = {one.title: one for one in tables.ranked(study)}
    with st.container(horizontal=True):
        usual = list(dict.fromkeys([*list(by_title)[:2], *by_title.keys() & {VOLUME}]))
        results = [
            by_title[title]
            for title in addressed_several("Pipelines", list(by_title), "curve", usual) or usual
        ]
        judged = _judged(study)
    columns = [*st.columns(2, gap="large"), *st.columns(2, gap="large")]
    for column, (title, figure) in zip(columns, figures.curves(study, results, judged).items(), strict=True):
        with column:
            heading(title)
            chart(figure, file_stem(title.lower()))
    for start in range(0, len(results), 3):
        for column, one in zip(st.columns(3, gap="large"), results[start : start + 3], strict=False):
            with column:
                heading(one.title)
                chart(figures.confusion(study, one), f"confusion-{file_stem(one.title)}")


def _tests(study: Study) -> None:
    with st.container(horizontal=True):
        first, index = _pipeline(tables.ranked(study)), _index()
    left, right = st.columns([2, 3], gap="large")
    with left:
        chart(figures.fold_boxes(study, tables.ranked(study), index), "folds")
    with right:
        _table(
            "Tests",
            tables.significance_rows(study, first, index),
            "Two-sided p, with Holm's correction down each column. DeLong's test is "
            "over patients, the others over folds. Folds share "
            "their training patients, so Wilcoxon and the paired t are too eager; "
            "Nadeau and Bengio's corrected t allows for that.",
        )


def _explanation(study: Study) -> None:
    if not (results := [one for one in tables.ranked(study) if one.explanation]):
        notice("info", "There is no SHAP for a network that takes slices, or for over 2,000 rows.")
        return
    with st.container(horizontal=True):
        result, judged = _pipeline(results), _judged(study)
    assert result.explanation is not None
    explained = Explained(study, result, result.explanation, judged)
    left, right = st.columns(2, gap="large")
    with left:
        chart(explained.importance(), "importance")
    with right:
        chart(explained.beeswarm(), "beeswarm")
    small_print(
        "Each patient is explained by the fold that had not seen them. A feature "
        "has no effect in folds that did not select it."
    )
    feature = addressed(
        st.selectbox,
        "Feature",
        result.explanation.features,
        "feature",
        format_func=lambda name: f"{plain_name(name)} ({name})",
    )
    left, right = st.columns(2, gap="large")
    with left:
        chart(explained.dependence(feature), "dependence")
    with right:
        chart(explained.by_class(feature), "by-class")
    left, right = st.columns(2, gap="large")
    with left:
        labels = {
            str(at): f"{name} ({study.classes[label]})"
            for at, (name, label) in enumerate(zip(study.patients, study.labels, strict=True))
        }
        chart(
            explained.waterfall(
                int(addressed(st.selectbox, "Patient", list(labels), "patient", format_func=labels.get))
            ),
            "waterfall",
        )
    with right:
        heading(f"Correlation among the features of {study.results[0].name}")
        chart(correlation(study), "correlation")


def _checks(study: Study) -> None:
    lead = study.results[0]
    _table(
        "Reported against measured",
        reported_rows(study),
        f"{REPORTED[study.recipe].protocol} Other patients, and perhaps another question, than here.",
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
        "A demonstration, not a result. The same slices, up to 12 of each patient, "
        "are scored twice: with a patient's slices on both "
        "sides of the split, as in the paper, and with them kept together.",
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


def _keep_or_delete(key: str, study: Study) -> None:
    with st.container(horizontal=True):
        if options := list(savable(study)):
            with st.popover("Save a classifier"), st.form("save-classifier", border=False, width=420):
                pipeline, name = st.selectbox("Pipeline to save", options), st.text_input("Name")
                if st.form_submit_button("Save"):
                    with shown_errors():
                        save_classifier(study, pipeline, name.strip())
                        notice("info", f"{name.strip()} is saved. It is listed under Classifiers.")
        with st.popover("Delete this study"):
            if st.button("Delete for good"):
                studies.delete_study(key)
                st.query_params.clear()
                st.rerun()


_PARTS: dict[str, Callable[[Study], None]] = {
    "Results": _results,
    "Curves": _curves,
    "Tests": _tests,
    "Explanation": _explanation,
    "Checks": _checks,
}
