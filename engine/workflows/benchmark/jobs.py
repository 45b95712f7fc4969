"""The dashboard's job that benchmarks models on a cohort."""

from dataclasses import dataclass

from engine.workflows.benchmark.selection import Selection
from engine.workflows.jobs.task import Lane, Outcome, Task
from engine.workflows.progress import Progress


@dataclass(frozen=True)
class BenchmarkTask(Task):
    kind = "benchmark"

    selection: Selection

    @property
    def title(self) -> str:
        return f"Benchmark on {self.selection.cohort}"

    @property
    def lane(self) -> Lane:
        return Lane.BATCH

    def run(self, progress: Progress) -> Outcome:
        from engine.workflows.benchmark.run import run_benchmark

        run_benchmark(self.selection, progress)
        return Outcome()
