"""A study's subjects, from a stored cohort. Masks and features that are missing are computed and kept."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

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
from engine.wording import listed
from engine.workflows.cases.patients import patients_of, seen_by
from engine.workflows.cases.store import StoredCase, cohort_cases, ensure_fingerprints, load_case
from engine.workflows.features.run import ensure_features, stored_mask
from engine.workflows.features.store import FeatureStore, mask_files, mask_obstacles
from engine.workflows.models.catalogue import all_models, model_named
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, part_of
from engine.workflows.studies.request import StudyRequest, Subjects, classes_of, with_changes
from engine.workflows.studies.store import cohort_columns, require_column

_SLICES_A_PATIENT = 12
_MOST_SWAPPED_UNASKED = 100  # cases: after a large benchmark, all would take hours


@dataclass(frozen=True)
class Masked:
    """A case, and whose mask it is described in."""

    row: StoredCase
    model: Model | None
    branch: int
    volume_ml: float


def cohort_subjects(request: StudyRequest, progress: Progress) -> tuple[Subjects, list[Masked]]:
    every = cohort_cases(str(request.cohort))
    ensure_fingerprints(every)
    columns, patient_of = cohort_columns(every), dict(zip(every, patients_of(every), strict=True))
    target = require_column(request, columns)
    text_of = {row: text for row, text in zip(every, columns.pop(target), strict=True) if text}
    classes_of(request, list(text_of.values()), [patient_of[row] for row in text_of])  # before the slow part
    models, masked, reasons = [model_named(name) for name in request.masks], [], []
    for index, row in enumerate(text_of):
        progress(0.5 * index / len(text_of), f"Describing {row.name}")
        try:
            one = _masked(row, models, request.region)
            if (
                request.kind.plan
                and np.isnan((found := _features(one, request.features).features).values).all()
            ):
                raise InputError(f"{row.name}: {found.reason}")
            if not one.volume_ml:
                raise InputError(f"{row.name} has an empty mask.")
            masked.append(one)
        except InputError as error:
            reasons.append(str(error))
    notes = [f"Left out: {listed([reason.rstrip('.') for reason in reasons], 5)}."] * bool(reasons)
    if unlabelled := len(every) - len(text_of):
        notes.append(f"Left out, with no {target}: {unlabelled:,} of {len(every):,} cases.")
    rows = [one.row for one in masked]
    try:
        classes, labels = classes_of(
            request, [text_of[row] for row in rows], [patient_of[row] for row in rows]
        )
    except InputError as error:
        raise InputError(f"{error} {notes[0]}") from error
    patients, branches = np.array([patient_of[row] for row in rows]), np.array([one.branch for one in masked])
    held_out = {patient_of[row] for row in every if row.split == "test"}
    trainable = np.array([patient not in held_out for patient in patients])

    def samples(changes: Mapping[str, object]) -> Samples:
        found, features = [], with_changes(request.features, changes)
        for one in masked:
            if changes:
                progress(
                    1,
                    f"Describing {one.row.name} with "
                    f"{', '.join(f'{key} {value}' for key, value in changes.items())}",
                )
            found.append(_features(one, features))
        return Samples(_matrix(found, names := columns_of(found)), names, labels, patients, branches)

    if request.kind.plan:
        main = samples({})
        main = replace(main, other_masks=_other_masks(request, masked, main, part_of(progress, 1, 2)))
    else:
        main = Samples(np.empty((len(rows), 0)), [], labels, patients, branches)
    for model in models:
        if seen := int(seen_by(model.seen, rows).sum()):
            notes.append(
                f"{model.name} has seen {seen:,} of these cases, so its masks of "
                f"them are better than it would draw for others."
            )
    if len(models) == 2:
        notes.append(
            f"EDPK took {models[1].name}'s mask for {branches.sum():,} cases, "
            f"and {models[0].name}'s for the others."
        )
    if any(row.synthetic for row in rows):
        notes.append("Some cases are synthetic, so these results say nothing about real scans.")
    source = Source(
        kind="features" if request.kind.plan else "slices",
        features=asdict(request.features),
        masks=list(request.masks),
        with_skull=sum(load_case(row).has_skull for row in rows[:3]) > 1,
        tumour_types=sorted({str(tumour_type_of(row.tumour_type)) for row in rows} - {TumourType.NOT_STATED})
        * (target != "tumour_type"),
    )
    place_of = {row: index for index, row in enumerate(every)}
    subjects = Subjects(
        main,
        classes,
        [row.name for row in rows],
        source,
        notes,
        {name: [texts[place_of[row]] for row in rows] for name, texts in columns.items()},
        np.array([one.volume_ml for one in masked]),
        trainable,
        [row.fingerprint for row, may in zip(rows, trainable, strict=True) if may and row.fingerprint],
        samples,
        _slices(masked, request.features, main) if request.kind.shows_slice_leak else None,
    )
    return subjects, masked


def _masked(row: StoredCase, models: Sequence[Model], region: str) -> Masked:
    if not models and region in row.reference_volumes_ml:
        return Masked(row, None, 0, row.reference_volumes_ml[region])
    case = load_case(row)
    branch = branch_of(stored_mask(row, case, models[1])[1]) if len(models) == 2 else 0
    model = models[branch] if models else None
    _, mask = stored_mask(row, case, model)
    return Masked(row, model, branch, float(mask.region(region).sum() * mask.grid.voxel_ml))


def _features(one: Masked, request: FeatureRequest) -> CaseFeatures:
    ensure_features(store := FeatureStore(request, one.model), one.row)
    return store.features([one.row])[one.row.id]


def _matrix(found: Sequence[CaseFeatures | None], columns: Sequence[str]) -> np.ndarray:
    named = (one.named() if one else {} for one in found)
    return np.array([[values.get(name) for name in columns] for values in named], float)


def _other_masks(
    request: StudyRequest, masked: Sequence[Masked], main: Samples, progress: Progress
) -> dict[str, np.ndarray]:
    """Features in each segmenter's masks, of the patients that it is known not to have seen."""
    rows, asked, others = [one.row for one in masked], [model_named(name).name for name in request.swap], {}
    models = [] if request.masks else list(all_models().values())
    for index, model in enumerate(models):
        files, obstacles = mask_files(rows, model), mask_obstacles(rows, model)
        unseen = ~np.isin(main.patients, main.patients[seen_by(model.seen, rows)])
        found: list[CaseFeatures | None] = []
        for one, may in zip(masked, unseen, strict=True):
            may &= one.row.id in files or (model.name in asked and one.row.id not in obstacles)
            may &= model.name in asked or sum(map(bool, found)) < _MOST_SWAPPED_UNASKED
            if may and model.is_imported:
                may = predictions.of_case(one.row, PREPARATION_VERSION)[model.key].saw_case is False
            if may:
                progress(index / len(models), f"Describing {one.row.name} in {model.name}'s mask")
            found.append(_features(replace(one, model=model), request.features) if may else None)
        if any(found):
            others[model.name] = _matrix(found, main.columns)
    return others


def _slices(masked: Sequence[Masked], request: FeatureRequest, main: Samples) -> Samples:
    """Each patient's slices with the most nodes, in the last of the sequences."""
    owners, values, sequence = [], [], request.wanted_sequences[-1]
    for index, one in enumerate(masked):
        own = [row for row in _features(one, request).features.slices if row["sequence"] == sequence]
        for row in sorted(own, key=lambda row: -row["nodes"])[:_SLICES_A_PATIENT]:
            owners.append(index)
            values.append([row[name] for name in NETWORK])
    return replace(main.only([]).rows(np.array(owners, int)), values=np.array(values, float), columns=NETWORK)
