"""A study's subjects, from a table."""

import re
from pathlib import Path

import numpy as np

from engine.classifiers.plans import Samples
from engine.classifiers.records import Source
from engine.errors import InputError
from engine.tables.feature_table import Table
from engine.tables.screening import screened
from engine.wording import listed
from engine.workflows.cases.patients import joined_patients
from engine.workflows.studies.request import StudyRequest, Subjects, classes_of

MOST_ROWS = 20_000
_VOLUMES = ("shape_VoxelVolume$", "shape_MeshVolume$", r"(?i)^(tumou?r|lesion|wt)?[ _]?volume")
_LEAST_FOR_REPEAT = 10  # with fewer features, two patients may well have the same values


def table_subjects(request: StudyRequest) -> Subjects:
    table = Table(
        Path(str(request.table)),
        request.data,
        request.target,
        "the column of classes, or name another target",
    )
    if len(table.lines) > MOST_ROWS:
        raise InputError(
            f"{table.name} has {len(table.lines):,} rows, over the limit "
            f"of {MOST_ROWS:,}. Study a sample of them."
        )
    target = table.column(request.target)
    names, patient_column = table.patients(request.patient_column, besides=target)
    texts = target.texts()
    rows = np.flatnonzero([text is not None for text in texts])
    cases, stated = [names[at] for at in rows], [str(texts[at]) for at in rows]
    classes, labels = classes_of(request, stated, cases)
    used = [target, *map(table.column, request.drop), *filter(None, [patient_column])]
    found = screened(table, used, rows, labels, request.keep)
    if not found.features:
        raise InputError(f"{table.name} has no column that can be a feature. {' '.join(found.notes)}")
    values, notes = np.column_stack(list(found.features.values())), found.notes
    if blank := [f"line {line}" for line, text in zip(table.lines, texts, strict=True) if text is None]:
        notes.append(f"Left out, with no {target.name}: {listed(blank)}.")
    if patient_column:
        notes.append(
            f"Dropped, as an identifier: {patient_column.name}. Rows that share it stay in one fold."
        )
    repeats = [row.tobytes().hex() if np.isfinite(row).sum() >= _LEAST_FOR_REPEAT else None for row in values]
    patients = joined_patients(cases, repeats)
    if merged := len(set(cases)) - len(set(patients)):
        notes.append(f"Rows with all the same features count as one patient, which makes {merged:,} fewer.")
        classes_of(request, stated, patients)
    volume = next((name for pattern in _VOLUMES for name in found.features if re.search(pattern, name)), None)
    notes.append(
        f"The volume baseline uses {volume}."
        if volume
        else "No column is named as a volume, so there is no volume baseline."
    )
    samples = Samples(values, list(found.features), labels, np.array(patients), np.zeros_like(labels))
    volumes = found.features[volume] if volume else None
    return Subjects(
        samples, classes, cases, Source(kind="table"), notes, found.groups, volumes, np.ones(len(rows), bool)
    )
