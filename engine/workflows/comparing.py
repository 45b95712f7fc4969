"""A stored case's results, ready to be shown side by side."""

from collections.abc import Sequence

from db import cases
from engine.imaging.masks import read_mask
from engine.imaging.preparation import PREPARATION_VERSION
from engine.reporting.comparison import SCORE_COLUMNS, ModelResult, result_rows, volumes_caption
from engine.reporting.palette import model_colour
from engine.reporting.tables import to_csv
from engine.reporting.viewer_payload import Pane, viewer_payload
from engine.workflows.library import StoredCase, load_case
from engine.workflows.models import trained_models

MAX_PANES = 6


def stored_results(row: StoredCase) -> dict[str, ModelResult]:
    """Of each model's present version, and only if scored against the present reference."""
    predictions = cases.predictions(row, PREPARATION_VERSION)
    results = {}
    for position, model in enumerate(trained_models().values()):
        if (prediction := predictions.get(model.key)) is None:
            continue
        scores = {
            score.region: {key: getattr(score, key) for key in SCORE_COLUMNS}
            for score in prediction.scores
            if score.reference_digest == row.reference_digest
        }
        if scores or row.reference_digest is None:
            results[model.name] = ModelResult(
                model=model.name,
                version=prediction.model_version,
                colour=model_colour(position),
                seconds=prediction.seconds,
                device=prediction.device,
                volumes_ml=prediction.volumes_ml,
                scores=scores,
                saw_case=model.has_seen(row.name),
                mask_file=prediction.file,
            )
    return results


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
        panes.append(Pane(result.model, result.colour, result.caption, mask))
    return viewer_payload(case, panes or [Pane("Scan")], identity=row.folder, synthetic=row.synthetic)


def comparison_csv(row: StoredCase, results: Sequence[ModelResult]) -> str:
    rows = result_rows(results, row.reference_volumes_ml)
    return to_csv([{"case": row.name, "synthetic": row.synthetic, **values} for values in rows])


def mask_bytes(row: StoredCase, result: ModelResult) -> bytes:
    return (cases.folder_of(row) / result.mask_file).read_bytes()
