"""One model: what it is, how it was made, and what can be done with it."""

from html import escape

import streamlit as st

from engine.imaging.naming import titles
from engine.learning.cards import flattened, read_curve
from engine.reporting.case.comparison import OVERLAP_UNKNOWN
from engine.reporting.training.figures import learning_curve
from engine.reporting.training.model_cards import card_facts, facts_html
from engine.workflows.models import catalogue
from engine.workflows.models.runnable import Model, ModelFolder, is_shipped
from engine.workflows.segmentation import imported_masks
from pages.widgets.charts import chart, download_rows
from pages.widgets.page import small_print

OVERLAP_TITLES = {
    "unknown": OVERLAP_UNKNOWN.capitalize(),
    "no": "It never saw these patients",
    "yes": "It was trained or tuned on them",
}


def model_card(model: Model) -> None:
    facts = {"What it is": model.summary}
    if model.sequences:
        facts["Needs"] = titles(model.sequences) if model.needs_all else f"Any of {titles(model.sequences)}"
    if model.members:
        facts["Members"] = ", ".join(member.name for member in model.members)
        facts["Weights"] = (
            "By each member's Dice on its validation cases. A family of models shares one vote."
        )
        facts["Uncertainty"] = "The entropy of the mean probability, as an overlay in Compare."
    if model.overlap_unknown:
        facts["Training overlap"] = "Unknown. It was trained elsewhere, and may have seen your patients."
    if model.trained:
        _trained_card(model.name, model.trained, facts)
    else:
        st.html(facts_html(facts))
    if model.is_imported:
        _declarations(model.name)
    if not is_shipped(model.name) and st.button("Delete this model"):
        _confirm_deletion(model.name)


def _trained_card(name: str, trained: ModelFolder, facts: dict[str, str]) -> None:
    card = trained.card
    curve = read_curve(trained.folder)
    left, right = st.columns(2, gap="large")
    with left:
        st.html(facts_html(facts | card_facts(card)))
        with st.container(horizontal=True):
            st.download_button(
                "Download card", card.to_json(), f"{name}-card.json", "application/json", on_click="ignore"
            )
            if curve:
                download_rows("Download curve", curve, f"{name}-curve")
    if curve:
        with right:
            chart(learning_curve(curve), f"{name}-curve")
    if card.readings:
        with st.expander("How we read the paper"):
            st.html(f"<ul>{''.join(f'<li>{escape(reading)}</li>' for reading in card.readings)}</ul>")
    with st.expander("Settings, and where they differ from the paper's"):
        settings = {key: str(value) for key, value in flattened(card.settings).items()}
        st.html(facts_html(settings | card.differs_from_paper))


def _declarations(name: str) -> None:
    answers = {saw: answer for answer, saw in imported_masks.OVERLAP_ANSWERS.items()}
    for cohort, counts in imported_masks.masks_by_cohort(name).items():
        key = f"overlap-{name}-{cohort}"
        st.session_state[key] = answers[next(iter(counts))] if len(counts) == 1 else None
        small_print(
            f"{sum(counts.values()):,} masks in the cohort '{cohort}'. Did the model see these patients?"
        )
        st.radio(
            "Training overlap",
            list(OVERLAP_TITLES),
            format_func=OVERLAP_TITLES.__getitem__,
            key=key,
            on_change=_declare,
            args=(name, cohort, key),
            horizontal=True,
            label_visibility="collapsed",
        )


def _declare(name: str, cohort: str, key: str) -> None:
    imported_masks.declare_overlap(name, cohort, st.session_state[key])


@st.dialog("Delete this model?")
def _confirm_deletion(name: str) -> None:
    small_print(f"{name} is removed for good, with its masks and scores.")
    if st.button("Delete for good", type="primary"):
        catalogue.delete_model(name)
        st.query_params.pop("model", None)
        st.rerun()
