"""External validation: a saved classifier, with its threshold, on patients that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.classifiers.answers import RowAnswers
from engine.classifiers.plans import Samples
from engine.classifiers.records import Design, Study
from engine.classifiers.summaries import Patients, result_of
from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.imaging.naming import missing_sequences
from engine.tables.feature_table import Columns, column_of_feature
from engine.wording import counted, listed
from engine.workflows.cases.patients import patients_of, seen_by
from engine.workflows.cases.store import StoredCase, cohort_cases, ensure_fingerprints, load_case
from engine.workflows.diagnosis.loading import FeatureClassifier, has_most_features, load_classifier
from engine.workflows.diagnosis.saved_classifiers import Classifier, classifier_named, row_digest
from engine.workflows.progress import Progress
from engine.workflows.studies.design import blank_study
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.cohort_columns import CohortColumns
from engine.workflows.studies.subjects.subjects import MaskedCase, Subjects
from engine.workflows.studies.subjects.table import labelled_rows

_LEAST_PATIENTS_A_CLASS = 2


def validate_classifier(request: StudyRequest, progress: Progress) -> Study:
    saved = classifier_named(str(request.classifier))
    card = saved.card
    subjects = _of_cohort(request, saved, progress) if request.cohort else _of_table(request, saved)
    if not saved.seen:
        subjects.notes.append(
            f"{saved.name} was trained elsewhere, so it is not known whether it has seen these patients."
        )
    if card.source.kind != "slices":
        answerable = has_most_features(subjects.samples.values)
        lacking = np.array(subjects.cases)[~answerable]
        subjects.left_out.extend(f"{case} lacks most of the features." for case in lacking)
        subjects = subjects.rows(answerable)
    samples = subjects.samples
    if not samples.can_train(len(card.classes), _LEAST_PATIENTS_A_CLASS):
        raise InputError(
            f"A validation needs {_LEAST_PATIENTS_A_CLASS} new patients each of "
            f"{' and '.join(card.classes)}, and "
            f"{request.data} has fewer. {' '.join([*subjects.notes, *subjects.left_out[:3]])}".strip()
        )
    if card.source.kind == "slices":
        probabilities = np.array([_of_slices(saved, case) for case in subjects.stored])
    else:
        probabilities = FeatureClassifier(saved).model.probabilities(samples.values, samples.branches)
        gaps = int(np.isnan(samples.values).sum())
        if gaps:
            subjects.notes.append(f"Filled in with the training patients' median: {counted(gaps, 'gap')}.")
    answers = RowAnswers(probabilities, np.tile(card.prevalence, (len(probabilities), 1)))
    result = result_of(saved.name, answers, Patients.of(samples))
    result.internal = card.metrics
    study = blank_study(
        replace(request, name=request.name or f"{saved.name} on {request.data}"), subjects, Design.EXTERNAL
    )
    study.feature_count = len(card.columns)
    study.results = [result]
    return study


def _of_table(request: StudyRequest, saved: Classifier) -> Subjects:
    card = saved.card
    if card.source.kind == "slices":
        raise InputError(f"{saved.name} takes scans, so it can be validated only on a cohort.")
    own_columns = list(dict.fromkeys(map(column_of_feature, card.columns)))
    rows = labelled_rows(replace(request, keep=own_columns))
    labels = _labels(request, saved, rows.texts)
    values = rows.table.values_of(card.columns)[rows.places]
    patients = np.array(rows.patients)
    known = {name for record in saved.seen for name in record.seen_cases}
    by_values = np.array([row_digest(row) in known for row in values], bool)
    by_name = np.array([name in known and not name.startswith("line ") for name in rows.patients], bool)
    seen = np.isin(patients, patients[by_values | by_name])
    notes = rows.notes + _seen_note(saved, patients[seen])
    if (by_name & ~by_values).any():
        notes.append(
            "Some are known by their identifier alone. If they are other people, give them other identifiers."
        )
    covariates = Columns(request.data, [column.rows(rows.places) for column in rows.table.columns])
    subjects = Subjects(
        samples=Samples(values, card.columns, labels, patients, np.zeros_like(labels)),
        classes=card.classes,
        cases=rows.patients,
        source=card.source.model_copy(update={"kind": "table"}),
        notes=notes,
        in_test_split=np.ones(len(labels), bool),
        covariates=[covariates.column(name) for name in card.source.covariates if name in own_columns],
    )
    return subjects.rows(~seen)


def _of_cohort(request: StudyRequest, saved: Classifier, progress: Progress) -> Subjects:
    from engine.workflows.studies.subjects.cohort import have_skull, usable_cases

    card = saved.card
    cohort = str(request.cohort)
    if card.source.kind == "table":
        raise InputError(
            f"{saved.name} learnt from a table, so it can be validated only on one with the same columns."
        )
    every_case = cohort_cases(cohort)
    ensure_fingerprints(every_case)
    texts = CohortColumns(cohort, every_case).column(request.target).texts
    class_of = {row: text for row, text in zip(every_case, texts, strict=True) if text}
    label_of = dict(zip(class_of, _labels(request, saved, list(class_of.values())), strict=True))
    if have_skull(list(label_of)) != card.source.with_skull:
        learnt = "scans with skull" if card.source.with_skull else "skull-stripped scans"
        raise InputError(f"{saved.name} learnt from {learnt}, and those of '{cohort}' are not.")
    patients = np.array(patients_of(every_case))
    patient_of = dict(zip(every_case, patients.tolist(), strict=True))
    seen = set(patients[seen_by(saved.seen, every_case)]) & {patient_of[row] for row in label_of}
    complete, left_out = _with_sequences([row for row in label_of if patient_of[row] not in seen], saved)
    masked, unusable = usable_cases(complete, card.source, progress)
    rows = [case.row for case in masked]
    columns = CohortColumns(cohort, rows)
    samples = Samples(
        values=_values(saved, masked, columns),
        columns=card.columns,
        labels=np.array([label_of[row] for row in rows], int),
        patients=np.array([patient_of[row] for row in rows]),
        branches=np.array([case.branch for case in masked], int),
    )
    notes = _seen_note(saved, np.array(list(seen)))
    if len(class_of) < len(every_case):
        notes.append(
            f"Left out, with no {request.target}: {counted(len(every_case) - len(class_of), 'case')}."
        )
    if any(row.synthetic for row in rows):
        notes.append("Some cases are synthetic, so these results say nothing about real scans.")
    return Subjects(
        samples=samples,
        classes=card.classes,
        cases=[row.name for row in rows],
        source=card.source,
        notes=notes,
        in_test_split=np.ones(len(rows), bool),
        left_out=left_out + unusable,
        stored=masked,
        groups={
            column.name: column.texts for column in columns.columns if column.name != request.target.lower()
        },
        covariates=[column for column in columns.columns if column.name in card.source.covariates],
    )


def _with_sequences(rows: Sequence[StoredCase], saved: Classifier) -> tuple[list[StoredCase], list[str]]:
    """The cases that have the classifier's sequences, and why the others were left out."""
    obstacles = {row: missing_sequences(row.name, row.files, saved.sequences, saved.name) for row in rows}
    return [row for row in rows if not obstacles[row]], [reason for reason in obstacles.values() if reason]


