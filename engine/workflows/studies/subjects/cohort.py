"""A study's subjects, from a stored cohort. Masks and features that are missing are computed and kept."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from db import predictions
from engine.classifiers.edpk import branch_of
from engine.classifiers.plans import Samples
from engine.classifiers.records import Source
from engine.errors import InputError
from engine.features.names import NETWORK
from engine.features.registry import FeatureRequest
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.reporting.features.tables import CaseFeatures, columns_of
from engine.tables.feature_table import Column
from engine.wording import listed
from engine.workflows.cases.patients import patients_of, seen_by
from engine.workflows.cases.store import StoredCase, cohort_cases, ensure_fingerprints, load_case
from engine.workflows.features.run import ensure_features, stored_mask
from engine.workflows.features.store import FeatureStore, mask_files, mask_obstacles
from engine.workflows.models.catalogue import all_models, model_named
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, part_of
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.classes import classes_of
from engine.workflows.studies.subjects.cohort_columns import CohortColumns
from engine.workflows.studies.subjects.subjects import MaskedCase, Subjects, with_named_columns

_SLICES_A_PATIENT = 12
_MOST_SWAPPED_UNASKED = 100  # cases: after a large benchmark, all would take hours


def cohort_subjects(request: StudyRequest, progress: Progress) -> Subjects:
    cohort = str(request.cohort)
    every_case = cohort_cases(cohort)
    ensure_fingerprints(every_case)
    patient_of = dict(zip(every_case, patients_of(every_case), strict=True))
    columns = CohortColumns(cohort, every_case)
    target = columns.column(request.target)
    class_of = {row: text for row, text in zip(every_case, target.texts, strict=True) if text}

    # What can be refused is, before the slow part.
    classes_of(request, list(class_of.values()), [patient_of[row] for row in class_of])
    for name in filter(None, [*request.covariates, request.group, request.combat]):
        columns.column(name)
    if request.hold_out and not any(row.split == "test" for row in class_of):
        raise InputError(
            f"No case of '{cohort}' with a {target.name} is in the test split, so none can be held out."
        )

    source = Source(
        kind="features" if request.kind.plan else "slices",
        features=asdict(request.features),
        masks=list(request.masks),
    )
    masked, left_out = usable_cases(list(class_of), source, part_of(progress, 0, 2))
    rows = [case.row for case in masked]
    patients = [patient_of[row] for row in rows]
    try:
        classes, labels = classes_of(request, [class_of[row] for row in rows], patients)
    except InputError as error:
        raise InputError(f"{error} Left out: {listed(left_out, 5)}") from error
    source.with_skull = have_skull(rows)
    if target.name != "tumour_type":
        source.tumour_types = sorted(
            {str(tumour_type_of(row.tumour_type)) for row in rows} - {TumourType.NOT_STATED}
        )
    branches = np.array([case.branch for case in masked])
    bare = Samples(np.empty((len(rows), 0)), [], labels, np.array(patients), branches)

    def described(changes: Mapping[str, object]) -> Samples:
        changed = replace(request.features, changes={**request.features.changes, **changes})
        features = []
        for case in masked:
            if changes:
                progress(
                    1,
                    "Describing the cases with "
                    + ", ".join(f"{key} {value}" for key, value in changes.items()),
                )
            features.append(features_of(case, changed))
        names = columns_of(features)
        return replace(bare, values=feature_matrix(features, names), columns=names)

    samples = bare
    if request.kind.plan:
        samples = described({})
        samples = replace(
            samples, other_masks=_other_masks(request, masked, samples, part_of(progress, 1, 2))
        )
    notes = _notes(request, masked, columns)
    if len(class_of) < len(every_case):
        notes.insert(
            0,
            (
                f"Left out, with no {target.name}: {len(every_case) - len(class_of):,} of "
                f"{len(every_case):,} cases."
            ),
        )
    own_columns = CohortColumns(cohort, rows)
    test_patients = [patient_of[row] for row in every_case if row.split == "test"]
    volumes = np.array([case.volume_ml for case in masked])
    subjects = Subjects(
        samples=samples,
        classes=classes,
        cases=[row.name for row in rows],
        source=source,
        notes=notes,
        in_test_split=np.isin(patients, test_patients),
        left_out=left_out,
        stored=masked,
        groups={column.name: column.texts for column in own_columns.columns if column.name != target.name},
        volume=Column(f"{request.region} volume", [str(volume) for volume in volumes], volumes),
        with_changes=described,
        slices=_slices(masked, request.features, bare) if request.kind.shows_slice_leak else None,
    )
    return with_named_columns(subjects, request, own_columns)


def usable_cases(
    rows: Sequence[StoredCase], source: Source, progress: Progress
) -> tuple[list[MaskedCase], list[str]]:
    """The cases that have a tumour and its features in the source's masks, and why the others do not."""
    models = [model_named(name) for name in source.masks]
    request = FeatureRequest(**source.features)
    masked = []
    left_out = []
    for index, row in enumerate(rows):
        progress(index / len(rows), f"Describing case {index + 1} of {len(rows)}")
        try:
            case = _masked(row, models, request.region)
            if source.kind == "features":
                features = features_of(case, request).features
                if np.isnan(features.values).all():
                    raise InputError(f"{row.name}: {features.reason}")
            if not case.volume_ml:
                raise InputError(f"{row.name} has an empty mask.")
            masked.append(case)
        except InputError as error:
            left_out.append(str(error))
    return masked, left_out


