"""The stored studies, and those that come with Tumorboard. The web process reads this."""

import gzip
import json

from db import studies
from engine.classifiers.records import STUDY_FORMAT, Study
from engine.errors import InputError
from engine.workflows.models.runnable import PRETRAINED

SHIPPED_STUDIES = PRETRAINED / "studies"
SHIPPED_TITLES = {
    "glioblastoma-or-metastasis": "Glioblastoma or metastasis, from a table",
    "meningioma-grade": "Meningioma grade, from a table",
    "grade-radiomics": "Glioma grade, from radiomics",
    "grade-wavelet": "Glioma grade, from wavelet co-occurrence",
    "grade-network": "Glioma grade, from complex networks",
    "glioma-or-meningioma": "Glioma or meningioma, from slices",
}


def list_studies() -> dict[str, str]:
    """Titles by key: the user's own, newest first, then ours."""
    own = {str(row.id): f"{row.name} ({row.created:%Y-%m-%d %H:%M} UTC)" for row in studies.list_all()}
    shipped = {
        key: title for key, title in SHIPPED_TITLES.items() if (SHIPPED_STUDIES / f"{key}.json.gz").exists()
    }
    return own | shipped


def load_study(key: str) -> Study:
    return decode_study(study_record(key))


def study_record(key: str) -> bytes:
    if key in SHIPPED_TITLES:
        return (SHIPPED_STUDIES / f"{key}.json.gz").read_bytes()
    record = studies.record_of(int(key))
    if record is None:
        raise InputError("That study is not stored here. It may have been deleted.")
    return record


def decode_study(record: bytes) -> Study:
    text = gzip.decompress(record)
    if json.loads(text)["format"] > STUDY_FORMAT:
        raise InputError("That study was made by a later Tumorboard. Upgrade to open it.")
    return Study.model_validate_json(text)


def encode_study(study: Study) -> bytes:
    return gzip.compress(study.model_dump_json().encode(), mtime=0)


def store_study(study: Study) -> int:
    return studies.add(study.name, encode_study(study))


def delete_study(key: str) -> None:
    studies.remove(int(key))


def as_pdf(study: Study) -> bytes:
    from engine.reporting.studies.pdf import study_pdf

    return study_pdf(study)


def as_html(study: Study) -> bytes:
    from engine.reporting.studies.html import study_html

    return study_html(study).encode()