def _values(saved: Classifier, masked: Sequence[MaskedCase], columns: CohortColumns) -> np.ndarray:
    from engine.workflows.studies.subjects.cohort import feature_matrix, features_of

    card = saved.card
    if card.source.kind == "slices" or not masked:
        return np.empty((len(masked), len(card.columns)))
    request = FeatureRequest(**card.source.features)
    values = feature_matrix([features_of(case, request) for case in masked], card.columns)
    for place, name in enumerate(card.columns):
        if column_of_feature(name) in card.source.covariates:
            values[:, place] = columns.values_of([name])[:, 0]
    return values


def _of_slices(saved: Classifier, masked: MaskedCase) -> list[float]:
    from engine.workflows.features.run import stored_mask

    case = load_case(masked.row)
    _, mask = stored_mask(masked.row, case, masked.model)
    return list(load_classifier(saved).classify(case, mask).probabilities.values())


def _labels(request: StudyRequest, saved: Classifier, texts: Sequence[str]) -> np.ndarray:
    label_of = {name.casefold(): label for label, name in enumerate(saved.card.classes)}
    unknown = sorted({text for text in texts if text.casefold() not in label_of})
    if unknown:
        raise InputError(
            f"'{request.target}' in {request.data} has {listed(unknown, 4)}, but {saved.name} knows only "
            f"{' and '.join(saved.card.classes)}. Use those words, or blank out such rows."
        )
    return np.array([label_of[text.casefold()] for text in texts], int)


def _seen_note(saved: Classifier, patients: np.ndarray) -> list[str]:
    if not patients.size:
        return []
    return [f"Left out, since {saved.name} was trained on them: {counted(len(set(patients)), 'patient')}."]
