"""Loads the models and compiles the kernels before a user waits for them."""

from engine.evaluation.scores import score_mask
from engine.imaging.phantom import make_phantom
from engine.workflows.models import shipped_models
from engine.workflows.segmenting import segment


def warm_up() -> None:
    case = make_phantom(spacing_mm=4)
    for result in segment(case, list(shipped_models().values())):
        score_mask(result.mask, result.mask)


if __name__ == "__main__":
    warm_up()
