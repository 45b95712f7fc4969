"""Colours that colour-blind readers can tell apart: Okabe and Ito's on scans, Paul Tol's for models."""

from engine.imaging.volume import Tissue

TISSUES = {
    Tissue.CORE: ("Necrotic or non-enhancing core", "#56B4E9"),
    Tissue.OEDEMA: ("Oedema", "#009E73"),
    Tissue.ENHANCING: ("Enhancing tumour", "#F0E442"),
}
ONE_REGION = "#D55E00"
REGION_COLOURS = {"WT": "#009E73", "TC": "#56B4E9", "ET": "#C9B400"}
AGREED = "#0072B2"
MISSED = "#CC79A7"
EXTRA = "#E69F00"
REFERENCE = "#8A94A0"
HEAT = ("#51127C", "#B73779", "#FC8961", "#FCFDBF")
"""From low to high, for maps from 0 to 1: four steps of magma."""
# In the registry's order, with one hue for each family; then the user's own.
_MODELS = (
    *("#CC3311", "#56B0DD", "#4477AA", "#332288", "#BBCC33", "#999933", "#44AA99", "#117733"),
    *("#DDAA33", "#AA4499", "#222222", "#EE7733", "#EE99AA", "#882255", "#0099BB", "#775533"),
)


def model_colour(position: int) -> str:
    return _MODELS[position % len(_MODELS)]
