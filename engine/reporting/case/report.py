"""All that is said of one case to a clinician: in the PDF, on the Present page and in the JSON."""

import datetime
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from engine.clinical.change import Change
from engine.clinical.measurements import Measurements, measure
from engine.clinical.midline import Plane, find_midline
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.details import Treatment, treatment_of
from engine.imaging.volume import REGIONS, LabelMap
from engine.reporting.studies.estimates import Estimate, reason_to_hold_back

DISCLAIMER = "For research use; not a medical device."
_SYNTHETIC = Caution(Concern.SYNTHETIC, "Synthetic case: a generated phantom, not a patient.")
_AFTER_TREATMENT = Caution(
    Concern.AFTER_TREATMENT,
    "This scan was taken after treatment. The models learnt from untreated "
    "tumours, and may count cavity and blood as tumour.",
)

T = TypeVar("T")


def is_post_operative(treatment_status: str | None) -> bool:
    return treatment_of(treatment_status) is Treatment.TREATED


@dataclass(frozen=True)
class TrackRecord:
    """A model's Dice on patients that it had not seen."""

    patients: int
    source: str
    dice: Mapping[str, tuple[float, float, float]]
    """By region: the mean and its 95% interval, which is NaN for a few patients."""


@dataclass(frozen=True, eq=False)
class CaseReport:
    case: Case
    mask: LabelMap
    source: str
    """The name of the model, or of the file, that the mask is from."""
    version: str | None = None
    """The model's. None for a mask that no model of ours drew as it is."""
    models: Mapping[str, LabelMap] = field(default_factory=dict)
    """The masks that the ranges are over."""
    confirmed: bool = False
    notes: tuple[Caution, ...] = ()
    """About the mask."""
    track_record: TrackRecord | None = None
    estimate: Estimate | None = None
    no_estimate: str = "No estimate has been made."
    change: Change | None = None
    _known: dict[str, Any] = field(default_factory=dict, repr=False)
    """What has been measured. A copy with other words shares it."""

    @property
    def rules(self) -> str:
        return self.case.details.tumour_type.rules.name

    @property
    def date(self) -> datetime.date | None:
        return self.case.details.scan_date

    @property
    def patient(self) -> str | None:
        """A pseudonym."""
        return self.case.details.patient

    @property
    def synthetic(self) -> bool:
        return self.case.details.synthetic

    @property
    def post_operative(self) -> bool:
        return self.case.details.treatment is Treatment.TREATED

    @property
    def reason_held_back(self) -> str | None:
        """Why there is neither an estimate nor a size category."""
        return reason_to_hold_back(self.case.details, confirmed=self.confirmed)

    @property
    def held_back(self) -> bool:
        return self.reason_held_back is not None

    def _once(self, name: str, compute: Callable[[], T]) -> T:
        if name not in self._known:
            self._known[name] = compute()
        value: T = self._known[name]
        return value

    @property
    def midline(self) -> Plane:
        return self._once("midline", lambda: find_midline(self.case))

    @property
    def measured(self) -> Measurements:
        return self._measure(self.mask)

    @property
    def by_model(self) -> dict[str, Measurements]:
        return {name: self._measure(mask) for name, mask in self.models.items()}

    def _measure(self, mask: LabelMap) -> Measurements:
        return self._once(f"mask {id(mask)}", lambda: measure(mask, self.midline, self.rules))

    @property
    def agreement(self) -> LabelMap | None:
        """1 where all models mark tumour, and 2 where only some do."""

        def votes() -> LabelMap | None:
            if len(masks := [mask.data > 0 for mask in self.models.values() if "WT" in mask.regions]) < 2:
                return None
            some, every = reduce(np.logical_or, masks), reduce(np.logical_and, masks)
            return LabelMap(2 * some.view(np.uint8) - every, self.mask.grid)

        return self._once("agreement", votes)

    @property
    def shown_estimate(self) -> Estimate | None:
        return None if self.held_back or not self.measured.lesions else self.estimate

    @property
    def cautions(self) -> list[Caution]:
        cautions = []
        if self.synthetic:
            cautions.append(_SYNTHETIC)
        if self.post_operative:
            cautions.append(_AFTER_TREATMENT)
        return [*cautions, *self.notes, *self.case.warnings]

    @property
    def warnings(self) -> list[str]:
        return [caution.text for caution in self.cautions]

    def numbers(self, measured: Measurements) -> dict[str, Any]:
        """The flat facts, which a range is taken of. What cannot be assessed is None."""
        first = next(iter(measured.targets), None)
        return {
            **{f"{region.lower()}_ml": measured.volumes_ml.get(region) for region in REGIONS},
            "lesion_count": measured.lesion_count,
            "side": measured.side,
            "left_share": measured.left_share,
            "crosses_midline": measured.crosses_midline,
            "longest_mm": first and first.longest_mm,
            "perpendicular_mm": first and first.perpendicular_mm,
            "measurable": measured.is_measurable(first)
            if first
            else False
            if "ET" in measured.volumes_ml
            else None,
        }

    def rows(self) -> list[dict[str, Any]]:
        """The reported mask, then each other model's."""
        measured = {self.source: self.measured} | {
            name: one for name, one in self.by_model.items() if name != self.source
        }
        return [{"case": self.case.name, "mask": name, **self.numbers(one)} for name, one in measured.items()]

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        one, share, record = self.measured, self.measured.left_share, self.track_record
        return {
            "case": self.case.name,
            "date": self.date and self.date.isoformat(),
            "synthetic": self.synthetic,
            "mask": self.source,
            "model_version": self.version,
            "rules": self.rules,
            "volumes_ml": {region: one.volumes_ml.get(region) for region in REGIONS},
            "lesion_count": one.lesion_count,
            "side": one.side,
            "side_shares": None if share is None else {"left": share, "right": 1 - share},
            "crosses_midline": one.crosses_midline,
            "midline": asdict(self.midline),
            "rano": [
                asdict(target) | {"product_mm2": target.product_mm2, "measurable": one.is_measurable(target)}
                for target in one.targets
            ],
            "lesions": [asdict(lesion) for lesion in one.lesions],
            "models": {name: self.numbers(other) for name, other in self.by_model.items()},
            "post_operative": self.post_operative,
            "confirmed": self.confirmed,
            "change": self.change and asdict(self.change),
            "diagnosis": self.shown_estimate and self.shown_estimate.to_dict(),
            "track_record": record
            and asdict(record)
            | {
                "dice": {
                    region: [None if value != value else value for value in values]
                    for region, values in record.dice.items()
                }
            },
            "warnings": self.warnings,
            "disclaimer": DISCLAIMER,
        }
