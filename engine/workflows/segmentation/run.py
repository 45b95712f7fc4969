"""Keeps models' masks of a stored case, whether made here or imported, with their maps and scores."""

from collections.abc import Mapping, Sequence

from db import cases, predictions
from db.files import new_name, write_whole
from db.tables import LesionRow, PredictionRow, ScoreRow
from engine.evaluation.scores import score_mask
from engine.imaging.case import Case
from engine.imaging.formats.maps import decode_maps, encode_maps
from engine.imaging.formats.masks import encode_mask, read_mask
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.tumour_types import RULES, tumour_type_of
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.compute import segment


def ensure_results(row: StoredCase, case: Case, models: Sequence[Model], progress: Progress = silent) -> None:
    """Compute what is not stored yet: these models' masks, and scores against the present reference.

    A model that cannot run on the case is passed over.
    """
    stored = predictions.of_case(row, PREPARATION_VERSION)
    folder = cases.folder_of(row)
    for old in stored.values():
        scored = {(score.reference_digest, score.rules) for score in old.scores}
        if (
            case.reference
            and (row.reference_digest, tumour_type_of(row.tumour_type).rules.name) not in scored
        ):
            mask, _, _ = read_mask(folder / old.file)
            maps = decode_maps((folder / old.maps_file).read_bytes()) if old.maps_file else {}
            predictions.rescore(old.id, *_score_rows(row, case.reference, mask, maps))

    missing = [one for one in models if one.key not in stored and not one.obstacle(row.name, case.sequences)]
    segmentations = segment(case, missing, with_memory=True)
    for index, model in enumerate(missing):
        from engine.learning.devices import best_device, describe_device  # storing alone needs no PyTorch

        progress(index / len(missing), f"Segmenting {row.name} with {model.name}")
        result = next(segmentations)
        encoded = encode_maps(result.maps)
        # Scored from the maps as they are stored, so that scoring them again gives the same.
        prediction = _stored_mask(row, case.reference, model.key, result.mask, decode_maps(encoded))
        prediction.sequences, prediction.seconds = list(result.sequences), result.seconds
        prediction.device, prediction.memory_gb = describe_device(best_device()), result.memory_gb
        prediction.maps_file = f"maps-{new_name()}.npz.gz"
        write_whole(folder / prediction.maps_file, encoded)
        files = prediction.file, prediction.maps_file
        for unwanted in () if predictions.add(prediction) else files:
            (folder / unwanted).unlink(missing_ok=True)


def _stored_mask(
    row: StoredCase,
    reference: LabelMap | None,
    model_key: tuple[str, str],
    mask: LabelMap,
    maps: Mapping[str, Volume],
) -> PredictionRow:
    """Write a model's mask of a case, and give the row that is to point at it, with its scores."""
    file = f"mask-{new_name()}.nii.gz"
    write_whole(cases.folder_of(row) / file, encode_mask(mask))
    scores, lesions = _score_rows(row, reference, mask, maps)
    return PredictionRow(
        case_id=row.id,
        scan_digest=row.scan_digest,
        preparation_version=PREPARATION_VERSION,
        model=model_key[0],
        model_version=model_key[1],
        file=file,
        sequences=[],
        volumes_ml=mask.volumes_ml(),
        scores=scores,
        lesions=lesions,
    )


def _score_rows(
    row: StoredCase, reference: LabelMap | None, mask: LabelMap, maps: Mapping[str, Volume]
) -> tuple[list[ScoreRow], list[LesionRow]]:
    rules, scores, lesions = tumour_type_of(row.tumour_type).rules.name, [], []
    scored = score_mask(reference, mask, RULES[rules], maps, with_tissues=True) if reference else {}
    for region, one in scored.items():
        key = {"reference_digest": row.reference_digest, "region": region}
        scores.append(ScoreRow(**key, rules=rules, **one.values))
        lesions += [LesionRow(**key, **vars(lesion)) for lesion in one.lesions]
    return scores, lesions


def keep_mask(row: StoredCase, case: Case, model: str, mask: LabelMap, saw_case: bool | None) -> str:
    """A mask that no model of ours has drawn. Gives its file."""
    prediction = _stored_mask(row, case.reference, (model, predictions.IMPORTED), mask, {})
    prediction.saw_case = saw_case
    predictions.replace(prediction)
    return prediction.file
