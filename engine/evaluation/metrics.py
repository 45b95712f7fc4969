"""What a metric is called, which way is better, and what a miss scores."""

from dataclasses import dataclass

MISS_MM = 374.0
"""The distance when one mask is empty: the diagonal of a BraTS volume."""
SURFACE_TOLERANCE_MM = 1.0


@dataclass(frozen=True)
class Metric:
    title: str
    digits: int = 3
    higher_is_better: bool = True
    miss: float | None = 0.0
    """Its value for a case on which a model failed. None where that depends on the case."""
    unit: str = ""
    of_run: bool = False
    """It belongs to the whole run on a case, not to a region."""

    @property
    def label(self) -> str:
        title = self.title[0].upper() + self.title[1:]
        return f"{title} ({self.unit})" if self.unit else title

    def text(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


def distance_metric(title: str, digits: int = 1) -> Metric:
    return Metric(title, digits, higher_is_better=False, miss=MISS_MM, unit="mm")
