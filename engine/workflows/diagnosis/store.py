"""The diagnoses that are kept for stored cases. The web process reads this."""

from typing import Any

from db import case_results
from db.tables import CaseResultRow
from engine.features.registry import FEATURES_VERSION
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.cases.store import StoredCase
from engine.workflows.diagnosis.saved_classifiers import list_classifiers
from engine.workflows.features.store import mask_files
from engine.workflows.models.catalogue import all_models

_KIND, _VERSION = "diagnosis", 1


def stored_diagnosis(row: StoredCase, segmenter: str | None) -> dict[str, Any] | None:
    found = case_results.find(_KIND, [segmenter or ""], row.cohort, row.id)
    return next((one.values for one in found if one.inputs == _inputs(row, segmenter)), None)


def store_diagnosis(row: StoredCase, segmenter: str | None, values: dict[str, Any]) -> None:
    case_results.save(
        CaseResultRow(
            case_id=row.id,
            kind=_KIND,
            settings=segmenter or "",
            inputs=_inputs(row, segmenter),
            values=values,
        )
    )


def _inputs(row: StoredCase, segmenter: str | None) -> str:
    """Every classifier, and every mask that one of them may use."""
    classifiers, models = list_classifiers(), all_models()
    names = {segmenter or ("" if row.reference_digest else DEFAULT_MODEL)} | {
        name for one in classifiers.values() for name in one.card.source.masks
    }
    files = [mask_files([row], models.get(name)).get(row.id) for name in sorted(names)]
    versions = [(name, one.version) for name, one in classifiers.items()]
    return repr([row.scan_digest, row.tumour_type, files, versions, FEATURES_VERSION, _VERSION])
