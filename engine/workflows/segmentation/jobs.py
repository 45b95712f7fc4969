"""The dashboard's job that runs models on a stored case."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.workflows.cases.store import get_case, load_case
from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.models.catalogue import model_named
from engine.workflows.progress import Progress, part_of


@dataclass(frozen=True)
class SegmentationTask(Task):
    kind = "segment"

    case_id: int
    models: Sequence[str]

    @property
    def title(self) -> str:
        return f"Segment with {', '.join(self.models)}"

    @property
    def subject(self) -> int:
        return self.case_id

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.segmentation.run import ensure_results

        row = get_case(self.case_id)
        progress(0.05, "Reading the scans")
        models = [model_named(name, row) for name in self.models]
        ensure_results(row, load_case(row), models, part_of(progress, 0.25, 1.25))
        return Outcome()
