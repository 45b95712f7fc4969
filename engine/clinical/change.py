"""The change between two scans of a patient, and its size category. That is not a response."""

from dataclasses import dataclass

from engine.clinical.measurements import LEAST_LESION_ML, Measurements

# The changes that count as smaller and as larger: RANO 2.0's, and RANO-BM's for metastases.
THRESHOLDS = {"volume": (-0.65, 0.40), "product": (-0.50, 0.25), "longest": (-0.30, 0.20)}
_LEAST_GROWTH_MM = 5
_DIGITS = 6


@dataclass(frozen=True)
class Change:
    earlier: str
    """Which scan is compared with."""
    volumes_ml: dict[str, tuple[float, float]]
    """Earlier and now, by region."""
    shares: dict[str, float | None]
    """The relative changes that decide the category, by a key of `THRESHOLDS`. None if it was zero."""
    region: str | None
    category: str | None
    """larger, smaller, stable, mixed or 'too small to measure'. None while it is held back."""


def change_between(
    earlier_name: str, earlier: Measurements, later: Measurements, *, held_back: bool = False
) -> Change:
    both = earlier, later
    volumes = {
        name: (earlier.volumes_ml[name], ml)
        for name, ml in later.volumes_ml.items()
        if name in earlier.volumes_ml
    }
    measurable = any(one.is_measurable(target) for one in both for target in one.targets)
    enhances = "ET" in volumes and any(one.targets for one in both)
    region = "ET" if enhances and (measurable or later.rules == "metastasis") else next(iter(volumes), None)
    sizes = {"volume": volumes[region]} if region else {}
    if region == "ET" and later.rules == "metastasis":
        sizes = {"longest": (_sum(earlier, "longest_mm"), _sum(later, "longest_mm"))}
    elif region == "ET":
        sizes["product"] = (_sum(earlier, "product_mm2"), _sum(later, "product_mm2"))
    shares = {
        name: round(after / before - 1, _DIGITS) if before else None
        for name, (before, after) in sizes.items()
    }
    verdicts = {_verdict(name, *sizes[name], share) for name, share in shares.items()} - {"stable"}
    category = "mixed" if len(verdicts) > 1 else next(iter(verdicts), "stable")
    if (
        not region
        or (region == "ET" and not measurable)
        or max(volumes[region]) < LEAST_LESION_ML[later.rules]
    ):
        category = "too small to measure"
    return Change(earlier_name, volumes, shares, region, None if held_back else category)


def _sum(measurements: Measurements, name: str) -> float:
    return float(sum(getattr(target, name) for target in measurements.targets))


def _verdict(name: str, before: float, after: float, share: float | None) -> str:
    smaller, larger = THRESHOLDS[name]
    if after > before and (share is None or share >= larger):
        return "larger" if name != "longest" or after - before >= _LEAST_GROWTH_MM else "stable"
    return "smaller" if share is not None and share <= smaller else "stable"
