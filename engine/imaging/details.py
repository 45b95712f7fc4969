"""What is known of a case besides its scans."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from engine.imaging.tumour_types import TumourType, plain_words, tumour_type_of


class Treatment(StrEnum):
    UNTREATED = "untreated"
    TREATED = "post-operative"
    """After surgery or any other treatment."""
    NOT_STATED = "not stated"
    UNRECOGNISED = "unrecognised"
    """Something was stated, in words that nobody has explained yet."""


_PHRASES = {
    Treatment.UNTREATED: (
        "untreated, not treated, never treated, no treatment, none, no, false, naive, treatment naive, "
        "pre, preop, pre op, preoperative, pre operative, pretreatment, pre treatment, before surgery, "
        "before treatment, awaiting surgery, awaiting resection, not operated, unresected, newly diagnosed"
    ),
    Treatment.TREATED: (
        "treated, yes, true, post, postop, post op, postoperative, post operative, post treatment, "
        "post surgery, post resection, after surgery, after treatment, after resection, operated, resected, "
        "recurrent, recurrence, chemoradiation, chemoradiotherapy, chemotherapy, radiotherapy, radiosurgery"
    ),
    Treatment.NOT_STATED: "not stated, unknown, n a, na, nan, null, missing",
}
_TREATMENT_OF_PHRASE = {phrase: kind for kind, phrases in _PHRASES.items() for phrase in phrases.split(", ")}


def treatment_of(text: str | None) -> Treatment:
    """Only whole phrases count: 'never treated' holds the word 'treated'."""
    words = plain_words(text)
    if not words:
        return Treatment.NOT_STATED
    return _TREATMENT_OF_PHRASE.get(words, Treatment.UNRECOGNISED)


@dataclass(frozen=True)
class CaseDetails:
    patient: str | None = None
    """A pseudonym."""
    scan_date: datetime.date | None = None
    tumour_type: TumourType = TumourType.NOT_STATED
    treatment: Treatment = Treatment.NOT_STATED
    synthetic: bool = False

    @classmethod
    def of_columns(cls, columns: Mapping[str, Any]) -> "CaseDetails":
        """From a row of a table of cases, or of the database."""
        return cls(
            patient=columns.get("patient"),
            scan_date=columns.get("scan_date"),
            tumour_type=tumour_type_of(columns.get("tumour_type")),
            treatment=treatment_of(columns.get("treatment_status")),
            synthetic=bool(columns.get("synthetic")),
        )
