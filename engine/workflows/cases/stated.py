"""One case from the user's files, with what the user says of it."""

from dataclasses import dataclass, replace
from pathlib import Path

from engine.errors import InputError, unknown_name
from engine.imaging.details import Treatment
from engine.imaging.discovery.found import FoundCase
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.workflows.cases.finding import find_cases


@dataclass(frozen=True)
class Stated:
    """It goes before what a table of cases or a layout says."""

    tumour_type: str | None = None
    post_operative: bool = False

    def __post_init__(self) -> None:
        if tumour_type_of(self.tumour_type) is TumourType.UNRECOGNISED:
            known = [kind for kind in TumourType if kind.is_known]
            raise unknown_name("tumour type", str(self.tumour_type), known)

    def applied_to(self, found: FoundCase) -> FoundCase:
        details = dict(found.details)
        if self.tumour_type:
            details["tumour_type"] = self.tumour_type
        if self.post_operative:
            details["treatment_status"] = Treatment.TREATED.value
        return replace(found, details=details)


def find_one_case(path: Path) -> FoundCase:
    cases = find_cases(path)
    if len(cases) > 1:
        raise InputError(f"{path} holds {len(cases)} cases, and one is needed. Name its folder.")
    [case] = cases
    return case