def have_skull(rows: Sequence[StoredCase]) -> bool:
    """Judged by the first three."""
    verdicts = [load_case(row).has_skull for row in rows[:3]]
    return verdicts.count(True) > len(verdicts) / 2


def features_of(case: MaskedCase, request: FeatureRequest) -> CaseFeatures:
    store = FeatureStore(request, case.model)
    ensure_features(store, case.row)
    return store.features([case.row])[case.row.id]


def feature_matrix(features: Sequence[CaseFeatures | None], columns: Sequence[str]) -> np.ndarray:
    named = [own.named() if own else {} for own in features]
    return np.array([[values.get(name) for name in columns] for values in named], float)


def _masked(row: StoredCase, models: Sequence[Model], region: str) -> MaskedCase:
    if not models and region in row.reference_volumes_ml:
        return MaskedCase(row, None, 0, row.reference_volumes_ml[region])
    case = load_case(row)
    branch = branch_of(stored_mask(row, case, models[1])[1]) if len(models) == 2 else 0
    model = models[branch] if models else None
    _, mask = stored_mask(row, case, model)
    return MaskedCase(row, model, branch, float(mask.region(region).sum() * mask.grid.voxel_ml))


def _notes(request: StudyRequest, masked: Sequence[MaskedCase], columns: CohortColumns) -> list[str]:
    rows = [case.row for case in masked]
    models = [model_named(name) for name in request.masks]
    notes = []
    for model in models:
        seen = int(seen_by(model.seen, rows).sum())
        if seen:
            notes.append(
                f"{model.name} has seen {seen:,} of these cases, so its masks of "
                f"them are better than it would draw for others."
            )
    if len(models) == 2:
        notes.append(
            f"EDPK took {models[1].name}'s mask for {sum(case.branch for case in masked):,} cases, "
            f"and {models[0].name}'s for the others."
        )
    if any(row.synthetic for row in rows):
        notes.append("Some cases are synthetic, so these results say nothing about real scans.")
    used = {columns.column(name).name for name in (request.target, *request.covariates)}
    unused = [name for name in columns.clinical_names if name not in used]
    if unused and request.kind.plan:
        notes.append(
            f"The cohort's {' and '.join(unused)} went unused. As covariates they would show what imaging "
            f"adds to them (--covariate {unused[0]})."
        )
    return notes


def _other_masks(
    request: StudyRequest, masked: Sequence[MaskedCase], samples: Samples, progress: Progress
) -> dict[str, np.ndarray]:
    """Features in each segmenter's masks, of the patients that it is known not to have seen."""
    if request.masks:
        return {}
    asked = [model_named(name).name for name in request.swap]
    models = list(all_models().values())
    others = {}
    for index, model in enumerate(models):
        places = _swappable(masked, samples.patients, model, may_run=model.name in asked)
        features: list[CaseFeatures | None] = [None] * len(masked)
        for place in places:
            progress(index / len(models), f"Describing the cases in {model.name}'s masks")
            features[place] = features_of(replace(masked[place], model=model), request.features)
        if places:
            others[model.name] = feature_matrix(features, samples.columns)
    return others


def _swappable(
    masked: Sequence[MaskedCase], patients: np.ndarray, model: Model, *, may_run: bool
) -> list[int]:
    rows = [case.row for case in masked]
    files = mask_files(rows, model)
    obstacles = mask_obstacles(rows, model)
    seen_patients = set(patients[seen_by(model.seen, rows)])
    places = []
    for place, row in enumerate(rows):
        has_mask = row.id in files or (may_run and row.id not in obstacles)
        if not has_mask or patients[place] in seen_patients:
            continue
        if (
            model.is_imported
            and predictions.of_case(row, PREPARATION_VERSION)[model.key].saw_case is not False
        ):
            continue
        places.append(place)
    return places if may_run else places[:_MOST_SWAPPED_UNASKED]


def _slices(masked: Sequence[MaskedCase], request: FeatureRequest, bare: Samples) -> Samples:
    """Each patient's slices with the most nodes, in the last of the sequences."""
    sequence = request.wanted_sequences[-1]
    owners = []
    values = []
    for index, case in enumerate(masked):
        own = [row for row in features_of(case, request).features.slices if row["sequence"] == sequence]
        for row in sorted(own, key=lambda row: -row["nodes"])[:_SLICES_A_PATIENT]:
            owners.append(index)
            values.append([row[name] for name in NETWORK])
    return replace(bare.rows(np.array(owners, int)), values=np.array(values, float), columns=NETWORK)
