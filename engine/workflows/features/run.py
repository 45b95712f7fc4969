"""Computes the features that a stored case does not have yet."""

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.volume import LabelMap
from engine.reporting.features.pictures import picture_figures
from engine.workflows.cases.store import StoredCase, load_case, load_mask
from engine.workflows.features.compute import extract, picture
from engine.workflows.features.store import FeatureStore, mask_files, mask_obstacles
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, part_of, silent
from engine.workflows.segmentation.run import ensure_results


def ensure_features(
    store: FeatureStore, row: StoredCase, progress: Progress = silent, *, with_pictures: bool = False
) -> None:
    """A model that has not segmented the case yet does so first."""
    needs_values = not store.features([row])
    needs_pictures = with_pictures and store.pictures(row) is None
    if not (needs_values or needs_pictures):
        return
    progress(0, f"Reading {row.name}")
    case = load_case(row)
    file, mask = stored_mask(row, case, store.model, part_of(progress, 0, 2))
    progress(0.5, f"Computing the features of {row.name}")
    if needs_pictures:
        store.save_pictures(row, file, picture_figures(picture(case, mask, store.request)))
    if needs_values:
        store.save_features(row, file, extract(case, mask, store.request))


def stored_mask(
    row: StoredCase, case: Case, model: Model | None, progress: Progress = silent
) -> tuple[str, LabelMap]:
    """The file's name, and the mask: the model's, drawn now if need be, or else the reference."""
    if obstacle := mask_obstacles([row], model).get(row.id):
        raise InputError(obstacle)
    if model and not mask_files([row], model):
        ensure_results(row, case, [model], progress)
    file = mask_files([row], model).get(row.id)
    if file is None:
        raise InputError(f"{row.name} or its mask was deleted meanwhile.")
    return file, load_mask(row, file).on(case.grid)
