"""Compare: one case, with each model's mask and scores side by side."""

from functools import partial

import streamlit as st

from engine.reporting.case.comparison import ModelResult, headline, regions_table_html, result_rows
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import is_correction, models_for
from engine.workflows.segmentation import store as comparing
from engine.workflows.segmentation.jobs import SegmentationTask
from pages.views.compare.preparation_steps import show_steps
from pages.widgets.case_choice import ask_for_a_case, choose_case
from pages.widgets.case_labels import SYNTHETIC
from pages.widgets.charts import download_rows
from pages.widgets.job_progress import follow, show_outcome, show_progress
from pages.widgets.names import case_name
from pages.widgets.page import PAGES, addressed_several, file_stem, lead, notice, page, small_print
from pages.widgets.viewer.component import viewer

NO_CONTRAST = "Without a T1ce scan, the models cannot assess the tumour core or the enhancing tumour."
DEFINITIONS = (
    "One case (n = 1), so this does not rank the models; bold is the best here. HD95 is BraTS 2023's: "
    "area-weighted, the larger of both directions, and 374 mm when one mask is empty. "
    "Specificity and accuracy count the whole volume, so they are always near 1."
)
NEXT_PAGES = {"Present": "Present this case, or get its report", "Correct": "Correct a mask"}


def choose_models(case: StoredCase, stored: dict[str, ModelResult]) -> list[str]:
    most = comparing.MAX_PANES - 1 if case.reference_digest else comparing.MAX_PANES
    # The default is held, so that a result that arrives meanwhile does not change the choice.
    default = st.session_state.setdefault(f"models-{case.id}", list(stored or DEFAULT_COMPARISON)[:most])
    options = list(models_for(case))
    chosen = addressed_several(
        "Models",
        options,
        "model",
        default,
        may_be_empty=True,
        placeholder="Choose models",
        label_visibility="collapsed",
    )
    if len(chosen) > most:
        notice("warning", f"Only the first {most} of these fit side by side.")
    return chosen[:most]


def show_cautions(case: StoredCase, results: list[ModelResult]) -> None:
    if case.synthetic:
        notice("warning", SYNTHETIC)
    for warning in case_store.warnings_of(case):
        notice("warning", warning.text)
    if repeats := case_store.repeats_of(case):
        notice("warning", repeats)
    seen = ", ".join(result.model for result in results if result.saw_case)
    if seen:
        notice("warning", f"This patient was used to train or validate {seen}: expect flattering results.")
    if results and "t1ce" not in case.files:
        notice("info", NO_CONTRAST)


def offer_to_run(case: StoredCase, missing: list[str]) -> None:
    models = models_for(case)
    only_to_score = comparing.models_with_masks(case)
    runnable = []
    for name in missing:
        obstacle = None if name in only_to_score else models[name].obstacle(case_name(case), case.files)
        if obstacle:
            notice("warning", obstacle)
        else:
            runnable.append(name)
    tasks = jobs.active_tasks(SegmentationTask)
    running = [job_id for job_id, task in tasks.items() if task.case_id == case.id]
    for job_id in running:
        show_progress(job_id)
    if running or not runnable:
        return
    if st.button(f"Run {counted(len(runnable), 'model')} on this case", type="primary"):
        follow(jobs.submit(SegmentationTask(case.id, runnable)))


@st.cache_resource(max_entries=8, show_spinner="Loading the scans")
def payload(key: tuple[object, ...], _case: StoredCase, _results: list[ModelResult]) -> bytes:
    return comparing.comparison_payload(_case, _results)


def show_scores(case: StoredCase, results: list[ModelResult]) -> None:
    st.html(regions_table_html(results, case.reference_volumes_ml))
    footnote = DEFINITIONS if case.reference_digest else "With no reference mask, there are no scores."
    devices = "; ".join(dict.fromkeys(result.device for result in results if result.device))
    if devices:
        footnote += f" Time is from loaded scans to mask, on {devices}."
    small_print(footnote)


def offer_downloads(case: StoredCase, results: list[ModelResult]) -> None:
    stem = file_stem(case_name(case))
    rows = [
        {"case": case_name(case), "synthetic": case.synthetic, **row}
        for row in result_rows(results, case.reference_volumes_ml)
    ]
    with st.container(horizontal=True):
        download_rows("Download table", rows, stem)
        for result in results:
            label = "Mask of " + result.model.replace("_", r"\_")  # a label is Markdown
            mask = partial(comparing.mask_bytes, case, result)
            name = f"{stem}_{result.model}.nii.gz"
            st.download_button(label, mask, name, "application/gzip", on_click="ignore")
        if any(result.maps_file for result in results):
            maps = partial(comparing.maps_zip, case, results, stem)
            st.download_button(
                "Probability maps", maps, f"{stem}_maps.zip", "application/zip", on_click="ignore"
            )


def offer_to_delete_masks(case: StoredCase) -> None:
    own_masks = [name for name, model in models_for(case).items() if is_correction(model)]
    if not own_masks:
        return
    with st.popover("Delete a mask of this case"):
        name = st.selectbox("Mask to delete", own_masks, index=None, key=f"deleted-mask-{case.id}")
        if st.button("Delete for good", type="primary", disabled=name is None) and name:
            comparing.delete_correction(case, name)
            st.session_state.pop(f"models-{case.id}", None)
            st.query_params["model"] = [other for other in st.query_params.get_all("model") if other != name]
            st.rerun()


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
        show_outcome()
        show_cautions(case, results)
        offer_to_run(case, [name for name in chosen if name not in stored])
    panes = [(result.model, result.mask_file, result.colour) for result in results]
    viewer(payload((case.folder, case.scan_digest, case.reference_digest, *panes), case, results))
    if results:
        show_scores(case, results)
        offer_downloads(case, results)
    show_steps(case)
    with st.container(horizontal=True, vertical_alignment="center"):
        for title, label in NEXT_PAGES.items():
            st.page_link(PAGES[title], label=label, query_params={"case": str(case.id)})
        offer_to_delete_masks(case)
    if case.assumed_scheme:
        small_print(f"The reference's labels are read as {case.assumed_scheme}.")


with page("Compare"):
    stored_cases = case_store.list_cases()
    if stored_cases:
        show_case(stored_cases)
    else:
        ask_for_a_case("There is nothing to compare yet.")
