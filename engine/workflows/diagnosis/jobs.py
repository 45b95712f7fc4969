"""The dashboard's job that diagnoses a stored case."""

from dataclasses import dataclass

from engine.workflows.cases.store import get_case, load_case
from engine.workflows.jobs.task import Outcome, Task
from engine.workflows.models.catalogue import model_named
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
        from engine.workflows.diagnosis.compute import diagnose
        from engine.workflows.diagnosis.saved_classifiers import scan_classifiers
        from engine.workflows.diagnosis.store import store_diagnosis
        from engine.workflows.features.run import stored_mask

        row = get_case(self.case_id)
        progress(0.3, "Estimating from the images")
        case = load_case(row)
        found = diagnose(
            case,
            scan_classifiers(),
            self.segmenter,
            lambda name: stored_mask(row, case, model_named(name))[1],
            row.tumour_type,
        )
        store_diagnosis(row, self.segmenter, found)
        return Outcome()
