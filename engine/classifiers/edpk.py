"""The radiomics paper's decision by prior knowledge: several lesions speak for metastases."""

from engine.evaluation.lesions import count_lesions
from engine.imaging.volume import LabelMap

_LEAST_LESIONS = 3
_LEAST_METASTASIS_ML = 0.002


def branch_of(metastasis_mask: LabelMap) -> int:
    """1 to use this mask, from the metastasis segmenter; 0 to use the glioma segmenter's."""
    lesions = count_lesions(metastasis_mask.region("WT"), metastasis_mask.grid.voxel_ml, _LEAST_METASTASIS_ML)
    return int(lesions >= _LEAST_LESIONS)
