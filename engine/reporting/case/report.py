"""All that is said of one case to a clinician: in the PDF, on the Present page and in the JSON."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from engine.clinical.change import Change
from engine.clinical.lines import Plane
from engine.clinical.measurements import Criteria, Measurements, measure
from engine.clinical.midline import find_midline
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.details import Treatment
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import REGIONS, LabelMap
from engine.reporting.case.change_words import change_to_dict
from engine.reporting.disclaimer import DISCLAIMER
from engine.reporting.studies.estimates import Estimate, reason_to_hold_back

ALL_MODELS, SOME_MODELS = 1, 2
"""The labels of `Findings.agreement`."""
_SYNTHETIC = Caution(Concern.SYNTHETIC, "Synthetic case: a generated phantom, not a patient.")
_AFTER_TREATMENT = Caution(
    Concern.AFTER_TREATMENT,
    "This scan was taken after treatment. The models learnt from untreated "
    "tumours, and may count cavity and blood as tumour.",
)


@dataclass(frozen=True)
class TrackRecord:
    """A model's Dice on patients that it was not trained on."""

    patients: int
    source: str
    dice: Mapping[str, tuple[float, float, float]]
    """By region: the mean and its 95% interval, which is NaN where there is none."""

    def to_dict(self) -> dict[str, Any]:
        dice = {
            region: [None if math.isnan(value) else value for value in values]
            for region, values in self.dice.items()
        }
        return {"patients": self.patients, "source": self.source, "dice": dice}


@dataclass(frozen=True, eq=False)
class Findings:
    """What is measured in a case's masks, each part when it is first asked for."""

    case: Case
    mask: LabelMap
    model_masks: Mapping[str, LabelMap] = field(default_factory=dict)
    """The masks that the ranges are over."""

    @cached_property
    def midline(self) -> Plane:
        return find_midline(self.case)

    @cached_property
    def measured(self) -> Measurements:
        return measure(self.mask, self.midline, Criteria.of(self.case))

    @cached_property
    def by_model(self) -> dict[str, Measurements]:
        return {
            name: self.measured if mask is self.mask else measure(mask, self.midline, self.measured.criteria)
            for name, mask in self.model_masks.items()
        }

    @cached_property
    def agreement(self) -> LabelMap | None:
        """Where all models mark tumour, and where only some do."""
        marked = [mask.data > 0 for mask in self.model_masks.values() if "WT" in mask.regions]
        if len(marked) < 2:
            return None
        labels = np.zeros_like(marked[0], np.uint8)
        labels[np.logical_or.reduce(marked)] = SOME_MODELS
        labels[np.logical_and.reduce(marked)] = ALL_MODELS
        return LabelMap(labels, self.mask.grid)


@dataclass(frozen=True, eq=False)
class CaseReport:
    case: Case
    findings: Findings
    source: str
    """The name of the model, or of the file, that the mask is from."""
    version: str | None = None
    """The model's. None for a mask that no model of ours drew as it is."""
    is_imported: bool = False
    """Whether another tool's model drew the mask."""
    confirmed: bool = False
    notes: tuple[Caution, ...] = ()
    """About the mask."""
    background: Mapping[str, str] = field(default_factory=dict)
    """What the table of cases says of the patient, by title."""
    track_record: TrackRecord | None = None
    estimate: Estimate | None = None
    no_estimate: str = "No estimate has been made."
    change: Change | None = None

    @property
    def mask(self) -> LabelMap:
        return self.findings.mask

    @property
    def measured(self) -> Measurements:
        return self.findings.measured

    @property
    def rules(self) -> TumourRules:
        return self.case.details.tumour_type.rules

    @property
    def date(self) -> datetime.date | None:
        return self.case.details.scan_date

    @property
    def synthetic(self) -> bool:
        return self.case.details.synthetic

    @property
    def post_operative(self) -> bool:
        return self.case.details.treatment is Treatment.TREATED

    @property
    def reason_held_back(self) -> str | None:
        """Why there is no estimate."""
        return reason_to_hold_back(self.case.details, confirmed=self.confirmed)

    @property
    def held_back(self) -> bool:
        return self.reason_held_back is not None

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
        return list(dict.fromkeys([*cautions, *self.notes, *self.case.warnings]))

    @property
    def warnings(self) -> list[str]:
        return [caution.text for caution in self.cautions]

    def rows(self) -> list[dict[str, Any]]:
        """The reported mask, then each other model's."""
        by_mask = {self.source: self.measured} | self.findings.by_model
        return [{"case": self.case.name, "mask": name, **numbers_of(own)} for name, own in by_mask.items()]

    def to_dict(self) -> dict[str, Any]:
        """With the keys that the manual lists."""
        measured = self.measured
        left_share = measured.left_share
        estimate = self.shown_estimate
        return {
            "case": self.case.name,
            "date": self.date.isoformat() if self.date else None,
            "synthetic": self.synthetic,
            "mask": self.source,
            "model_version": self.version,
            "rules": self.rules.name,
            "volumes_ml": {region: measured.volumes_ml.get(region) for region in REGIONS},
            "lesion_count": measured.lesion_count,
            "side": measured.side,
            "side_shares": None if left_share is None else {"left": left_share, "right": 1 - left_share},
            "crosses_midline": measured.crosses_midline,
            "midline": asdict(self.findings.midline),
            "rano": [
                {
                    **asdict(target),
                    "product_mm2": target.product_mm2,
                    "measurable": measured.is_measurable(target),
                }
                for target in measured.targets
            ],
            "lesions": [asdict(lesion) for lesion in measured.lesions],
            "models": {name: numbers_of(own) for name, own in self.findings.by_model.items()},
            "post_operative": self.post_operative,
            "confirmed": self.confirmed,
            "change": change_to_dict(self.change) if self.change else None,
            "diagnosis": estimate.to_dict() if estimate else None,
            "track_record": self.track_record.to_dict() if self.track_record else None,
            "warnings": self.warnings,
            "disclaimer": DISCLAIMER,
        }


def numbers_of(measured: Measurements) -> dict[str, Any]:
    """The flat facts, which a range is taken of. What cannot be assessed is None."""
    largest = measured.targets[0] if measured.targets else None
    return {
        **{f"{region.lower()}_ml": measured.volumes_ml.get(region) for region in REGIONS},
        "lesion_count": measured.lesion_count,
        "side": measured.side,
        "left_share": measured.left_share,
        "crosses_midline": measured.crosses_midline,
        "longest_mm": largest.longest_mm if largest else None,
        "perpendicular_mm": largest.perpendicular_mm if largest else None,
        "measurable": measured.criteria.is_measurable(largest) if "ET" in measured.volumes_ml else None,
    }
