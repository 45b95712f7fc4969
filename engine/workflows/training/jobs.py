"""The dashboard's jobs that train a model, and search for its settings."""

from dataclasses import dataclass

from engine.errors import InputError
from engine.workflows.jobs import queue
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.progress import Progress
from engine.workflows.training.store import Kind, TrainingRequest, check_request


@dataclass(frozen=True)
class TrainingTask(Task):
    kind = "training"

    request: TrainingRequest

    @property
    def title(self) -> str:
        return f"Train {self.request.model_name}"

    @property
    def lane(self) -> Lane:
        return Lane.TRAINING

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.training.run import train_model

        model = train_model(self.request, progress)
        return Outcome(summary=f"{model.name} is trained. It is listed with the other models.")


@dataclass(frozen=True)
class SearchTask(Task):
    kind = "searches"

    request: TrainingRequest
    trials: int

    @property
    def title(self) -> str:
        return f"Search the settings of {self.request.model_name}"

    @property
    def lane(self) -> Lane:
        return Lane.TRAINING

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.training.search import tune_model

        tune_model(self.request, self.trials, progress)
        return Outcome()


def runs_under_way(kind: Kind) -> dict[str, int]:
    """Return the job's id for the name of each training, or each search, that waits or runs."""
    if kind == "training":
        return {task.request.model_name: job_id for job_id, task in queue.active_tasks(TrainingTask).items()}
    return {task.request.model_name: job_id for job_id, task in queue.active_tasks(SearchTask).items()}


def submit_run(kind: Kind, request: TrainingRequest, trials: int = 0) -> int:
    """Start or resume a training, or a search of so many trials."""
    check_request(kind, request)
    if request.model_name in runs_under_way(kind):
        raise InputError(f"'{request.model_name}' is under way already. Wait, or choose another name.")
    return queue.submit(TrainingTask(request) if kind == "training" else SearchTask(request, trials))
