"""The dashboard's jobs that add cases: an upload, and the synthetic example."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from db import cases
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme, parse_scheme
from engine.imaging.naming import REFERENCE
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted
from engine.workflows.cases.staging import Staging
from engine.workflows.cases.store import StoredCase, require_name
from engine.workflows.jobs.parallel import spread
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.progress import Progress, part_of
from engine.workflows.segmentation.jobs import SegmentationTask

EXAMPLE_COHORT = "examples"
EXAMPLE_NAME = "Synthetic example"


@dataclass(frozen=True, kw_only=True)
class CasesStored(Outcome):
    case_ids: list[int] = field(default_factory=list)
    models: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class UploadTask(Task):
    kind = "upload"
    outcome_type = CasesStored
    names_files = True

    draft: str
    """The name of a `Staging`."""
    cohort: str
    models: Sequence[str]
    labels: str | None
    case_count: int = 1

    @classmethod
    def of(
        cls,
        staging: Staging,
        found: Sequence[FoundCase],
        corrected: Sequence[FoundCase],
        *,
        cohort: str,
        models: Sequence[str],
        labels: str | None = None,
    ) -> "UploadTask":
        """Check the user's choices, and keep them with the files."""
        require_name("cohort", cohort)
        if len(corrected) == 1:
            corrected[0].by_role()
        staging.keep_corrections(found, corrected)
        return cls(staging.name, cohort, models, labels, len(corrected))

    @property
    def title(self) -> str:
        return f"Add {counted(self.case_count, 'case')} to {self.cohort}"

    @property
    def lane(self) -> Lane:
        return Lane.INTERACTIVE if self.case_count == 1 else Lane.BATCH

    @property
    def staged_folder(self) -> str:
        return self.draft

    def keeps_staged_folder(self, *, went_well: bool) -> bool:
        """So that the user can correct a problem without sending the files again."""
        return not went_well

    def run(self, progress: Progress) -> CasesStored:
        models = [find_model(name) for name in self.models]
        work = partial(_store_and_segment, cohort=self.cohort, models=models, scheme=parse_scheme(self.labels))
        progress(0.02, "Sorting the files")
        found = Staging(self.draft).corrected_plan().cases
        results = [result for _, result in spread(work, found, lambda case: case.name, "Case", progress)]
        case_ids = [result for result in results if isinstance(result, int)]
        return CasesStored(
            summary=f"{len(case_ids):,} of {len(found):,} stored.",
            problems=[str(result) for result in results if isinstance(result, InputError)],
            case_ids=case_ids,
            models=list(self.models),
        )


def _store_and_segment(
    found: FoundCase, progress: Progress, cohort: str, models: Sequence[Model], scheme: Scheme | None
) -> int:
    from engine.imaging.preprocessing.preparation import foreground, require_brain_only
    from engine.workflows.cases.run import import_and_load
    from engine.workflows.segmentation.run import ensure_results

    if found.problem:  # its message is not for the database: an unread archive may bear a patient's name
        raise InputError("An archive could not be read. The list of cases names it, under Problem.")

    def check(case: Case) -> None:
        """What would stop every model must stop the case being stored."""
        obstacles = [model.obstacle(case.name, case.sequences) for model in models]
        if obstacles and all(obstacles):
            raise InputError(obstacles[0])
        if models:
            require_brain_only(case, *foreground(case))

    row, case = import_and_load(found, cohort, scheme, part_of(progress, 0, 2), check)
    ensure_results(row, case, models, part_of(progress, 1, 2))
    return row.id


@dataclass(frozen=True)
class ExampleTask(Task):
    kind = "example"
    outcome_type = CasesStored

    @property
    def title(self) -> str:
        return "Make the synthetic example"

    def run(self, progress: Progress) -> CasesStored:
        progress(0.05, "Generating the synthetic example")
        row = cases.find(EXAMPLE_COHORT, EXAMPLE_NAME)
        if row is None or not row.synthetic:
            row = _store_example()
        SegmentationTask(row.id, DEFAULT_COMPARISON).run(part_of(progress, 1, 2))
        return CasesStored(case_ids=[row.id], models=list(DEFAULT_COMPARISON))


def _store_example() -> StoredCase:
    from engine.imaging.phantom import make_phantom
    from engine.workflows.cases.run import encode_scan, new_row, store_case

    case = make_phantom(EXAMPLE_NAME)
    scans = {role: encode_scan(scan, "synthetic") for role, scan in case.sequences.items()}
    digest = hashlib.sha256(b"".join(scans.values())).hexdigest()
    row = new_row(case, EXAMPLE_COHORT, digest, synthetic=True)
    names = {role: f"synthetic_{role}.nii.gz" for role in (*scans, REFERENCE)}
    return store_case(row, case, scans, names, {})
