"""The phrases that every part of a case's report shares."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.clinical.diameters import Diameters
from engine.clinical.measurements import Side

REGION_NAMES = {"WT": "Tumour with oedema", "TC": "Tumour core", "ET": "Enhancing tumour"}
SIDE_PHRASES = {Side.LEFT: "on the left", Side.RIGHT: "on the right", Side.BILATERAL: "across the midline"}


@dataclass(frozen=True)
class Section:
    title: str
    answer: str
    """It is right for someone who reads nothing else."""
    details: Sequence[str] = ()
    small_print: Sequence[str] = ()
    """For the PDF alone."""


def ml_text(ml: float) -> str:
    """A volume that is too small to count as a lesion is never rounded to one that is not, nor to none."""
    if 0 < ml < 0.1:
        return f"{ml:.2g}" if ml < 0.0995 else "0.099"
    return f"{ml:.1f}"


def diameters_text(diameters: Diameters) -> str:
    return f"{diameters.longest_mm:.0f} x {diameters.perpendicular_mm:.0f} mm"


def joined(parts: Sequence[str]) -> str:
    """As in 'a, b and c'."""
    if len(parts) == 1:
        return parts[0]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
