"""What a file is, judged by its name."""

import re
from collections.abc import Iterable

SEQUENCES = ("t1", "t1ce", "t2", "flair")
REFERENCE = "reference"
ROLE_TITLES = {"t1": "T1", "t1ce": "T1ce", "t2": "T2", "flair": "FLAIR", REFERENCE: "Reference mask"}
NIFTI_SUFFIXES = (".nii.gz", ".nii")
MAP_MARK = "_map-"
"""In the names of the probability maps that we write, which are neither scans nor masks."""

_GAP = r"[\W_]*"
_AGENT = r"(?:ce|gd|gad|gado|gadolinium|post|contrast)"
_T1 = r"t1[wn]?(?:wi?|weighted)?"
# Alternatives that start at the same place are tried in this order.
_ROLE_PATTERNS = {
    "flair": rf"(?:t[12]w?{_GAP})?flair|t2f",
    "t1ce": rf"{_T1}{_GAP}(?:{_AGENT}|c|postcontrast|postgd)|{_AGENT}{_GAP}{_T1}",
    "t1": _T1,
    "t2": r"t2(?:wi?|weighted)?(?!\*|[\W_]star)",
    REFERENCE: r"seg|segm|segmentation|dseg|gt|truth|masks?|labels?|reference",
}
_ROLES = re.compile(
    "|".join(rf"(?<![a-z])(?P<{role}>{words})(?![a-z0-9])" for role, words in _ROLE_PATTERNS.items())
)
_NOT_A_TUMOUR_MASK = re.compile(
    rf"(?:brain|bet|head){_GAP}(?:mask|seg)|(?<![a-z])pred(?:iction|icted)?(?![a-z])"
)
_LATER_CONTRAST = re.compile(rf"(?<![a-z])(?:{_AGENT}|postcontrast)(?![a-z])|\+c(?![a-z])")
_BEFORE_CONTRAST = re.compile(rf"(?<![a-z])(?:pre|non|no|without){_GAP}{_AGENT}|post{_GAP}op")


def is_nifti(name: str) -> bool:
    return name.lower().endswith(NIFTI_SUFFIXES)


def stem(name: str) -> str:
    return re.sub(r"\.(nii\.gz|nii|zip)$", "", name, flags=re.IGNORECASE)


def role_of(name: str) -> str | None:
    """A sequence, `REFERENCE` or None. The last sequence named wins, since prefixes are free."""
    text = _BEFORE_CONTRAST.sub("_", stem(name).lower())
    found = list(_ROLES.finditer(text))
    if not found or _NOT_A_TUMOUR_MASK.search(text):
        return None
    last = found[-1]
    if last.lastgroup == REFERENCE:
        return REFERENCE
    before = found[-2] if len(found) > 1 else None
    if before and before.lastgroup in (REFERENCE, "flair") and last.start() == before.end() + 1:
        return before.lastgroup  # mask_flair, flair_t2
    if last.lastgroup == "t1" and _LATER_CONTRAST.search(text, last.end()):
        return "t1ce"  # t1_mprage_post
    return last.lastgroup


def case_of_mask(name: str) -> str:
    """The case that a mask file belongs to: its stem without a closing word such as '_seg'."""
    closing = rf"(?:^|[\W_]+)(?:{_ROLE_PATTERNS[REFERENCE]}|pred|prediction)$"
    return re.sub(closing, "", stem(name), flags=re.IGNORECASE)


def titles(roles: Iterable[str]) -> str:
    """Such as 'T1, T2 and FLAIR'."""
    *first, last = (ROLE_TITLES[role] for role in roles)
    return f"{', '.join(first)} and {last}" if first else last


def missing_sequences(case: str, present: Iterable[str], needed: Iterable[str], user: str) -> str | None:
    """The message to give if the case lacks a sequence that `user` needs."""
    held = set(present)
    if not (missing := [sequence for sequence in needed if sequence not in held]):
        return None
    found = titles(sequence for sequence in SEQUENCES if sequence in held)
    return (
        f"{case} has no {titles(missing)} scan (found {found}), which {user} needs. "
        f"Add it as a file with a name such as {missing[0]}.nii.gz."
    )
