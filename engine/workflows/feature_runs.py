"""Computes the features that a stored case does not have yet."""

from db import cases
from engine.errors import InputError
from engine.imaging.masks import read_mask
from engine.reporting.feature_pictures import picture_figures
from engine.workflows.extracting import extract, picture
from engine.workflows.library import StoredCase, load_case
from engine.workflows.progress import Progress, part_of, silent
from engine.workflows.results import ensure_results
from engine.workflows.stored_features import FeatureStore


def ensure_features(
    store: FeatureStore, row: StoredCase, progress: Progress = silent, *, with_pictures: bool = False
) -> None:
    """A model that has not segmented the case yet does so first."""
    needs_values, needs_pictures = not store.features([row]), with_pictures and store.pictures(row) is None
    if not (needs_values or needs_pictures):
        return
    if obstacle := store.obstacles([row]).get(row.id):
        raise InputError(obstacle)
    progress(0, f"Reading {row.name}")
    case = load_case(row)
    if store.model and not store.mask_files([row]):
        ensure_results(row, case, [store.model], part_of(progress, 0, 2))
    if not (file := store.mask_files([row]).get(row.id)):
        raise InputError(f"{row.name} or its mask was deleted meanwhile.")
    mask = read_mask(cases.folder_of(row) / file)[0].on(case.grid)
    progress(0.5, f"Computing the features of {row.name}")
    if needs_pictures:
        store.save_pictures(row, file, picture_figures(picture(case, mask, store.request)))
    if needs_values:
        store.save_features(row, file, extract(case, mask, store.request))
