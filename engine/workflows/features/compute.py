"""From a case and a mask to features, with no database."""

from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.errors import InputError
from engine.features.protocol import Features, Panel, UnmeasurableError
from engine.features.registry import FeatureRequest
from engine.features.tumour import Tumour, tumour_of
from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import REFERENCE, ROLE_TITLES
from engine.imaging.volume import LabelMap
from engine.reporting.features.tables import REFERENCE_MASK, CaseFeatures
from engine.workflows.models.runnable import Model
from engine.workflows.segmentation.compute import segment

_THREAD_POOLS = ThreadpoolController()


def extract(case: Case, mask: LabelMap, request: FeatureRequest) -> Features:
    """In the order of the columns of `request.sequences_of` the case."""
    columns = request.settings.columns(request.sequences_of(case.sequences))
    try:
        tumour = _tumour(case, mask, request)
        # BLAS's idle threads spin, and would take the cores from the kernels that run between its products.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            found = request.entry.load().extract(tumour, request.settings)
    except UnmeasurableError as error:
        return Features(np.full(len(columns), np.nan), reason=str(error))
    named = dict(zip(request.settings.columns(list(tumour.scans)), found.values.tolist(), strict=True))
    reason = _lacking(case, request)
    if undefined := np.count_nonzero(np.isnan(found.values)):
        reason = reason or f"The region is too small or too scattered for {undefined} of the features."
    return replace(found, values=np.array([named.get(name, np.nan) for name in columns]), reason=reason)


def picture(case: Case, mask: LabelMap, request: FeatureRequest) -> list[Panel]:
    try:
        return request.entry.load().picture(_tumour(case, mask, request), request.settings)
    except UnmeasurableError:  # the features carry the reason
        return []


def extract_files(
    found: FoundCase, request: FeatureRequest, scheme: Scheme | None = None, model: Model | None = None
) -> tuple[CaseFeatures, tuple[Caution, ...]]:
    """In the model's mask, or else the reference. Also gives the warnings about the case's files."""
    held = found.by_role(with_reference=not model)
    if not model and REFERENCE not in held:
        raise InputError(
            f"{found.name} has no reference mask. Add one, named like seg.nii.gz, "
            "or have a model draw it, as with --model cascade-unet."
        )
    if not model and (
        wanted := held.keys() & {*request.wanted_sequences, found.choices.drawn_on, found.choices.grid}
    ):
        found = replace(
            found, entries=tuple(one for role, one in held.items() if role in (*wanted, REFERENCE))
        )
    if not model and not found.choices.extractor:  # a tumour that is drawn already needs no brain
        found = found.corrected({"extractor": "none"})
    case = read_found(found, scheme, with_mask=not model)
    mask = next(segment(case, [model])).mask if model else case.reference
    assert mask is not None
    source = model.name if model else REFERENCE_MASK
    sequences = request.sequences_of(case.sequences)
    return CaseFeatures(case.name, source, request, sequences, extract(case, mask, request)), case.warnings


def _tumour(case: Case, mask: LabelMap, request: FeatureRequest) -> Tumour:
    scans = {name: case.sequences[name] for name in request.wanted_sequences if name in case.sequences}
    if (lacking := _lacking(case, request)) and (request.settings.joins_sequences or not scans):
        raise UnmeasurableError(lacking)
    try:
        return tumour_of(scans, mask, request.region, request.settings.voxel_mm)
    except InputError as error:
        raise InputError(f"{case.name}: {error}") from error


def _lacking(case: Case, request: FeatureRequest) -> str | None:
    names = [ROLE_TITLES[name] for name in request.sequences_of(case.sequences) if name not in case.sequences]
    return f"The case has no {' or '.join(names)}." if names else None
