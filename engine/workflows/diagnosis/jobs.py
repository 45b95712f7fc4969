"""The dashboard's job that diagnoses a stored case."""

from dataclasses import dataclass

from engine.workflows.cases.store import get_case
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.progress import Progress


@dataclass(frozen=True)
class DiagnosisTask(Task):
    kind = "diagnosis"

    case_id: int
    segmenter: str | None

    @property
    def title(self) -> str:
        return "Diagnose"

    @property
    def subject(self) -> int:
        return self.case_id

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.diagnosis.run import ensure_diagnosis

        ensure_diagnosis(DiagnosisStore(get_case(self.case_id), self.segmenter), progress)
        return Outcome()
