"""What the upload form holds. It stays for as long as the tab is open, whichever page is shown."""

from dataclasses import dataclass, field

import streamlit as st

from engine.imaging.discovery.found import FoundCase
from engine.workflows.imports.plan import ImportPlan
from engine.workflows.uploads.edits import CaseEdits, carried_over
from engine.workflows.uploads.staging import Staging

_KEY = "upload-draft"
LAST_JOB = "last-upload-job"


@dataclass
class Draft:
    staging: Staging
    plan: ImportPlan = field(default_factory=lambda: ImportPlan([]))
    edits: list[CaseEdits] = field(default_factory=list)
    """One for each case of the plan."""
    is_stale: bool = True
    """Whether the files have changed since the plan was made."""
    round: int = 0
    """Counts the plans. It is in the keys of widgets, which must not outlive the cases that they were for."""
    shown: int = 0
    """The position of the case that is being checked."""
    thumbnails: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    """By `entry_key`."""

    def sort_files(self) -> None:
        plan = self.staging.plan()
        self.edits = carried_over(self.plan.cases, self.edits, plan.cases)
        self.plan = plan
        self.round += 1
        self.is_stale = False

    def corrected(self, position: int) -> FoundCase:
        return self.edits[position].applied_to(self.plan.cases[position])

    def widget_key(self, name: str) -> str:
        return f"{name}-{self.staging.name}-{self.round}"


def current_draft() -> Draft | None:
    """A job that went well has removed the draft's files, which ends the draft."""
    draft: Draft | None = st.session_state.get(_KEY)
    if draft and not draft.staging.exists:
        del st.session_state[_KEY]
        return None
    return draft


def draft_to_change() -> Draft:
    draft = current_draft() or Draft(Staging.new())
    draft.is_stale = True
    st.session_state[_KEY] = draft
    return draft


def forget_last_job() -> None:
    st.session_state.pop(LAST_JOB, None)
    st.query_params.pop("job", None)


def discard_draft() -> None:
    if draft := current_draft():
        draft.staging.remove()
