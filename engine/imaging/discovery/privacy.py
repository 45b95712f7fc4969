"""Keeps DICOM patients' names, numbers and birth dates out of what is said of the files near them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from engine.imaging.dicom.identity import Identity, keyed_code
from engine.imaging.discovery.found import FoundCase

SettlePseudonym = Callable[[str, Sequence[str]], str]
"""Given a person's code and the pseudonyms of their name's spellings, it returns the one to use."""


def first_spelling(person: str, pseudonyms: Sequence[str]) -> str:
    """Settles a pseudonym where nothing is remembered of earlier imports."""
    return pseudonyms[0]


def without_identities(case: FoundCase, identities: Collection[Identity], secret: bytes) -> FoundCase:
    """With every name that could be stored replaced, if it holds a patient's."""
    texts = [case.name, str(case.details.get("patient", "")), *(entry.name for entry in case.entries)]
    all_text = " / ".join([*texts, case.problem or ""])
    named = [identity for identity in identities if identity.is_clearly_in(all_text)]

    def is_private(text: str) -> bool:
        return any(identity.is_clearly_in(text) for identity in named)

    entries = []
    files = 0
    for entry in case.entries:
        if entry.member and not entry.is_dicom_mask:
            files += 1
            if is_private(entry.name) or (case.identity and case.identity.may_be_in(entry.name)):
                entry = replace(entry, name=f"File {files}")
        entries.append(entry)
    case = replace(case, entries=tuple(entries))
    patient = str(case.details.get("patient", case.name))
    if not case.identity and is_private(patient):
        case = replace(case, details={**case.details, "patient": f"P-{keyed_code(secret, patient)[:8]}"})
    if not is_private(case.name):
        return case
    name = f"{case.details.get('patient', 'P')}-{keyed_code(secret, case.name)[:4]}"
    identity = case.identity or next(identity for identity in named if identity.is_clearly_in(case.name))
    problem = case.problem and case.problem.replace(case.name, name)
    if problem and is_private(problem):
        problem = f"The files of {name} cannot be listed. Unpack them, or export them again."
    return replace(case, name=name, problem=problem, identity=identity, folder_name=case.name)
