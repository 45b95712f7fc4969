"""The form that starts a study."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.classifiers.recipes import RECIPES
from engine.features.registry import FEATURE_SETS
from engine.imaging.naming import ROLE_TITLES, SEQUENCES
from engine.imaging.volume import STRUCTURE_TITLES
from engine.tables.sheets import SHEET_SUFFIXES, header_of
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import all_models
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.store import cohort_columns
from pages.widgets.job_progress import follow
from pages.widgets.page import notice, shown_errors, small_print

_TABLE, _COHORT = "A table of features", "A stored cohort"


def study_form(controls: DeltaGenerator) -> str:
    with st.container(border=True), shown_errors():
        _form()
    return "Compare classifiers on a cohort, or on your own table of features."


def _form() -> None:
    cohorts, upload = case_store.list_cohorts(), None
    options: dict[str, Any] = {}
    if st.radio("Data", [_COHORT, _TABLE] if cohorts else [_TABLE], horizontal=True) == _TABLE:
        if not (upload := st.file_uploader("A CSV or Excel file, with a row for each case", SHEET_SUFFIXES)):
            return
        columns, options = (
            header_of(upload.getvalue(), upload.name),
            {"table": upload.name, "table_name": upload.name},
        )
    with st.container(horizontal=True):
        if not upload:
            options["cohort"] = st.selectbox("Cohort", cohorts)
            columns = list(cohort_columns(case_store.cohort_cases(options["cohort"])))
        target = st.selectbox("Target", columns, index=None, placeholder="The column of classes")
        kinds = [name for name, recipe in RECIPES.items() if recipe.plan or not upload]
        options["recipe"] = st.selectbox("Kind of study", kinds, format_func=lambda name: RECIPES[name].title)
        if not upload and options["recipe"] == "grid":
            options["feature_set"] = st.selectbox(
                "Feature set", list(FEATURE_SETS), format_func=lambda name: FEATURE_SETS[name].title
            )
    if not columns:
        notice(
            "info", "This cohort has no classes. Import it again, with a cases.csv that has a column of them."
        )
    with st.expander("More settings"):
        with st.container(horizontal=True):
            options["name"] = st.text_input("Name of the study", max_chars=120).strip() or None
            options["positive"] = (
                st.text_input("Positive class", placeholder="1, yes, HGG, or else the last").strip() or None
            )
            options["seed"] = st.number_input("Seed", 0, 2**30, 0)
        with st.container(horizontal=True):
            options |= _of_table(columns) if upload else _of_cohort(options["recipe"])
    small_print(
        "Everything is chosen inside the training folds. A full grid takes a "
        "few minutes, and goes on if the tab is closed."
    )
    if st.button("Run the study", type="primary", disabled=not target):
        follow(jobs.submit_study(StudyRequest(str(target), **options), upload.getvalue() if upload else None))


def _of_table(columns: list[str]) -> dict[str, Any]:
    return {
        "patient_column": st.selectbox("Column of patients", columns, index=None, placeholder="By its name"),
        "drop": st.multiselect("Drop", columns, help="Columns that are not to be features."),
        "keep": st.multiselect(
            "Keep", columns, help="Columns that are to be features, though they look unfit."
        ),
    }


def _of_cohort(recipe: str) -> dict[str, Any]:
    models = list(all_models())
    options: dict[str, Any] = {
        "region": st.selectbox("Region", list(STRUCTURE_TITLES), format_func=STRUCTURE_TITLES.__getitem__)
    }
    masks = [st.selectbox("Masks", models, index=None, placeholder="Reference")]
    if not RECIPES[recipe].plan:
        options["preset"] = st.selectbox("Preset", ["compact", "paper"])
    else:
        options["sequences"] = st.multiselect(
            "Sequences", SEQUENCES, format_func=ROLE_TITLES.__getitem__, placeholder="The study's own"
        )
        if masks[0]:
            edpk = (
                "Its mask is used where it finds three lesions or more. "
                "This has been tested on phantoms only."
            )
            masks.append(
                st.selectbox("Metastasis segmenter (EDPK)", models, index=None, placeholder="None", help=edpk)
            )
        else:
            options["swap"] = st.multiselect("Also try the masks of", models)
    return options | {"masks": list(filter(None, masks))}
