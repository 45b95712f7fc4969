"""What the columns of a table of cases are, from their headers."""

import re
from collections.abc import Sequence

from engine.errors import InputError

CASE, PATIENT, SPLIT, DATE = "case", "patient", "split", "date"
TUMOUR_TYPE, TREATMENT = "tumour_type", "treatment_status"

# Without spaces and punctuation. Where a table has several for one meaning, the earliest has it.
_HEADERS = {
    CASE: "case caseid participantid casename casenumber caseno folder foldername",
    PATIENT: (
        "patient patientid subjectid subject patientnumber patientno subjectnumber subjectno patid "
        "participant participantid patientcode subjectcode pseudonym pid"
    ),
    SPLIT: "split datasplit datasetsplit traintestsplit",
    DATE: (
        "date scandate dateofscan mridate dateofmri studydate examdate examinationdate imagingdate "
        "acquisitiondate"
    ),
    TUMOUR_TYPE: "tumourtype typeoftumour tumourentity",
    TREATMENT: "treatmentstatus treatmentstate treated priortreatment previoustreatment postop postoperative",
}
_SYNONYMS = {"participant_id": CASE, "case_id": CASE, "scan_date": DATE, "patient_id": PATIENT}


def column_name(header: str) -> str:
    """The name under which a column is stored."""
    name = plain_name(header)
    return _SYNONYMS.get(name, name)


def plain_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower()).replace("tumor", "tumour")


def names_cases(header: str) -> bool:
    """Whether a column of this header can say which case a row is about."""
    return _letters(header) in f"{_HEADERS[CASE]} {_HEADERS[PATIENT]}".split()


def meanings_of(headers: Sequence[str], table_name: str) -> list[str]:
    """For each column, its meaning if Tumorboard knows it, or else its own name."""
    names = [plain_name(header) for header in headers]
    unclaimed = dict(enumerate(map(_letters, headers)))
    for meaning, spellings in _HEADERS.items():
        for spelling in spellings.split():
            positions = [position for position, letters in unclaimed.items() if letters == spelling]
            if len(positions) > 1:
                raise InputError(f"{table_name} has two columns named '{meaning}'. Rename one.")
            if positions:
                names[positions[0]] = meaning
                del unclaimed[positions[0]]
                break
    return names


def _letters(header: str) -> str:
    return re.sub(r"[\W_]+", "", plain_name(header))
