"""Storing a cohort, and ranking models on it."""

from collections.abc import Mapping, Sequence

import pandas as pd
from plotly import graph_objects

from engine.errors import InputError
from engine.imaging.formats.labels import parse_scheme
from engine.imaging.tumour_types import tumour_type_of
from engine.reporting.benchmark.methods_text import exclusions
from engine.reporting.benchmark.standings import headline
from engine.workflows.benchmark import store, tables
from engine.workflows.benchmark.charts import chart
from engine.workflows.benchmark.run import run_benchmark
from engine.workflows.benchmark.selection import Selection
from engine.workflows.cases.stated import Stated
from engine.workflows.home.outputs import save_bytes
from engine.workflows.home.scratch import private_temp
from engine.workflows.imports.batch import import_all, plan_at
from tumorboard._cases import choices_of
from tumorboard._inputs import PathLike, path_of, warn


def import_cases(
    path: PathLike, cohort: str, *, labels: str | None = None, use: Mapping[str, str | int] | None = None
) -> pd.DataFrame:
    """Store cases, with the `cases.csv` beside them. It only adds and updates, so it is safe to run again.

    Args:
        path: A case's folder or archive, or a folder of those.
        cohort: The name to store them under.
        labels: What the masks' values mean, as for `--labels`.
        use: Choices as for `--use`.

    Returns:
        A row for each case: `case`, `stored`, `changes` and `error`. A bad case fails alone, with a warning.

    Example:
        tb.import_cases("patients/", cohort="mine")
    """
    scheme = parse_scheme(labels)
    rows = []
    with private_temp():
        plan = plan_at(path_of(path), choices_of(use))
        warn(plan.notes)
        for outcome in import_all(plan.cases, cohort, scheme):
            warn([outcome.error] if outcome.error else outcome.warnings)
            row = {
                "case": outcome.name,
                "stored": outcome.error is None,
                "changes": " ".join(outcome.changes),
                "error": outcome.error,
            }
            rows.append(row)
    return pd.DataFrame(rows)


class BenchmarkResult:
    """Models' scores on the same patients, ranked by one measure. `benchmark` makes it."""

    def __init__(self, results: store.Benchmark, measure: str, region: str) -> None:
        self._results = results
        self._measure = measure
        self._region = region
        self._measured = results.measured(measure, region)

    @property
    def headline(self) -> str:
        """Which model leads, and whether by more than chance."""
        return headline(self._measured)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each model, best first, with the columns of the page's leaderboard CSV."""
        return pd.DataFrame(tables.leaderboard_rows(self._results, self._measured))

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each case, model and region, with the columns of `benchmark --csv`."""
        return pd.DataFrame(tables.score_rows(self._results))

    def figure(self, name: str = "leaderboard") -> graph_objects.Figure:
        """One of the Benchmark page's charts. An unknown name gives the list."""
        return graph_objects.Figure(chart(self._results, name, self._measure, self._region))

    def to_pdf(self, path: PathLike) -> None:
        """Write the benchmark's report."""
        save_bytes(path_of(path), tables.as_pdf(self._results, self._measured))

    def __repr__(self) -> str:
        return f"<Benchmark: {self.headline}>"


def benchmark(
    cohort: str,
    models: Sequence[str] = (),
    *,
    split: str | None = None,
    tumour_type: str | None = None,
    measure: str = "dice",
    region: str = "WT",
    include_seen: bool = False,
    pool_types: bool = False,
    count_missing: bool = False,
) -> BenchmarkResult:
    """Run and score models on a stored cohort, and rank them. What is stored already is used again.

    Args:
        cohort: A name given to `import_cases`, the `import` command or the Cases page.
        models: With none, all that can run, and all imported masks.
        split: "train", "val" or "test". With none, every patient.
        tumour_type: Rank on this type alone. A cohort of several types needs this or `pool_types`.
        measure: What to rank by, such as "dice" or "hd95_mm".
        region: "WT", "TC", "ET", "NCR", "ED", or "mean" of the first three.
        include_seen: Whether to keep patients that a compared model was trained on.
        pool_types: Whether to make one ranking of all tumour types.
        count_missing: Whether an imported mask that was never supplied is a miss, or is left out.

    Example:
        result = tb.benchmark(cohort="mine", models=["cascade-unet", "resnet"])
        result.leaderboard
    """
    store.require_measure(measure, region)
    Stated(tumour_type)
    wanted_type = tumour_type_of(tumour_type) if tumour_type else None
    results = run_benchmark(
        Selection(cohort, models, split, wanted_type, include_seen, count_missing=count_missing)
    )
    record = tables.record_of(results)
    if len(record.tumour_types) > 1 and not pool_types:
        raise InputError(
            f"'{cohort}' has several tumour types: {', '.join(record.tumour_types)}. "
            "Name one as tumour_type, or set pool_types=True. The scores are stored."
        )
    warn(exclusions(record))
    return BenchmarkResult(results, measure, region)
