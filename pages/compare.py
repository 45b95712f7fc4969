"""Compare: one case, with each model's mask and scores side by side."""

from functools import partial

import streamlit as st

from engine.reporting.case.comparison import ModelResult, headline, regions_table_html
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import all_models
from engine.workflows.segmentation import store as comparing
from pages.views.compare.preparation_steps import show_steps
from pages.widgets.case_choice import choose_case
from pages.widgets.case_labels import SYNTHETIC
from pages.widgets.job_progress import follow, followed_job, show_outcome, show_progress
from pages.widgets.page import PAGES, file_stem, lead, notice, page, small_print
from pages.widgets.viewer.component import viewer

NO_CONTRAST = "Without a T1ce scan, the models cannot assess the tumour core or the enhancing tumour."
DEFINITIONS = (
    "One case (n = 1), so this does not rank the models; bold is the best here. HD95 is BraTS 2023's: "
    "area-weighted, the larger of both directions, and 374 mm when one mask is empty. "
    "Specificity and accuracy count the whole volume, so they are always near 1."
)


def choose_models(case: StoredCase, results: dict[str, ModelResult]) -> list[str]:
    names, key = list(all_models()), f"models-{case.id}"
    most = comparing.MAX_PANES - bool(case.reference_digest)
    if key not in st.session_state:
        linked = [name for name in st.query_params.get_all("model") if name in names]
        st.session_state[key] = list(dict.fromkeys(linked or results or DEFAULT_COMPARISON))[:most]
    return st.multiselect(
        "Models",
        names,
        key=key,
        max_selections=most,
        on_change=lambda: st.query_params.update(model=st.session_state[key]),
        placeholder="Choose models",
        label_visibility="collapsed",
    )


def offer_to_run(case: StoredCase, missing: list[str]) -> None:
    job = followed_job()
    if job and jobs.is_active(job):
        show_progress(job.id)
        return
    show_outcome()
    if missing and st.button(
        f"Run {len(missing)} model{'s' * (len(missing) > 1)} on this case", type="primary"
    ):
        follow(jobs.submit_segmentation(case.id, missing))


@st.cache_resource(max_entries=8, show_spinner="Loading the scans")
def payload(key: tuple[object, ...], _case: StoredCase, _results: list[ModelResult]) -> bytes:
    return comparing.comparison_payload(_case, _results)


def show_scores(case: StoredCase, results: list[ModelResult]) -> None:
    st.html(regions_table_html(results, case.reference_volumes_ml))
    devices = "; ".join(dict.fromkeys(result.device for result in results if result.device))
    small_print(
        f"{DEFINITIONS if case.reference_digest else 'With no reference mask, there are no scores.'} "
        + (f"Time is from loaded scans to mask, on {devices}." if devices else "")
    )
    stem = file_stem(case.name)
    with st.container(horizontal=True):
        st.download_button(
            "Download table",
            comparing.comparison_csv(case, results),
            f"{stem}.csv",
            "text/csv",
            on_click="ignore",
        )
        for result in results:
            mask, name = partial(comparing.mask_bytes, case, result), f"{stem}_{result.model}.nii.gz"
            label = "Mask of " + result.model.replace("_", r"\_")  # a label is Markdown
            st.download_button(label, mask, name, "application/gzip", on_click="ignore")
        if any(result.maps_file for result in results):
            maps = partial(comparing.maps_zip, case, results, stem)
            st.download_button(
                "Probability maps", maps, f"{stem}_maps.zip", "application/zip", on_click="ignore"
            )


def show_case(cases: list[StoredCase]) -> None:
    left, right = st.columns([1, 2])
    with left:
        case = choose_case(cases)
    stored = comparing.stored_results(case)
    with right:
        chosen = choose_models(case, stored)
    results = [stored[name] for name in chosen if name in stored]

    with st.container(gap="xsmall"):
        lead(headline(results) if chosen else "Choose the models to compare.")
        if case.synthetic:
            notice("warning", SYNTHETIC)
        for warning in filter(None, (*map(str, case_store.warnings_of(case)), case_store.repeats_of(case))):
            notice("warning", warning)
        if seen := [result.model for result in results if result.saw_case]:
            notice(
                "warning",
                f"This patient was used to train or validate {', '.join(seen)}: expect flattering results.",
            )
        if results and "t1ce" not in case.files:
            notice("info", NO_CONTRAST)
        models, to_rescore = all_models(), comparing.models_with_masks(case)
        obstacles = {
            name: None if name in to_rescore else models[name].obstacle(case.name, case.files)
            for name in chosen
            if name not in stored
        }
        for obstacle in filter(None, obstacles.values()):
            notice("warning", obstacle)
        offer_to_run(case, [name for name, obstacle in obstacles.items() if not obstacle])
    key = (
        case.folder,
        case.reference_digest,
        *((result.model, result.mask_file, result.colour) for result in results),
    )
    viewer(payload(key, case, results))
    if results:
        show_scores(case, results)
    show_steps(case)
    with st.container(horizontal=True):
        for name, label in (
            ("Present", "Present this case, or get its report"),
            ("Correct", "Correct a mask"),
        ):
            st.page_link(PAGES[name], label=label, query_params={"case": str(case.id)})
    if case.assumed_scheme:
        small_print(f"The reference's labels are read as {case.assumed_scheme}.")


with page("Compare"):
    if stored_cases := case_store.list_cases():
        show_case(stored_cases)
    else:
        lead("There is nothing to compare yet.")
        st.page_link(
            PAGES["Cases"], label="Go to Cases to add a patient's scans, or to open the synthetic example"
        )
