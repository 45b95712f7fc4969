"""The dashboard's jobs that spread a user's strokes, and save the corrected mask."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.progress import Progress


@dataclass(frozen=True, kw_only=True)
class ScribbledMask(Outcome):
    payload: str
    """For the viewer, in base 64."""


@dataclass(frozen=True, kw_only=True)
class SavedCorrection(Outcome):
    name: str


@dataclass(frozen=True)
class ScribbleTask(Task):
    kind = "scribble"
    outcome_type = ScribbledMask
    is_listed = False

    case_id: int
    start: str | None
    strokes: Sequence[Any]
    header: dict[str, Any] | None
    """With none, the worker only gets ready."""

    @property
    def title(self) -> str:
        return "Spread the strokes"

    def run(self, progress: Progress) -> ScribbledMask:
        from engine.reporting.case.comparison import volumes_caption
        from engine.reporting.viewer_payload import mask_payload
        from engine.workflows.segmentation.corrections import corrected_mask

        mask = corrected_mask(self.case_id, self.start, self.strokes)
        if not self.header:
            return ScribbledMask(payload="")
        payload = mask_payload(mask, self.header | {"caption": volumes_caption(mask.volumes_ml())})
        return ScribbledMask(payload=base64.b64encode(payload).decode())


@dataclass(frozen=True)
class CorrectionTask(Task):
    kind = "correction"
    outcome_type = SavedCorrection

    case_id: int
    start: str | None
    strokes: Sequence[Any]
    as_reference: bool

    @property
    def title(self) -> str:
        return "Save a correction"

    @property
    def subject(self) -> int:
        return self.case_id

    def run(self, progress: Progress) -> SavedCorrection:
        from engine.workflows.segmentation.corrections import save_correction

        name = save_correction(self.case_id, self.start, self.strokes, as_reference=self.as_reference)
        return SavedCorrection(name=name)
