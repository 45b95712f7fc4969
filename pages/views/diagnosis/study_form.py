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
from engine.workflows.jobs.task import stage_table
from engine.workflows.models.catalogue import all_models
from engine.workflows.studies.jobs import StudyTask
from engine.workflows.studies.request import MOST_REPEATS, StudyRequest
from engine.workflows.studies.subjects.cohort_columns import CohortColumns
from pages.widgets.job_progress import follow
from pages.widgets.page import kept_choice, notice, shown_errors, small_print

_TABLE = "A table of features"
_COHORT = "A stored cohort"


def study_form(controls: DeltaGenerator) -> str:
    with st.container(border=True), shown_errors():
        _form()
    return "Compare classifiers on a cohort, or on your own table of features."


def _form() -> None:
    cohorts = case_store.list_cohorts()
    # Both are always offered, so that a first cohort, imported meanwhile, does not change the choice.
    st.session_state.setdefault("study-data", _COHORT if cohorts else _TABLE)
    source = st.radio("Data", [_COHORT, _TABLE], key="study-data", horizontal=True)
    upload = None
    clinical = []
    options: dict[str, Any] = {}
    if source == _TABLE:
        upload = st.file_uploader("A CSV or Excel file, with a row for each case", SHEET_SUFFIXES)
        if not upload:
            return
        columns = header_of(upload.getvalue(), upload.name)
        options["table"] = options["table_name"] = upload.name
    elif not cohorts:
        notice(
            "info",
            "There is no cohort yet. Import one under Cases, with a column of classes in its cases.csv.",
        )
        return
    with st.container(horizontal=True):
        if not upload:
            cohort = options["cohort"] = kept_choice("Cohort", cohorts, "study-cohort")
            cohort_columns = CohortColumns(cohort, case_store.cohort_cases(cohort))
            columns = cohort_columns.names
            clinical = cohort_columns.clinical_names
        target = st.selectbox(
            "Target", columns, index=None, placeholder="The column of classes", key="study-target"
        )
        kinds = {name: kind.title for name, kind in RECIPES.items() if kind.plan or not upload}
        recipe = options["recipe"] = st.selectbox("Kind of study", list(kinds), format_func=kinds.__getitem__)
        if not upload and recipe == "grid":
            titles = {name: entry.title for name, entry in FEATURE_SETS.items()}
            options["feature_set"] = st.selectbox("Feature set", list(titles), format_func=titles.__getitem__)
    if not columns:
        notice(
            "info", "This cohort has no classes. Import it again, with a cases.csv that has a column of them."
        )
    takes_features = RECIPES[recipe].plan is not None
    with st.container(horizontal=True):
        if takes_features:
            options["covariates"] = st.multiselect(
                "Covariates",
                columns,
                help="Clinical columns. They are always kept, and compared with imaging.",
            )
        if upload:
            options["probabilities"] = st.multiselect(
                "Other classifiers", columns, help="Columns with their probabilities of the positive class."
            )
    unused = [name for name in clinical if name != target and name not in options.get("covariates", ())]
    if unused and takes_features:
        notice(
            "info", f"This cohort has {' and '.join(unused)}. Choose them as covariates, or they go unused."
        )
    with st.expander("More settings"):
        with st.container(horizontal=True):
            options["name"] = st.text_input("Name of the study", max_chars=120).strip() or None
            options["positive"] = (
                st.text_input("Positive class", placeholder="The graver one").strip() or None
            )
            options["seed"] = st.number_input("Seed", 0, 2**30, 0)
        with st.container(horizontal=True):
            options["group"] = st.selectbox(
                "Leave out each in turn", columns, index=None, placeholder="Such as the site"
            )
            if takes_features:
                options["combat"] = st.selectbox(
                    "Harmonise across (ComBat)", columns, index=None, placeholder="Nothing"
                )
                options["repeats"] = st.number_input("Repetitions of the folds", 1, MOST_REPEATS, 1)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options |= _of_table(columns) if upload else _of_cohort(recipe)
    small_print(
        "Everything is chosen inside the training folds. A full grid takes a "
        "few minutes, and goes on if the tab is closed."
    )
    if st.button("Run the study", type="primary", disabled=not target):
        request = StudyRequest(str(target), **options)
        follow(jobs.submit(StudyTask(request, stage_table(upload.getvalue()) if upload else None)))


def _of_table(columns: list[str]) -> dict[str, Any]:
    return {
        "patient_column": st.selectbox(
            "Column of patients", columns, index=None, placeholder="Whichever repeats"
        ),
        "volume": st.selectbox("Volume baseline", columns, index=None, placeholder="The whole tumour's"),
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
    options["hold_out"] = st.checkbox(
        "Hold out the test split", help="It is then scored once, by the final model."
    )
    return options | {"masks": list(filter(None, masks))}
