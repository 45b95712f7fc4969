"""A stored case's results, ready to be shown side by side."""

import io
import zipfile
from collections.abc import Sequence

from db import cases, predictions
from engine.imaging.formats.images import open_image
from engine.imaging.formats.maps import decode_maps, map_files
from engine.imaging.formats.masks import encode_mask, read_mask
from engine.imaging.origin import Upload
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import REGIONS, LabelMap, Volume
from engine.reporting.case.comparison import SCORE_COLUMNS, ModelResult, result_rows, volumes_caption
from engine.reporting.tables import to_csv
from engine.reporting.viewer_payload import Pane, viewer_payload
from engine.workflows.cases.patients import seen_by
from engine.workflows.cases.store import StoredCase, load_case, load_origin
from engine.workflows.models.catalogue import all_models, model_colours

MAX_PANES = 6


def stored_results(row: StoredCase) -> dict[str, ModelResult]:
    """Of each model's present version, and only if scored against the present reference."""
    stored, colours = predictions.of_case(row, PREPARATION_VERSION), model_colours()
    results = {}
    for model in all_models().values():
        if (prediction := stored.get(model.key)) is None:
            continue
        scores = {
            score.region: {key: getattr(score, key) for key in SCORE_COLUMNS}
            for score in prediction.scores
            if score.reference_digest == row.reference_digest and score.region in REGIONS
        }
        if scores or not prediction.volumes_ml.keys() & row.reference_volumes_ml.keys():
            results[model.name] = ModelResult(
                model=model.name,
                version=prediction.model_version,
                colour=colours[model.name],
                seconds=prediction.seconds,
                device=prediction.device,
                volumes_ml=prediction.volumes_ml,
                scores=scores,
                sequences=prediction.sequences,
                saw_case=prediction.saw_case if model.is_imported else bool(seen_by(model.cards, [row])[0]),
                mask_file=prediction.file,
                maps_file=prediction.maps_file,
            )
    return results


def models_with_masks(row: StoredCase) -> list[str]:
    stored = predictions.of_case(row, PREPARATION_VERSION)
    return [name for name, model in all_models().items() if model.key in stored]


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
        mask, _, _ = read_mask(cases.folder_of(row) / result.mask_file)
        overlays = {name: one for name, one in _maps(row, result).items() if name not in REGIONS}
        panes.append(Pane(result.model, result.colour, result.caption, mask, overlays=overlays))
    return viewer_payload(case, panes or [Pane("Scan")], identity=row.folder, synthetic=row.synthetic)


def correction_payload(row: StoredCase, file: str | None, identity: str) -> bytes:
    """From the mask in `file`, or from nothing."""
    case = load_case(row)
    mask = read_mask(cases.folder_of(row) / file)[0] if file else LabelMap.blank(case.grid)
    panes = [Pane("Mask", caption=volumes_caption(mask.volumes_ml()), mask=mask), Pane("Scan")]
    return viewer_payload(case, panes, identity=identity, synthetic=row.synthetic, for_drawing=True)


def comparison_csv(row: StoredCase, results: Sequence[ModelResult]) -> str:
    rows = result_rows(results, row.reference_volumes_ml)
    return to_csv([{"case": row.name, "synthetic": row.synthetic, **values} for values in rows])


def mask_bytes(row: StoredCase, result: ModelResult) -> bytes:
    """On the uploaded grid."""
    return encode_mask(_output(row, result).returned(read_mask(cases.folder_of(row) / result.mask_file)[0]))


def maps_zip(row: StoredCase, results: Sequence[ModelResult], stem: str) -> bytes:
    """Each model's probabilities and overlays, as NIfTI files on the uploaded grid."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for result in results:
            for name, content in map_files(
                f"{stem}_{result.model}", _maps(row, result), _output(row, result)
            ):
                archive.writestr(name, content)
    return file.getvalue()


def _output(row: StoredCase, result: ModelResult) -> Upload:
    origin = load_origin(row)
    return (
        origin.uploads[origin.output]
        if origin
        else Upload(open_image(cases.folder_of(row) / result.mask_file).grid)
    )


def _maps(row: StoredCase, result: ModelResult) -> dict[str, Volume]:
    return decode_maps((cases.folder_of(row) / result.maps_file).read_bytes()) if result.maps_file else {}
