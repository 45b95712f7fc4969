"""The dashboard's jobs that add cases: an upload, and the synthetic example."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from db import cases
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme, parse_scheme
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted
from engine.workflows.cases.store import require_name
from engine.workflows.jobs.parallel import spread
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.progress import Progress, part_of
from engine.workflows.segmentation.jobs import SegmentationTask
from engine.workflows.uploads.staging import Staging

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
        work = partial(
            _store_and_segment, cohort=self.cohort, models=models, scheme=parse_scheme(self.labels)
        )
        progress(0.02, "Sorting the files")
        staging = Staging(self.draft)
        found = staging.submitted_cases()
        stored = {}
        notes = []
        problems = []
        results = spread(work, list(found.values()), lambda case: case.name, "Case", progress)
        for key, (_, result) in zip(found, results, strict=True):
            if isinstance(result, InputError):
                problems.append(str(result))
            else:
                stored[key] = result.case_id
                notes += result.changes
                problems += result.problems
        staging.mark_stored(stored)
        is_plain_success = len(found) == 1 and not problems
        return CasesStored(
            summary="" if is_plain_success else f"{len(stored):,} of {len(found):,} stored.",
            notes=notes,
            problems=problems,
            case_ids=list(stored.values()),
            models=list(self.models),
        )


@dataclass(frozen=True)
class _Stored:
    case_id: int
    changes: list[str]
    problems: list[str]
    """Why a model failed on the case, which is stored all the same."""


def _store_and_segment(
    found: FoundCase, progress: Progress, cohort: str, models: Sequence[Model], scheme: Scheme | None
) -> _Stored:
    from engine.imaging.preprocessing.preparation import foreground, require_brain_only
    from engine.workflows.imports.run import import_found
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

    imported = import_found(found, cohort, scheme, part_of(progress, 0, 2), check)
    problems = []
    try:
        ensure_results(imported.row, imported.case, models, part_of(progress, 1, 2))
    except InputError as error:
        problems.append(str(error))
    return _Stored(imported.row.id, imported.changes, problems)


@dataclass(frozen=True)
class ExampleTask(Task):
    kind = "example"
    outcome_type = CasesStored

    @property
    def title(self) -> str:
        return "Make the synthetic example"

    def run(self, progress: Progress) -> CasesStored:
        from engine.imaging.phantom import make_phantom
        from engine.workflows.cases.writing import add_synthetic_case

        progress(0.05, "Generating the synthetic example")
        row = cases.find(EXAMPLE_COHORT, EXAMPLE_NAME)
        if row is None or not row.synthetic:
            row = add_synthetic_case(make_phantom(EXAMPLE_NAME), EXAMPLE_COHORT)
        SegmentationTask(row.id, DEFAULT_COMPARISON).run(part_of(progress, 1, 2))
        return CasesStored(case_ids=[row.id], models=list(DEFAULT_COMPARISON))
