"""The dashboard's job that extracts features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from engine.features.registry import FeatureRequest
from engine.wording import counted
from engine.workflows.cases.store import get_case
from engine.workflows.features.store import FeatureStore
from engine.workflows.jobs.task import Lane, Outcome, Task, for_each_case
from engine.workflows.models.catalogue import model_named
from engine.workflows.progress import Progress


@dataclass(frozen=True)
class FeatureTask(Task):
    kind = "features"

    request: FeatureRequest
    model: str | None
    """Whose masks to use; with none, the references."""
    case_ids: Sequence[int]
    with_pictures: bool

    @property
    def title(self) -> str:
        return f"Features of {counted(len(self.case_ids), 'case')}"

    @property
    def lane(self) -> Lane:
        return Lane.INTERACTIVE if len(self.case_ids) == 1 else Lane.BATCH

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.features.run import ensure_features

        only_case = get_case(self.case_ids[0]) if len(self.case_ids) == 1 else None
        store = FeatureStore(self.request, model_named(self.model, only_case) if self.model else None)
        work = partial(ensure_features, store, with_pictures=self.with_pictures)
        return for_each_case(work, self.case_ids, progress)
