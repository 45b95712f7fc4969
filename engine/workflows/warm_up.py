"""Loads the usual models and compiles the kernels before a user waits for them."""

from engine.evaluation.scores import score_mask
from engine.graphs.methods import METHODS
from engine.imaging.phantom import make_phantom
from engine.imaging.tumour_types import RULES
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment


def warm_up() -> None:
    case = make_phantom(spacing_mm=4)
    for result in segment(case, [find_model(name) for name in DEFAULT_COMPARISON]):
        score_mask(result.mask, result.mask, RULES["glioma"])


if __name__ == "__main__":
    from engine.features.registry import FEATURE_SETS, FeatureRequest
    from engine.workflows.features.compute import extract
    from engine.workflows.supervoxels.compute import load_kernels

    warm_up()
    for method in METHODS:
        load_kernels(method)
    example = make_phantom(spacing_mm=4)
    assert example.reference
    for name in FEATURE_SETS:
        extract(example, example.reference, FeatureRequest(name))
