"""The dashboard's job that cuts cases into supervoxels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import AliasChoices, Field

from engine.graphs.methods import METHODS, Cut
from engine.wording import counted
from engine.workflows.jobs.task import Lane, Outcome, Task, for_each_case
from engine.workflows.progress import Progress


@dataclass(frozen=True)
class SupervoxelTask(Task):
    kind = "supervoxels"

    # The first release queued it as `kind`.
    result_kind: Annotated[str, Field(validation_alias=AliasChoices("result_kind", "kind"))]
    case_ids: Sequence[int]
    cuts: Sequence[Cut]

    @property
    def title(self) -> str:
        return f"Supervoxels of {counted(len(self.case_ids), 'case')}"

    @property
    def lane(self) -> Lane:
        is_quick = len(self.case_ids) * len(self.cuts) <= len(METHODS)
        return Lane.INTERACTIVE if is_quick else Lane.BATCH

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.supervoxels.run import ensure_stored

        work = partial(ensure_stored, self.result_kind, list(self.cuts))
        return for_each_case(work, self.case_ids, progress, most_processes=1)
