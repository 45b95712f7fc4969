"""Features: radiomics, wavelet co-occurrence and complex networks of a case's or a cohort's tumours."""

import streamlit as st

from engine.features.registry import FEATURE_SETS, FeatureRequest
from engine.imaging.naming import ROLE_TITLES, SEQUENCES
from engine.imaging.volume import STRUCTURE_TITLES
from engine.reporting.features.tables import REFERENCE_MASK
from engine.workflows.cases import store as case_store
from engine.workflows.features.store import FeatureStore
from engine.workflows.models.catalogue import all_models, models_for
from pages.views.features.settings_form import choose_settings
from pages.views.features.values import features_view
from pages.widgets.case_choice import ask_for_a_case, choose_cases, show_notices
from pages.widgets.page import addressed, addressed_several, lead, page

with page("Features"):
    stored_cases = case_store.list_cases()
    if not stored_cases:
        ask_for_a_case("There is no tumour to describe yet.")
    else:
        title = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            chosen = choose_cases(stored_cases, resets=("mask", "feature", "by"))
            models = models_for(chosen[0]) if len(chosen) == 1 else all_models()
            name = addressed(
                st.selectbox,
                "Feature set",
                list(FEATURE_SETS),
                "set",
                resets=("feature",),
                format_func=lambda key: FEATURE_SETS[key].title,
            )
            region = addressed(
                st.selectbox, "Region", list(STRUCTURE_TITLES), "region", format_func=STRUCTURE_TITLES.get
            )
            references = [""] if any(case.reference_digest for case in chosen) else []
            mask = addressed(
                st.selectbox,
                "Mask",
                [*references, *models],
                "mask",
                format_func=lambda key: key or REFERENCE_MASK.capitalize(),
            )
            with st.popover("Settings"), st.container(width=380):
                sequences = addressed_several(
                    "Sequences",
                    SEQUENCES,
                    "sequence",
                    (),
                    format_func=ROLE_TITLES.get,
                    placeholder="The set's own",
                )
                changes = choose_settings(FEATURE_SETS[name].settings, name)
        show_notices(chosen)
        answer = features_view(
            FeatureStore(FeatureRequest(name, region, sequences, changes), models.get(mask)), chosen
        )
        with title:
            lead(answer)
