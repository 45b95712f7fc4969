"""Loads the models and compiles the kernels before a user waits for them."""

from engine.evaluation.scores import score_mask
from engine.imaging.phantom import make_phantom
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models import trained_models
from engine.workflows.segmenting import segment


def warm_up() -> None:
    case = make_phantom(spacing_mm=4)
    shipped = [model for name, model in trained_models().items() if name in ARCHITECTURES]
    for result in segment(case, shipped):
        score_mask(result.mask, result.mask)


if __name__ == "__main__":
    warm_up()
