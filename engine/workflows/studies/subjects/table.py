"""A study's subjects, from a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.classifiers.plans import Samples
from engine.classifiers.records import Source
from engine.errors import InputError
from engine.tables.column_roles import held_out_rows, probabilities_in, split_column, volume_feature
from engine.tables.feature_table import Column, Columns, Table
from engine.tables.repeated_rows import copied_rows, patients_of_rows
from engine.tables.screening import screened
from engine.wording import listed
from engine.workflows.cases.patients import joined_patients
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.classes import classes_of
from engine.workflows.studies.subjects.subjects import Subjects, with_named_columns

MOST_ROWS = 20_000


@dataclass(frozen=True)
class LabelledRows:
    """The rows of a table that have a class."""

    table: Table
    places: np.ndarray
    texts: list[str]
    patients: list[str]
    free_columns: list[Column]
    """Those with no other role, which may be features. They have all the table's rows."""
    notes: list[str]


def labelled_rows(request: StudyRequest) -> LabelledRows:
    table = Table(
        Path(str(request.table)),
        request.data,
        request.target,
        "the column of classes, or name another target",
    )
    if len(table.lines) > MOST_ROWS:
        raise InputError(
            f"{table.name} has {len(table.lines):,} rows, over the limit of {MOST_ROWS:,}. Study "
            "a sample of them."
        )
    target = table.column(request.target)
    named = [*request.drop, *request.covariates, *request.probabilities, request.group, request.combat]
    taken = {target, *(table.column(name) for name in named if name)}
    free = [column for column in table.columns if column not in taken]
    kept = {table.column(name) for name in request.keep}
    patients = patients_of_rows(
        table, [column for column in free if column not in kept], target, request.patient_column
    )
    places = np.flatnonzero([text is not None for text in target.texts])
    notes = list(patients.notes)
    blank = [f"line {line}" for line, text in zip(table.lines, target.texts, strict=True) if text is None]
    if blank:
        notes.append(f"Left out, with no {target.name}: {listed(blank)}.")
    return LabelledRows(
        table=table,
        places=places,
        texts=[str(target.texts[place]) for place in places],
        patients=[patients.names[place] for place in places],
        free_columns=[column for column in free if column not in patients.columns],
        notes=notes,
    )


def table_subjects(request: StudyRequest) -> Subjects:
    rows = labelled_rows(request)
    table = rows.table
    classes, labels = classes_of(request, rows.texts, rows.patients)
    keep = [table.column(name).name for name in request.keep]
    columns = [column.rows(rows.places) for column in rows.free_columns]
    split = split_column([column for column in columns if column.name not in keep])
    found = screened([column for column in columns if column is not split], labels, keep)
    if not (found.features or request.covariates or request.probabilities):
        raise InputError(f"{table.name} has no column that can be a feature. {' '.join(found.notes)}")
    notes = found.notes + rows.notes
    values = np.reshape(list(found.features.values()), (len(found.features), len(labels))).T
    patients = _with_copies_joined(rows.patients, values)
    merged = len(set(rows.patients)) - len(set(patients))
    if merged:
        notes.append(
            "Rows with the same or nearly the same features count as one patient, which makes "
            f"{merged:,} fewer."
        )
        classes_of(request, rows.texts, patients)  # there may now be too few
    volume = _volume(request, rows, list(found.features))
    if volume:
        notes.append(f"The volume baseline uses {volume.name}.")
    elif found.features:
        notes.append("No column is named as a volume, so there is no volume baseline.")
    subjects = Subjects(
        samples=Samples(values, list(found.features), labels, np.array(patients), np.zeros_like(labels)),
        classes=classes,
        cases=rows.patients,
        source=Source(kind="table"),
        notes=notes,
        in_test_split=held_out_rows(split, table.name) if split else np.zeros(len(labels), bool),
        groups=found.groups,
        volume=volume,
        supplied=_supplied(request, rows, classes),
    )
    named = {table.column(name) for name in (*request.covariates, request.group, request.combat) if name}
    return with_named_columns(
        subjects, request, Columns(table.name, [column.rows(rows.places) for column in named])
    )


def _with_copies_joined(patients: Sequence[str], values: np.ndarray) -> list[str]:
    pairs = copied_rows(values) if values.size else []
    if not pairs:
        return list(patients)
    links = coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=(len(patients), len(patients)))
    _, groups = connected_components(links, directed=False)
    return joined_patients(patients, [str(group) for group in groups])


def _volume(request: StudyRequest, rows: LabelledRows, features: list[str]) -> Column | None:
    numeric = {column.name for column in rows.free_columns if column.is_numeric}
    name = request.volume or volume_feature([feature for feature in features if feature in numeric])
    if not name:
        return None
    column = rows.table.column(name).rows(rows.places)
    if not column.is_numeric:
        raise InputError(
            f"'{column.name}' in {rows.table.name} is text, so it cannot be the tumour's volume."
        )
    return column


def _supplied(request: StudyRequest, rows: LabelledRows, classes: list[str]) -> dict[str, np.ndarray]:
    if request.probabilities and len(classes) > 2:
        raise InputError(
            f"A column of probabilities is of the positive one of two classes, and '{request.target}' "
            f"has {len(classes)}. Merge them into two."
        )
    columns = [rows.table.column(name) for name in request.probabilities]
    return {column.name: probabilities_in(rows.table, column, rows.places) for column in columns}
