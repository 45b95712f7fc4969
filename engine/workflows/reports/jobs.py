"""The dashboard's job that makes all that a case's report still lacks."""

from dataclasses import dataclass

from engine.workflows.cases.store import get_case
from engine.workflows.diagnosis.jobs import DiagnosisTask
from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.jobs import SegmentationTask


@dataclass(frozen=True)
class PresentationTask(Task):
    kind = "present"

    case_id: int
    source: str

    @property
    def title(self) -> str:
        return "Prepare the report"

    @property
    def subject(self) -> int:
        return self.case_id

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.reports.store import Outline

        progress(0.1, "Outlining the tumour")
        outline = Outline.of(get_case(self.case_id), self.source)
        for visit in filter(None, (outline, outline.earlier())):
            if missing := visit.missing_models():
                SegmentationTask(visit.row.id, missing).run(silent)
        progress(0.6, "Estimating from the images")
        if not outline.held_back and outline.diagnosis() is None:
            DiagnosisTask(self.case_id, outline.segmenter).run(silent)
        return Outcome()
