"""How a tumour's size has changed over a patient's visits, as a size category. That is not a response.

Growth is judged against the nadir and shrinkage against the baseline, as in RANO 2.0 and RANO-BM.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from engine.clinical.diameters import Diameters
from engine.clinical.foci import Focus
from engine.clinical.lines import Plane, positions_of
from engine.clinical.measurements import Side, side_at
from engine.clinical.visits import TimePoint, Track, tracks_of

_LEAST_GROWTH_MM = 5
_DIGITS = 6


class Measure(StrEnum):
    VOLUME = "volume"
    PRODUCT = "product"
    LONGEST = "longest"


THRESHOLDS = {Measure.VOLUME: (-0.65, 0.40), Measure.PRODUCT: (-0.50, 0.25), Measure.LONGEST: (-0.30, 0.20)}
"""The relative changes that count as smaller and as larger."""


class Category(StrEnum):
    LARGER = "larger"
    SMALLER = "smaller"
    STABLE = "stable"
    MIXED = "mixed"
    TOO_SMALL = "too small to measure"
    NOT_COMPARABLE = "not comparable"


@dataclass(frozen=True)
class Trend:
    """One measure of size at every visit, oldest first. The first visit is the baseline."""

    measure: Measure
    sizes: list[float]
    may_have_grown: bool = True
    """RANO-BM also asks that one lesion be 5 mm longer."""

    @property
    def nadir(self) -> int:
        """The index of the smallest earlier visit."""
        return int(np.argmin(self.sizes[:-1]))

    def share_since(self, visit: int) -> float | None:
        """The relative change from that visit to the latest. None if there was nothing then."""
        if not self.sizes[visit]:
            return None
        return round(self.sizes[-1] / self.sizes[visit] - 1, _DIGITS)

    @property
    def category(self) -> Category:
        smaller, larger = THRESHOLDS[self.measure]
        growth = self.share_since(self.nadir)
        if self.may_have_grown and (growth is None or growth >= larger):
            return Category.LARGER
        shrinkage = self.share_since(0)
        if shrinkage is not None and shrinkage <= smaller:
            return Category.SMALLER
        return Category.STABLE


@dataclass(frozen=True)
class FollowedLesion:
    side: Side
    diameters: list[Diameters | None]
    """Of its largest focus, at each visit."""
    present: list[bool]
    is_target: bool
    is_new: bool
    """It is measurable, and has no match in the previous visit."""
    has_grown: bool
    """It is no target, but it is measurable now, and has itself grown past the threshold."""


@dataclass(frozen=True, eq=False)
class Change:
    visits: Sequence[TimePoint]
    """Oldest first, ending with the one that is reported on."""
    volumes_ml: dict[str, list[float]]
    """At each visit, for the regions that every outline speaks of."""
    category: Category
    region: str | None = None
    """What the trends are of."""
    trends: list[Trend] = field(default_factory=list)
    lesions: list[FollowedLesion] = field(default_factory=list)

    @property
    def new_lesions(self) -> list[FollowedLesion]:
        return [lesion for lesion in self.lesions if lesion.is_new]

    @property
    def deciding(self) -> Trend | None:
        """The first trend that gives the category. None if only a single lesion does."""
        return next((trend for trend in self.trends if trend.category is self.category), None)

    @property
    def compared_with(self) -> int:
        """The index of the visit that the category is against."""
        if self.new_lesions:
            return len(self.visits) - 2
        trend = self.deciding
        if trend is None or self.category is Category.SMALLER or trend.sizes[-1] < trend.sizes[trend.nadir]:
            return 0
        return trend.nadir


def change_over(visits: Sequence[TimePoint], midline: Plane) -> Change:
    """`visits` are oldest first, and `midline` is the latest's."""
    volumes_by_visit = [visit.mask.volumes_ml() for visit in visits]
    volumes = {
        region: [own[region] for own in volumes_by_visit]
        for region in volumes_by_visit[-1]
        if all(region in own for own in volumes_by_visit)
    }
    if not volumes or any(visit.motion is None for visit in visits):
        return Change(visits, volumes, Category.NOT_COMPARABLE)

    rules = visits[-1].criteria.rules
    outermost = next(iter(volumes))
    region = "ET" if "ET" in volumes else outermost
    history = _History(visits, region)
    lesions = history.followed(midline)
    if region == "ET" and not history.targets and rules.bidimensional and outermost != "ET":
        # RANO 2.0 judges a glioma with no measurable enhancement by its whole extent.
        region = outermost
        history = _History(visits, region)
        if not any(lesion.is_new or lesion.has_grown for lesion in lesions):
            lesions = history.followed(midline)

    trends = []
    if region != "ET" or (history.targets and rules.bidimensional):
        is_counted = volumes[region][-1] >= rules.least_lesion_ml
        if max(volumes[region]) >= rules.least_lesion_ml:
            trends.append(Trend(Measure.VOLUME, volumes[region], may_have_grown=is_counted))
    if region == "ET" and history.targets:
        trends.append(history.diameter_trend())
    return Change(visits, volumes, _category(trends, lesions), region=region, trends=trends, lesions=lesions)


