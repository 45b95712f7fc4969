"""From a case and a mask to features, with no database."""

from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.errors import InputError
from engine.features.loading import load_feature_set
from engine.features.protocol import Features, Panel, UnmeasurableError
from engine.features.registry import FeatureRequest
from engine.features.tumour import Tumour, tumour_of
from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import LabelMap
from engine.reporting.features.tables import REFERENCE_MASK, CaseFeatures
from engine.workflows.models.runnable import Model
from engine.workflows.segmentation.compute import CaseSegmenter

_THREAD_POOLS = ThreadpoolController()


def extract(case: Case, mask: LabelMap, request: FeatureRequest) -> Features:
    """In the order of the columns of `request.sequences_of` the case."""
    columns = request.settings.columns(request.sequences_of(case.sequences))
    try:
        tumour = _tumour(case, mask, request)
        # BLAS's idle threads spin, and would take the cores from the kernels that run between its products.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            features = load_feature_set(request).extract(tumour, request.settings)
    except UnmeasurableError as error:
        return Features(np.full(len(columns), np.nan), reason=str(error))
    computed_columns = request.settings.columns(list(tumour.scans))
    by_column = dict(zip(computed_columns, features.values.tolist(), strict=True))
    reason = _missing_sequences(case, request)
    undefined = np.count_nonzero(np.isnan(features.values))
    if undefined and not reason:
        reason = f"The region is too small or too scattered for {undefined} of the features."
    values = np.array([by_column.get(column, np.nan) for column in columns])
    return replace(features, values=values, reason=reason)


def picture(case: Case, mask: LabelMap, request: FeatureRequest) -> list[Panel]:
    try:
        return load_feature_set(request).picture(_tumour(case, mask, request), request.settings)
    except UnmeasurableError:  # the features carry the reason
        return []


def feature_row(case: Case, mask: LabelMap, mask_name: str, request: FeatureRequest) -> CaseFeatures:
    sequences = request.sequences_of(case.sequences)
    return CaseFeatures(case.name, mask_name, request, sequences, extract(case, mask, request))


def features_of(case: Case, request: FeatureRequest, model: Model | None = None) -> CaseFeatures:
    """In the model's mask, or else the reference."""
    if model:
        return feature_row(case, CaseSegmenter(case).segment(model).mask, model.name, request)
    if case.reference is None:
        raise InputError(
            f"{case.name} has no reference mask. Add one, named like seg.nii.gz, "
            "or have a model draw it (--model cascade-unet)."
        )
    return feature_row(case, case.reference, REFERENCE_MASK, request)


def extract_files(
    found: FoundCase, request: FeatureRequest, scheme: Scheme | None = None, model: Model | None = None
) -> tuple[CaseFeatures, tuple[Caution, ...]]:
    """With the warnings about the case's files."""
    case = read_found(found, scheme, with_mask=model is None)
    return features_of(case, request, model), case.warnings


def _tumour(case: Case, mask: LabelMap, request: FeatureRequest) -> Tumour:
    scans = {name: case.sequences[name] for name in request.wanted_sequences if name in case.sequences}
    missing = _missing_sequences(case, request)
    if missing and (request.settings.joins_sequences or not scans):
        raise UnmeasurableError(missing)
    try:
        return tumour_of(scans, mask, request.region, request.settings.voxel_mm)
    except InputError as error:
        raise InputError(f"{case.name}: {error}") from error


def _missing_sequences(case: Case, request: FeatureRequest) -> str | None:
    names = [ROLE_TITLES[name] for name in request.sequences_of(case.sequences) if name not in case.sequences]
    return f"The case has no {' or '.join(names)}." if names else None
