"""Takes a deleted case, or all names, out of studies. The web process reads this."""

import re
from collections.abc import Sequence
from typing import TypeVar

from db import studies
from db.tables import CaseRow
from engine.classifiers.records import Study, Training
from engine.errors import InputError
from engine.workflows.studies.store import decode_study, encode_study

T = TypeVar("T")


def forget_cases(rows: Sequence[CaseRow]) -> None:
    """Removes their patients' rows from every stored study. The metrics stay as they were computed."""
    for stored in studies.list_all():
        while record := studies.record_of(stored.id):
            try:
                study = decode_study(record)
            except InputError:  # a later version's, which this one must not rewrite
                break
            changes = [_forget(study, row) for row in rows]
            if not any(changes) or studies.replace_record(stored.id, record, encode_study(study)):
                break


def without_names(study: Study) -> Study:
    """A copy for the projector, with its patients numbered. A table's file may be named after one too."""
    data = "the table" if study.source.kind == "table" else study.data
    return study.model_copy(
        update={
            "name": study.name.replace(study.data, data),
            "data": data,
            "patients": [f"patient {number}" for number in range(1, len(study.patients) + 1)],
            "left_out": ["A case could not be used." for _ in study.left_out],
            "held_out": without_names(study.held_out) if study.held_out else None,
        }
    )


def keep_patients(study: Study, places: Sequence[int]) -> None:
    """Keeps the patients at these places, in this order, in all that the study holds by patient."""
    old_explained = {place: position for position, place in enumerate(study.explained_patients)}
    shap_rows = [old_explained[place] for place in places if place in old_explained]
    if study.explained is not None:
        study.explained = [position for position, place in enumerate(places) if place in old_explained]
    study.patients = _at(study.patients, places)
    study.labels = _at(study.labels, places)
    study.folds = _at(study.folds, places)
    study.case_ids = _at(study.case_ids, places)
    study.groups = {name: _at(cells, places) for name, cells in study.groups.items()}
    study.values = {name: _at(values, places) for name, values in study.values.items()}
    study.percentiles = {name: _at(values, places) for name, values in study.percentiles.items()}
    for result in study.results:
        result.probabilities = _at(result.probabilities, places)
        result.answers = _at(result.answers, places)
        if result.explanation:
            result.explanation.values = [_at(values, shap_rows) for values in result.explanation.values]


def _forget(study: Study, row: CaseRow) -> bool:
    """Returns whether the study held anything of the case."""
    names = _names_in(study, row)
    if study.case_ids:
        kept = [place for place, ids in enumerate(study.case_ids) if row.id not in ids]
    else:
        kept = [place for place, patient in enumerate(study.patients) if patient not in names]
    removed = len(study.patients) - len(kept)
    if removed:
        study.deleted_patients += removed
        keep_patients(study, kept)
    naming = re.compile(rf"(?<![\w-]){re.escape(row.name)}(?![\w-])")
    left_out = [reason for reason in study.left_out if not naming.search(reason)]
    was_left_out = len(left_out) < len(study.left_out)
    study.left_out = left_out
    trained = _forget_training_row(study.training, row, names) if study.training else False
    tested = _forget(study.held_out, row) if study.held_out else False
    return bool(removed or was_left_out or trained or tested)


def _names_in(study: Study, row: CaseRow) -> set[str]:
    """What a study that holds no ids may call the case. In a table, a bare number may be anybody's."""
    names = {row.name, row.patient}
    if study.source.kind == "table":
        return {name for name in names if not name.isdecimal()}
    return names if study.data in (row.cohort, *(row.former_cohorts or ())) else set()


def _forget_training_row(training: Training, row: CaseRow, names: set[str]) -> bool:
    if training.case_ids:
        kept = [place for place, case_id in enumerate(training.case_ids) if case_id != row.id]
    else:
        kept = [place for place, case in enumerate(training.cases) if case not in names]
    if len(kept) == len(training.cases):
        return False
    if len(training.fingerprints) == len(training.cases):
        training.fingerprints = _at(training.fingerprints, kept)
    else:
        training.fingerprints = [other for other in training.fingerprints if other != row.fingerprint]
    training.cases = _at(training.cases, kept)
    training.case_ids = _at(training.case_ids, kept)
    training.labels = _at(training.labels, kept)
    training.values = _at(training.values, kept)
    return True


def _at(values: list[T], places: Sequence[int]) -> list[T]:
    """A list that the study never filled stays empty."""
    return [values[place] for place in places] if values else []