def _category(trends: Sequence[Trend], lesions: Sequence[FollowedLesion]) -> Category:
    if any(lesion.is_new or lesion.has_grown for lesion in lesions):
        return Category.LARGER
    if not trends:
        return Category.TOO_SMALL
    grown = [trend for trend in trends if trend.category is Category.LARGER]
    has_shrunk = any(trend.category is Category.SMALLER for trend in trends)
    # Growth from a later nadir does not contradict shrinkage from the baseline, and outweighs it.
    if grown and has_shrunk and all(trend.nadir == 0 for trend in grown):
        return Category.MIXED
    if grown:
        return Category.LARGER
    return Category.SMALLER if has_shrunk else Category.STABLE


class _History:
    """The lesions of one region over the visits. The targets are the largest measurable ones at baseline."""

    def __init__(self, visits: Sequence[TimePoint], region: str) -> None:
        self.criteria = visits[-1].criteria
        self.measure = Measure.PRODUCT if self.criteria.rules.bidimensional else Measure.LONGEST
        foci_by_visit = [visit.foci(region) for visit in visits]
        self.tracks = tracks_of(foci_by_visit)
        measurable = [
            focus for focus in foci_by_visit[0] if visits[0].criteria.is_measurable(focus.diameters)
        ]
        chosen = set(measurable[: self.criteria.rules.most_targets])
        self.targets = [track for track in self.tracks if chosen.intersection(track.foci[0])]

    def diameter_trend(self) -> Trend:
        sizes = np.sum([self._sizes(track) for track in self.targets], axis=0).tolist()
        if self.measure is Measure.PRODUCT:
            return Trend(self.measure, sizes, may_have_grown=sizes[-1] > 0)
        nadir = Trend(self.measure, sizes).nadir
        growth_mm = max(self._sizes(track)[-1] - self._sizes(track)[nadir] for track in self.targets)
        return Trend(self.measure, sizes, may_have_grown=round(growth_mm) >= _LEAST_GROWTH_MM)

    def followed(self, midline: Plane) -> list[FollowedLesion]:
        """The targets, and any other lesion that is measurable now."""
        lesions = []
        for track in self.tracks:
            is_target = track in self.targets
            diameters = [foci[0].diameters if foci else None for foci in track.foci]
            if not is_target and not self.criteria.is_measurable(diameters[-1]):
                continue
            is_new = not is_target and not track.foci[-2]
            last_seen: Focus = next(foci[0] for foci in reversed(track.foci) if foci)
            lesion = FollowedLesion(
                side=side_at(positions_of(last_seen.body, last_seen.grid), midline),
                diameters=diameters,
                present=[bool(foci) for foci in track.foci],
                is_target=is_target,
                is_new=is_new,
                has_grown=not is_target and not is_new and self._has_grown(track, diameters),
            )
            lesions.append(lesion)
        return lesions

    def _sizes(self, track: Track) -> list[float]:
        return [sum(self.criteria.size(focus.diameters) for focus in foci) for foci in track.foci]

    def _has_grown(self, track: Track, diameters: Sequence[Diameters | None]) -> bool:
        trend = Trend(self.measure, self._sizes(track))
        longest_mm = [one.longest_mm if one else 0.0 for one in diameters]
        is_longer = round(longest_mm[-1] - longest_mm[trend.nadir]) >= _LEAST_GROWTH_MM
        return is_longer and trend.category is Category.LARGER
