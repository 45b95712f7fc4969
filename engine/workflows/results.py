"""Keeps models' masks of a stored case, whether made here or imported, with their maps and scores."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from db import cases, predictions
from db.files import new_name, write_whole
from db.tables import PredictionRow, ScoreRow
from engine.errors import InputError
from engine.evaluation.scores import score_mask
from engine.imaging.case import Case
from engine.imaging.discovery import Entry
from engine.imaging.labels import Scheme
from engine.imaging.maps import encode_maps
from engine.imaging.masks import encode_mask, read_mask
from engine.imaging.preparation import PREPARATION_VERSION
from engine.imaging.reading import NamedFile, read_case_mask
from engine.imaging.volume import LabelMap
from engine.workflows.library import StoredCase, load_case
from engine.workflows.models import Model
from engine.workflows.progress import Progress, silent
from engine.workflows.segmenting import segment


def ensure_results(row: StoredCase, case: Case, models: Sequence[Model], progress: Progress = silent) -> None:
    """Compute what is not stored yet: these models' masks, and scores against the present reference.

    A model that cannot run on the case is passed over.
    """
    stored = predictions.of_case(row, PREPARATION_VERSION)
    folder = cases.folder_of(row)
    for old in stored.values():
        if case.reference and all(score.reference_digest != row.reference_digest for score in old.scores):
            mask, _, _ = read_mask(folder / old.file)
            predictions.add(*_score_rows(row, case.reference, mask, old.id))

    from engine.learning.devices import best_device, describe_device  # importing masks needs no PyTorch

    missing = [one for one in models if one.key not in stored and not one.obstacle(row.name, case.sequences)]
    segmentations = segment(case, missing)
    for index, model in enumerate(missing):
        progress(index / len(missing), f"Segmenting {row.name} with {model.name}")
        result = next(segmentations)
        prediction = _stored_mask(row, case.reference, model.key, result.mask)
        prediction.sequences, prediction.seconds = list(result.sequences), result.seconds
        prediction.device, prediction.maps_file = describe_device(best_device()), f"maps-{new_name()}.npz.gz"
        write_whole(folder / prediction.maps_file, encode_maps(result.maps))
        files = prediction.file, prediction.maps_file
        for unwanted in () if predictions.add(prediction) else files:
            (folder / unwanted).unlink(missing_ok=True)


def _stored_mask(
    row: StoredCase, reference: LabelMap | None, model_key: tuple[str, str], mask: LabelMap
) -> PredictionRow:
    """Write a model's mask of a case, and give the row that is to point at it, with its scores."""
    file = f"mask-{new_name()}.nii.gz"
    write_whole(cases.folder_of(row) / file, encode_mask(mask))
    return PredictionRow(
        case_id=row.id,
        scan_digest=row.scan_digest,
        preparation_version=PREPARATION_VERSION,
        model=model_key[0],
        model_version=model_key[1],
        file=file,
        sequences=[],
        volumes_ml=mask.volumes_ml(),
        scores=_score_rows(row, reference, mask),
    )


def _score_rows(
    row: StoredCase, reference: LabelMap | None, mask: LabelMap, prediction_id: int | None = None
) -> list[ScoreRow]:
    scores = score_mask(reference, mask) if reference else {}
    return [
        ScoreRow(prediction_id=prediction_id, reference_digest=row.reference_digest, region=region, **values)
        for region, values in scores.items()
    ]


def import_entry(
    row: StoredCase, entry: Entry, model: str, scheme: Scheme | None, saw_case: bool | None
) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        return import_mask(row, entry.on_disk(Path(scratch)), model, scheme, saw_case)


def import_mask(
    row: StoredCase, file: NamedFile, model: str, scheme: Scheme | None, saw_case: bool | None
) -> list[str]:
    """In place of any mask that the model had for the case. Returns notes on how the file was read."""
    case = load_case(row)
    try:
        mask, warnings, assumed = read_case_mask(file, case, scheme)
    except InputError as error:
        raise InputError(f"{row.name}: {error}") from error
    prediction = _stored_mask(row, case.reference, (model, predictions.IMPORTED), mask)
    prediction.saw_case = saw_case
    predictions.replace(prediction)
    return [*warnings, *([f"Masks with these labels are read as {assumed}."] if assumed else [])]
