"""What a file is, judged by its name."""

import re
from collections.abc import Collection, Iterable

SEQUENCES = ("t1", "t1ce", "t2", "flair")
REFERENCE = "reference"
ROLE_TITLES = {"t1": "T1", "t1ce": "T1ce", "t2": "T2", "flair": "FLAIR", REFERENCE: "Reference mask"}
IMAGE_SUFFIXES = (".nii.gz", ".nii", ".hdr.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd")
ARCHIVE_SUFFIXES = (".zip", ".tar")
FORMATS = "NIfTI, NRRD or MetaImage"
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
    REFERENCE: r"seg|segm|segmentation|dseg|gtv?|(?<=\.)ot(?=\.\d)|truth|masks?|labels?|reference",
}
_ROLES = re.compile(
    "|".join(rf"(?<![a-z])(?P<{role}>{words})(?![a-z0-9])" for role, words in _ROLE_PATTERNS.items())
)
_NOT_A_TUMOUR_MASK = re.compile(
    rf"(?:brain|bet|head){_GAP}(?:mask|seg)|(?<![a-z])pred(?:iction|icted)?(?![a-z])"
)
_LATER_CONTRAST = re.compile(rf"(?<![a-z])(?:{_AGENT}|postcontrast)(?![a-z])|\+c(?![a-z])")
_BEFORE_CONTRAST = re.compile(rf"(?<![a-z])(?:pre|non|no|without){_GAP}{_AGENT}|post{_GAP}op")


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def suffix_of(name: str) -> str:
    """In lower case; empty unless it is an image's or an archive's."""
    return next((one for one in (*IMAGE_SUFFIXES, *ARCHIVE_SUFFIXES) if name.lower().endswith(one)), "")


def stem(name: str) -> str:
    return name[: len(name) - len(suffix_of(name))]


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


def sequence_in(name: str) -> str | None:
    """The sequence that a mask's name says it was drawn on."""
    role = role_of(re.sub(rf"(?<![a-z])(?:{_ROLE_PATTERNS[REFERENCE]})(?![a-z0-9])", "", name.lower()))
    return role if role in SEQUENCES else None


def case_of_file(name: str) -> str:
    """What comes before the first word that names a role."""
    first = _ROLES.search(name.lower())
    return (name[: first.start()] if first else stem(name)).strip("_-. ")


def after_treatment(name: str) -> bool:
    """BraTS numbers the glioma scans taken after treatment from 100."""
    return bool(re.search(r"BraTS-GLI-\d{5}-1\d\d", name))


def leading_of(sequences: Collection[str]) -> str:
    """The one that the others are aligned to."""
    return "t1ce" if "t1ce" in sequences else next(iter(sequences))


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
