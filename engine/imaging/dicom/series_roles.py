"""What a DICOM series is, judged by its description and its timing."""

import re
from dataclasses import dataclass

from engine.imaging.naming import ROLE_TITLES, read_description

LEAST_SLICES = 8
_OTHER_TIMING = "other"
_NO_AGENT = re.compile(r"(?i)\W*(no|none|non|nein|keine?s?|ohne|sans|nativ\w*|off|n/?a|0+)?( contrast)?\W*")


@dataclass(frozen=True)
class Acquisition:
    description: str
    image_type: str
    slices: int
    echo_ms: float | None = None
    repetition_ms: float | None = None
    inversion_ms: float | None = None
    technique: str = ""
    """DICOM's scanning sequence, such as 'SE IR'."""
    agent: str = ""


@dataclass(frozen=True)
class SeriesRole:
    role: str | None
    reason: str
    is_unknown: bool = False
    """Whether the header neither gives a sequence nor rules one out."""


def role_of_series(series: Acquisition) -> SeriesRole:
    name = read_description(series.description)
    other_kind = name.other_kind or read_description(series.image_type).other_kind
    if other_kind:
        return SeriesRole(None, f"it is {other_kind}")
    if series.slices < LEAST_SLICES:
        return SeriesRole(None, f"it has under {LEAST_SLICES} slices")

    named = "t1" if name.role == "t1ce" else name.role
    timed = _weighting(series)
    if timed == _OTHER_TIMING:
        return SeriesRole(None, "its timing is not that of a T1, T2 or FLAIR")
    # Many protocols call their FLAIR a T2.
    if named and timed and named != timed and (named, timed) != ("t2", "flair"):
        return SeriesRole(None, f"it is named as {ROLE_TITLES[named]}, but timed as {ROLE_TITLES[timed]}")
    role = timed or named
    if role is None:
        return SeriesRole(None, "neither its name nor its timing tells its sequence", is_unknown=True)

    witnesses = [witness for witness, says in (("name", named), ("timing", timed)) if says]
    reason = f"from its {' and '.join(witnesses)}"
    if role == "t1" and name.has_contrast:
        return SeriesRole("t1ce", reason)
    if role == "t1" and name.has_contrast is None and not _NO_AGENT.fullmatch(series.agent):
        return SeriesRole("t1ce", f"{reason}, and its contrast agent")
    return SeriesRole(role, reason)


def _weighting(series: Acquisition) -> str | None:
    """None where the timing leaves it open."""
    echo = series.echo_ms
    repetition = series.repetition_ms
    inversion = series.inversion_ms or 0
    if not echo or not repetition:
        return None
    if "EP" in series.technique or ("GR" in series.technique and echo > 14):
        return _OTHER_TIMING
    if echo >= 60 and repetition >= 1500:
        if inversion >= 1400:
            return "flair"
        # Some scanners leave the inversion time out of a FLAIR.
        return None if "IR" in series.technique or repetition >= 4700 else "t2"
    if echo < 35 and (repetition < 1000 or 300 < inversion < 1400):
        return "t1"
    is_proton_density = echo < 45 and series.technique == "SE" and repetition >= 1800
    return _OTHER_TIMING if is_proton_density else None
