"""Warnings that follow a case or an estimate into its report. Code acts on the concern, never on the text."""

from dataclasses import dataclass
from enum import StrEnum


class Concern(StrEnum):
    """The values are stored, so they never change."""

    GEOMETRY = "geometry"
    MISSING_VOXELS = "missing voxels"
    THICK_SLICES = "thick slices"
    PARTIAL_COVERAGE = "partial coverage"
    TUMOUR_CUT_OFF = "tumour cut off"
    FEW_SEQUENCES = "few sequences"
    SEQUENCE_IN_DOUBT = "sequence in doubt"
    SEQUENCE_CHOSEN = "sequence chosen"
    FILE_LEFT_OUT = "file left out"
    MASK_OUTSIDE_BRAIN = "mask outside brain"
    LABELS_ASSUMED = "labels assumed"
    ASSISTED_REFERENCE = "assisted reference"
    SYNTHETIC = "synthetic"
    AFTER_TREATMENT = "after treatment"
    UNRECOGNISED_DETAILS = "unrecognised details"
    OTHER_TUMOUR_TYPE = "other tumour type"
    SEEN_IN_TRAINING = "seen in training"
    OTHER_KIND_OF_MASK = "other kind of mask"
    OUT_OF_RANGE = "out of range"
    MISSING_FEATURES = "missing features"
    CHECK_OVERRULED = "check overruled"
    OTHER = "other"


@dataclass(frozen=True)
class Caution:
    concern: Concern
    text: str

    def __str__(self) -> str:
        return self.text
