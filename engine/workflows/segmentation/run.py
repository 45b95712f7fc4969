"""Keeps models' masks of a stored case, whether made here or imported, with their maps and scores."""

from collections.abc import Mapping, Sequence

from db import cases, predictions
from db.files import new_name, write_whole
from db.tables import LesionRow, ScoreRow
from engine.evaluation.registry import SCORES_VERSION
from engine.evaluation.scores import score_mask
from engine.imaging.case import Case
from engine.imaging.formats.maps import decode_maps, encode_maps
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.cases.damage import damaged_masks
from engine.workflows.cases.store import StoredCase, details_of, load_mask
from engine.workflows.cases.writing import mask_row
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.compute import Segmentation, segment
from engine.workflows.segmentation.store import load_maps, present_scores


def ensure_results(row: StoredCase, case: Case, models: Sequence[Model], progress: Progress = silent) -> None:
    """Computes what is not stored yet: these models' masks, and scores against the present reference.

    A model that cannot run on the case is passed over. One whose stored mask is damaged draws it again.
    """
    runnable = [model for model in models if not model.obstacle(row.name, case.sequences)]
    stored = predictions.of_case(row, PREPARATION_VERSION)
    for damaged in damaged_masks(row, [stored[model.key] for model in runnable if model.key in stored]):
        predictions.remove(damaged.id)
        del stored[damaged.model, damaged.model_version]
    ensure_scores(row, case.reference)

    missing = [model for model in runnable if model.key not in stored]
    segmentations = segment(case, missing, with_memory=True)
    for index, model in enumerate(missing):
        progress(index / len(missing), f"Segmenting {row.name} with {model.name}")
        _keep_segmentation(row, case.reference, model, next(segmentations))


def ensure_scores(row: StoredCase, reference: LabelMap | None) -> None:
    """Scores each mask that has none for the present reference, lesion rules and version of the metrics."""
    if reference is None:
        return
    stored = predictions.of_case(row, PREPARATION_VERSION).values()
    unscored = [prediction for prediction in stored if not present_scores(row, prediction)]
    damaged = damaged_masks(row, unscored)  # each is named where it is asked for, and stops no other
    for prediction in unscored:
        if prediction not in damaged:
            mask = load_mask(row, prediction.file)
            scores, lesions = _score_rows(row, reference, mask, load_maps(row, prediction.maps_file))
            predictions.rescore(prediction.id, scores, lesions)


def keep_mask(
    row: StoredCase, reference: Case | LabelMap | None, model: str, mask: LabelMap, saw_case: bool | None
) -> str:
    """Stores an imported mask in place of its model's last, and gives its file."""
    if isinstance(reference, Case):
        reference = reference.reference
    prediction = mask_row(row, (model, predictions.IMPORTED), mask)
    prediction.scores, prediction.lesions = _score_rows(row, reference, mask, {})
    prediction.saw_case = saw_case
    if not predictions.replace(prediction):
        raise cases.changed_meanwhile(row)
    return prediction.file


def _keep_segmentation(
    row: StoredCase, reference: LabelMap | None, model: Model, result: Segmentation
) -> None:
    from engine.learning.devices import best_device, describe_device  # storing alone needs no PyTorch

    folder = cases.folder_of(row)
    encoded_maps = encode_maps(result.maps)
    # Scored from the maps as they are stored, so that scoring them again gives the same.
    scores, lesions = _score_rows(row, reference, result.mask, decode_maps(encoded_maps))
    prediction = mask_row(row, model.key, result.mask)
    prediction.scores = scores
    prediction.lesions = lesions
    prediction.sequences = list(result.sequences)
    prediction.seconds = result.seconds
    prediction.device = describe_device(best_device())
    prediction.memory_gb = result.memory_gb
    prediction.maps_file = f"maps-{new_name()}.npz.gz"
    files = [folder / prediction.file, folder / prediction.maps_file]
    write_whole(folder / prediction.maps_file, encoded_maps)
    stored = predictions.add(prediction)
    if not stored:
        for file in files:
            file.unlink(missing_ok=True)


def _score_rows(
    row: StoredCase, reference: LabelMap | None, mask: LabelMap, maps: Mapping[str, Volume]
) -> tuple[list[ScoreRow], list[LesionRow]]:
    if reference is None:
        return [], []
    rules = details_of(row).tumour_type.rules
    score_rows = []
    lesion_rows = []
    for region, scores in score_mask(reference, mask, rules, maps, with_tissues=True).items():
        key = {"reference_digest": row.reference_digest, "region": region}
        score_rows.append(ScoreRow(**key, rules=rules.name, version=SCORES_VERSION, values=scores.values))
        lesion_rows += [LesionRow(**key, **vars(lesion)) for lesion in scores.lesions]
    return score_rows, lesion_rows
