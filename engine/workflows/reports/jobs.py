"""The dashboard's job that makes all that a case's report still lacks."""

from dataclasses import dataclass

from engine.workflows.cases.store import get_case
from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.progress import Progress


@dataclass(frozen=True)
class PresentationTask(Task):
    kind = "present"

    case_id: int
    source: str
    baseline: int | None = None

    @property
    def title(self) -> str:
        return "Prepare the report"

    @property
    def subject(self) -> int:
        return self.case_id

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.reports.run import complete_report
        from engine.workflows.reports.store import Outline

        complete_report(Outline.of(get_case(self.case_id), self.source, self.baseline), progress)
        return Outcome()
