"""What a DICOM series is, judged by its description and its timing."""

import re
from dataclasses import dataclass

from engine.imaging.naming import ROLE_TITLES, SEQUENCES, role_of

LEAST_SLICES = 8
_OTHER_KINDS = {
    "a scout": r"scout|locali[sz]er|survey|aahead|calibration|3.?plane|\bloc\b",
    "diffusion": r"diffusion|\b(diff|dwi|dti|[ed]?adc|tracew?|fa|b ?\d{3,4})\b",
    "perfusion or function": r"\b(perf\w*|dsc|dce|p?c?asl|bold|fmri|r?cb[vf])\b",
    "susceptibility or angiography": r"t2 ?(\*|star)|\b(swi|swan|hemo|tof|mra|mrv|angio)\b",
    "a computed picture": r"\b(sub|subtraction|mip|projection|phase|map|screen ?save)\b",
}
_T1_NAMES = re.compile(r"mp.?rage|bravo|f?spgr|\btfe\b|\bt1w? ?(flair|tirm)( dark fluid)?")
_FLAIR_NAMES = re.compile(r"dark fluid|\bda fl\b")
_AFTER_CONTRAST = re.compile(r"\+ ?[ck]\b|\bc ?\+|\b(km|mdc|gd|gad\w*|post|ce|contrast)\b")
_BEFORE_CONTRAST = re.compile(r"\b(pre|nativ\w*|sans|ohne|without|non|no contrast)\b")
_NO_AGENT = re.compile(r"(?i)\W*(no|none|n/?a|0)?\W*")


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


def role_of_series(series: Acquisition) -> tuple[str | None, str]:
    """A sequence or None, and the reason."""
    words = re.sub(r"[^a-z0-9+*]+", " ", series.description.lower())
    kind = re.sub(r"[^a-z0-9]+", " ", series.image_type.lower())
    for other, pattern in _OTHER_KINDS.items():
        if re.search(pattern, f"{words} {kind}"):
            return None, f"it is {other}"
    if series.slices < LEAST_SLICES:
        return None, f"it has under {LEAST_SLICES} slices"

    named = role_of(_FLAIR_NAMES.sub(" flair ", _T1_NAMES.sub(" t1 ", words)))
    named = "t1" if named == "t1ce" else named if named in SEQUENCES else None
    timed = _weighting(series)
    if timed == "other":
        return None, "its timing is not that of a T1, T2 or FLAIR"
    if named and timed and named != timed and (named, timed) != ("t2", "flair"):
        return None, f"it is named as {ROLE_TITLES[named]}, but timed as {ROLE_TITLES[timed]}"
    role = timed or named
    if role is None:
        return None, "neither its name nor its timing tells its sequence"
    reason = f"from its {'name and timing' if named and timed else 'name' if named else 'timing'}"
    if role != "t1" or _BEFORE_CONTRAST.search(words):
        return role, reason
    if _AFTER_CONTRAST.search(words.replace("post op", "")) or role_of(series.description) == "t1ce":
        return "t1ce", reason
    return (
        ("t1", reason) if _NO_AGENT.fullmatch(series.agent) else ("t1ce", f"{reason}, and its contrast agent")
    )


def _weighting(series: Acquisition) -> str | None:
    """None where the timing leaves it open."""
    echo, repetition, inversion = series.echo_ms, series.repetition_ms, series.inversion_ms or 0
    if not echo or not repetition:
        return None
    if "EP" in series.technique or ("GR" in series.technique and echo > 14):
        return "other"
    if echo >= 60 and repetition >= 1500:
        if inversion >= 1400:
            return "flair"
        # Some scanners leave the inversion time out of a FLAIR.
        return None if "IR" in series.technique or repetition >= 4700 else "t2"
    if echo < 35 and (repetition < 1000 or 300 < inversion < 1400):
        return "t1"
    return "other" if echo < 45 and series.technique == "SE" and repetition >= 1800 else None
