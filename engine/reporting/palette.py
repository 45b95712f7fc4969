"""Colours that colour-blind readers can tell apart: Okabe and Ito's on scans, Paul Tol's for models."""

from engine.imaging.volume import Tissue

TISSUES = {
    Tissue.CORE: ("Necrotic or non-enhancing core", "#56B4E9"),
    Tissue.OEDEMA: ("Oedema", "#009E73"),
    Tissue.ENHANCING: ("Enhancing tumour", "#F0E442"),
}
ONE_REGION = "#D55E00"
AGREED, MISSED, EXTRA = "#0072B2", "#CC79A7", "#E69F00"
REFERENCE = "#8A94A0"
_MODELS = ("#4477AA", "#228833", "#AA3377", "#CCBB44", "#66CCEE", "#EE6677", "#332288", "#999933")


def model_colour(position: int) -> str:
    return _MODELS[position % len(_MODELS)]
