"""Describing a tumour in numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.reporting.features.tables import case_rows
from engine.workflows.features.compute import feature_row, features_of
from engine.workflows.models.runnable import find_model
from tumorboard._cases import LoadedCase, as_case, visit_of
from tumorboard._inputs import Image, PathLike


def features(
    case: LoadedCase | PathLike,
    mask: Image | None = None,
    *,
    model: PathLike | None = None,
    feature_set: str = "radiomics",
    region: str = "WT",
    sequences: Sequence[str] | str = (),
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Compute a tumour's features: in `mask`, or else in `model`'s mask, or else in the case's reference.

    Args:
        case: What `load` gave, or a case's folder.
        mask: A mask on the grid of one of the case's scans.
        model: A segmenter that is to draw the mask.
        feature_set: "radiomics", "wavelet" or "network".
        region: "WT", "TC", "ET", "NCR" or "ED".
        sequences: Of t1, t1ce, t2 and flair. With none, the set's own.
        settings: Changes to the set's settings, such as `{"bin_width": 25}`.

    Returns:
        One row, with the columns of `tumorboard features`. `missing_reason` says why any is NaN.

    Example:
        pandas.concat(tb.features(folder, sequences="flair") for folder in folders)
    """
    if mask is not None and model:
        raise InputError("Give either a mask, or a model that is to draw one.")
    names = [sequences] if isinstance(sequences, str) else sequences
    request = FeatureRequest(feature_set, region, [name.lower() for name in names], settings or {})
    visit = visit_of(as_case(case), mask)
    if visit.mask_name and visit.case.reference:
        row = feature_row(visit.case, visit.case.reference, visit.mask_name, request)
    else:
        row = features_of(visit.case, request, find_model(str(model)) if model else None)
    return pd.DataFrame(case_rows([row])).astype(dict.fromkeys(row.positions, float))
