"""Runs models on a stored case, and keeps their masks and scores."""

from collections.abc import Sequence

from db import cases
from db.files import write_whole
from db.tables import PredictionRow, ScoreRow
from engine.evaluation.scores import score_mask
from engine.imaging.case import Case
from engine.imaging.masks import encode_mask, read_mask
from engine.imaging.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap
from engine.learning.devices import best_device, describe_device
from engine.workflows.library import StoredCase
from engine.workflows.models import Model
from engine.workflows.progress import Progress, silent
from engine.workflows.segmenting import segment


def ensure_results(row: StoredCase, case: Case, models: Sequence[Model], progress: Progress = silent) -> None:
    """Compute what is not stored yet: these models' masks, and scores against the present reference."""
    stored = cases.predictions(row, PREPARATION_VERSION)
    folder = cases.folder_of(row)
    for old in stored.values():
        if case.reference and all(score.reference_digest != row.reference_digest for score in old.scores):
            mask, _, _ = read_mask(folder / old.file)
            cases.add_results(*_score_rows(row, case, mask, old.id))

    missing = [model for model in models if model.key not in stored]
    segmentations = segment(case, missing)
    for index, model in enumerate(missing):
        progress(index / len(missing), f"Segmenting {row.name} with {model.name}")
        result = next(segmentations)
        file = f"mask-{model.card.version}-{PREPARATION_VERSION}.nii.gz"
        write_whole(folder / file, encode_mask(result.mask))
        prediction = PredictionRow(
            case_id=row.id,
            scan_digest=row.scan_digest,
            preparation_version=PREPARATION_VERSION,
            model=model.name,
            model_version=model.card.version,
            file=file,
            sequences=list(result.sequences),
            volumes_ml=result.mask.volumes_ml(),
            seconds=result.seconds,
            device=describe_device(best_device()),
            scores=_score_rows(row, case, result.mask),
        )
        cases.add_results(prediction)


def _score_rows(
    row: StoredCase, case: Case, mask: LabelMap, prediction_id: int | None = None
) -> list[ScoreRow]:
    scores = score_mask(case.reference, mask) if case.reference else {}
    return [
        ScoreRow(prediction_id=prediction_id, reference_digest=row.reference_digest, region=region, **values)
        for region, values in scores.items()
    ]
