"""A benchmark's charts by name, for the page and the Python API."""

from collections.abc import Callable

from engine.errors import InputError, unknown_name
from engine.imaging.volume import STRUCTURES
from engine.reporting.benchmark import figures
from engine.reporting.benchmark.standings import Measured, headline
from engine.reporting.benchmark.subgroups import TUMOUR_SIZE, subgroups
from engine.reporting.figures import Figure
from engine.workflows.benchmark.store import Benchmark, require_measure
from engine.workflows.benchmark.tables import leaderboard_rows


class NothingToDrawError(InputError):
    """The benchmark lacks what this chart shows."""


def chart(benchmark: Benchmark, name: str, metric: str = "dice", region: str = "WT") -> Figure:
    """Where the page lets the user choose models or groups, this takes the page's first choice."""
    if name not in CHARTS:
        raise unknown_name("chart", name, CHARTS)
    require_measure(metric, region)
    measured = benchmark.measured(metric, region)
    if not measured.cases:
        raise NothingToDrawError(headline(measured))
    return CHARTS[name](benchmark, measured)


def head_to_head(benchmark: Benchmark, measured: Measured, first: int = 0, second: int = 1) -> Figure:
    require_two_models(measured)
    return figures.head_to_head(measured, first, second)


def require_two_models(measured: Measured) -> None:
    if len(measured.models) < 2:
        raise NothingToDrawError("Choose a second model.")


def against_time(benchmark: Benchmark, measured: Measured) -> Figure:
    seconds = [row["median_seconds"] for row in leaderboard_rows(benchmark, measured)]
    if all(time is None for time in seconds):
        raise NothingToDrawError("Imported masks have no time. Add a model that runs here, to see its time.")
    return figures.accuracy_against_time(measured, seconds)


def volume_errors(benchmark: Benchmark, measured: Measured) -> Measured:
    """Of the measured region, or of the whole tumour if that is a mean of several."""
    region = measured.region if measured.region in STRUCTURES else "WT"
    errors = benchmark.measured("absolute_volume_error_ml", region)
    if not errors.cases:
        raise NothingToDrawError("These models share no volume of this region.")
    return errors


def bland_altman(benchmark: Benchmark, measured: Measured, model: int = 0) -> Figure:
    """`model` is a position among the models of `volume_errors`."""
    errors = volume_errors(benchmark, measured)
    scores = benchmark.scores(errors.region, ["reference_ml", "volume_error_ml"])
    reference_ml = errors.alike(scores["reference_ml"])[:, model]
    errors_ml = errors.alike(scores["volume_error_ml"])[:, model]
    return figures.bland_altman(errors, model, reference_ml, errors_ml)


CHARTS: dict[str, Callable[[Benchmark, Measured], Figure]] = {
    "leaderboard": lambda _, measured: figures.means_with_intervals(measured),
    "per-case": lambda _, measured: figures.boxes_and_dots(measured),
    "significance": lambda _, measured: figures.significance_map(measured),
    "rank-stability": lambda _, measured: figures.rank_stability(measured),
    "head-to-head": head_to_head,
    "time": against_time,
    "volumes": bland_altman,
    "subgroups": lambda _, measured: figures.subgroup_means(measured, subgroups(measured, TUMOUR_SIZE)),
}
