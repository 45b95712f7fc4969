"""The stored studies, and those that come with Tumorboard. The web process reads this."""

import gzip
import json
from collections.abc import Mapping, Sequence

from db import studies
from engine.classifiers.records import RECORD_FORMAT, Study
from engine.errors import InputError, unknown_name
from engine.tables.cohort_table import column_name
from engine.tables.numbers import is_gap
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.runnable import PRETRAINED
from engine.workflows.studies.request import StudyRequest

SHIPPED_STUDIES = PRETRAINED / "studies"
SHIPPED_TITLES = {
    "glioblastoma-or-metastasis": "Glioblastoma or metastasis, from a table",
    "meningioma-grade": "Meningioma grade, from a table",
    "grade-radiomics": "Glioma grade, from radiomics",
    "grade-wavelet": "Glioma grade, from wavelet co-occurrence",
    "grade-network": "Glioma grade, from complex networks",
    "glioma-or-meningioma": "Glioma or meningioma, from slices",
}
_OWN_COLUMNS = ("tumour_type", "treatment_status")


def list_studies() -> dict[str, str]:
    """Titles by key: the user's own, newest first, then ours."""
    own = {str(row.id): f"{row.name} ({row.created:%Y-%m-%d %H:%M} UTC)" for row in studies.list_all()}
    return own | {
        key: title for key, title in SHIPPED_TITLES.items() if (SHIPPED_STUDIES / f"{key}.json.gz").exists()
    }


def load_study(key: str) -> Study:
    record = (
        (SHIPPED_STUDIES / f"{key}.json.gz").read_bytes()
        if key in SHIPPED_TITLES
        else studies.record_of(int(key))
    )
    if record is None:
        raise InputError("That study is not stored here. It may have been deleted.")
    text = gzip.decompress(record)
    if json.loads(text)["format"] > RECORD_FORMAT:
        raise InputError("That study was made by a later Tumorboard. Upgrade to open it.")
    return Study.model_validate_json(text)


def encode_study(study: Study) -> bytes:
    return gzip.compress(study.model_dump_json().encode(), mtime=0)


def store_study(study: Study) -> int:
    return studies.add(study.name, encode_study(study))


def delete_study(key: str) -> None:
    studies.remove(int(key))


def cohort_columns(rows: Sequence[StoredCase]) -> dict[str, list[str | None]]:
    """What `cases.csv` said of each case, with a word in the letter case in which it first comes."""
    names = dict.fromkeys(name for row in rows for name in row.attributes)
    columns = {name: [row.attributes.get(name) for row in rows] for name in names}
    columns |= {name: [getattr(row, name) for row in rows] for name in _OWN_COLUMNS}
    first: dict[tuple[str, str], str] = {}
    return {
        name: [
            None if not cell or is_gap(cell) else first.setdefault((name, cell.casefold()), cell)
            for cell in cells
        ]
        for name, cells in columns.items()
        if any(cells)
    }


def require_column(request: StudyRequest, columns: Mapping[str, object]) -> str:
    if (name := column_name(request.target)) not in columns:
        raise unknown_name(f"column of the cohort '{request.cohort}'", request.target, columns)
    return name


def as_pdf(study: Study) -> bytes:
    from engine.reporting.studies.pdf import study_pdf

    return study_pdf(study)
