"""A stored case's results, ready to be shown side by side."""

import io
import zipfile
from collections.abc import Sequence

from db import cases, predictions
from db.tables import PredictionRow, ScoreRow
from engine.clinical.measurements import assessable
from engine.evaluation.registry import SCORES_VERSION
from engine.imaging.formats.maps import decode_maps, map_files
from engine.imaging.formats.masks import encode_mask
from engine.imaging.origin import Upload
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import REGIONS, LabelMap, Volume
from engine.reporting.case.comparison import SCORE_COLUMNS, ModelResult, volumes_caption
from engine.reporting.viewer_payload import Pane, viewer_payload
from engine.workflows.cases.damage import READ_ERRORS, damage_error, damage_message
from engine.workflows.cases.patients import seen_by
from engine.workflows.cases.store import (
    StoredCase,
    confirm_mask,
    details_of,
    load_case,
    load_mask,
    load_origin,
)
from engine.workflows.models.catalogue import is_correction, model_colours, models_for
from engine.workflows.models.runnable import Model

MAX_PANES = 6


def stored_results(row: StoredCase) -> dict[str, ModelResult]:
    """The case's masks by name: each model's present version's, then its corrections.

    A model's mask whose scores are out of date is left out until it is scored again. What a person has drawn
    or confirmed never is.
    """
    stored = predictions.of_case(row, PREPARATION_VERSION)
    colours = model_colours(row)
    results = {}
    for model in models_for(row).values():
        prediction = stored.get(model.key)
        if prediction is None:
            continue
        scores = {
            score.region: {key: score.values[key] for key in SCORE_COLUMNS}
            for score in present_scores(row, prediction)
            if score.region in REGIONS
        }
        can_be_scored = prediction.volumes_ml.keys() & row.reference_volumes_ml.keys()
        is_a_persons = is_correction(model) or prediction.file == row.confirmed_mask
        if can_be_scored and not scores and not is_a_persons:
            continue
        results[model.name] = ModelResult(
            model=model.name,
            version=prediction.model_version,
            colour=colours[model.name],
            seconds=prediction.seconds,
            device=prediction.device,
            volumes_ml=prediction.volumes_ml,
            scores=scores,
            sequences=prediction.sequences,
            saw_case=prediction.saw_case if model.is_imported else _saw_case(model, row),
            mask_file=prediction.file,
            maps_file=prediction.maps_file,
        )
    return results


def present_scores(row: StoredCase, prediction: PredictionRow) -> list[ScoreRow]:
    """Those against the present reference, by the case's lesion rules and today's metrics."""
    present = (row.reference_digest, details_of(row).tumour_type.rules.name, SCORES_VERSION)
    return [
        score
        for score in prediction.scores
        if (score.reference_digest, score.rules, score.version) == present
    ]


def _saw_case(model: Model, row: StoredCase) -> bool | None:
    if seen_by(model.seen, [row])[0]:
        return True
    return None if model.overlap_unknown else False


def models_with_masks(row: StoredCase) -> list[str]:
    stored = predictions.of_case(row, PREPARATION_VERSION)
    return [name for name, model in models_for(row).items() if model.key in stored]


def delete_correction(row: StoredCase, name: str) -> None:
    """A reference that was made from it stays."""
    correction = predictions.of_case(row, PREPARATION_VERSION).get((name, predictions.CORRECTION))
    if correction:
        if row.confirmed_mask == correction.file:
            confirm_mask(row.id, None)
        predictions.remove(correction.id)


def comparison_payload(row: StoredCase, results: Sequence[ModelResult]) -> bytes:
    case = load_case(row)
    panes = []
    if case.reference:
        title = "Reference (synthetic)" if row.synthetic else "Reference"
        panes.append(
            Pane(
                title,
                caption=volumes_caption(row.reference_volumes_ml),
                mask=case.reference,
                is_reference=True,
            )
        )
    for result in results:
        mask = load_mask(row, result.mask_file)
        maps = load_maps(row, result.maps_file)
        overlays = {name: overlay for name, overlay in maps.items() if name not in REGIONS}
        panes.append(Pane(result.model, result.colour, result.caption, mask, overlays=overlays))
    return viewer_payload(case, panes or [Pane("Scan")], identity=row.folder, synthetic=row.synthetic)


def correction_payload(row: StoredCase, file: str | None, identity: str) -> bytes:
    """For the viewer to draw on the mask in `file`, or on nothing."""
    case = load_case(row)
    mask = load_mask(row, file) if file else assessable(LabelMap.blank(case.grid), case)
    panes = [Pane("Mask", caption=volumes_caption(mask.volumes_ml()), mask=mask), Pane("Scan")]
    return viewer_payload(case, panes, identity=identity, synthetic=row.synthetic, for_drawing=True)


def mask_bytes(row: StoredCase, result: ModelResult) -> bytes:
    """The mask as a NIfTI file on the uploaded grid."""
    return encode_mask(_output(row, result).returned(load_mask(row, result.mask_file)))


def maps_zip(row: StoredCase, results: Sequence[ModelResult], stem: str) -> bytes:
    """Each model's probabilities and overlays, as NIfTI files on the uploaded grid."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for result in results:
            for name, content in map_files(
                f"{stem}_{result.model}", load_maps(row, result.maps_file), _output(row, result)
            ):
                archive.writestr(name, content)
    return file.getvalue()


def _output(row: StoredCase, result: ModelResult) -> Upload:
    origin = load_origin(row)
    return origin.uploads[origin.output] if origin else Upload(load_mask(row, result.mask_file).grid)


def load_maps(row: StoredCase, file: str | None) -> dict[str, Volume]:
    if file is None:
        return {}
    path = cases.folder_of(row) / file
    try:
        return decode_maps(path.read_bytes())
    except READ_ERRORS as error:
        raise damage_error(row, damage_message(row, ["probability maps"])) from error
