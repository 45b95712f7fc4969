"""What the name of a label or of a segment means."""

import re
from collections.abc import Collection
from enum import Enum

from engine.imaging.volume import REGIONS, Tissue


class Meaning(Enum):
    """Listed from the outside in, which is the order in which overlapping segments are painted."""

    NOT_TUMOUR = "no tumour"
    WHOLE_TUMOUR = "whole tumour"
    OEDEMA = "oedema"
    TUMOUR = "tumour"
    """It does not say which part."""
    CORE = "tumour core"
    NECROSIS = "necrotic or non-enhancing core"
    ENHANCING = "enhancing tumour"

    @property
    def tissue(self) -> int:
        """The tissue of those of its voxels that no inner label claims."""
        if self is Meaning.NOT_TUMOUR:
            return 0
        if self in (Meaning.WHOLE_TUMOUR, Meaning.OEDEMA):
            return Tissue.OEDEMA
        return Tissue.ENHANCING if self is Meaning.ENHANCING else Tissue.CORE


_NOT_TUMOUR = re.compile(
    r"\b(clear|background|ignored?|[pci]tv|prv|brain gtv|tumou?r bed)\b"
    r"|\bgtv\b.*(\d [cm]m|margin)\b|\b(no|non|not) (tumou?r|lesion)"
)
_OTHER_STRUCTURE = re.compile(
    r"\b(cavity|rc|body|external|skin|skull|ventricles?|csf|margin|vessels?|plexus|pineal|arachnoid)\b"
    r"|\bbrain|\d [cm]m\b"
)
# These say where a tumour lies, or on which scan it was drawn, and not which part of it is meant.
_SITE_OR_SCAN = re.compile(
    r"\b(brain ?stem|brain|skull base)(?= (tumou?r|lesion|mass|glioma|met|meningioma|o?edema))|\bt 1 w? ?ce\b"
)
_EXCLUSION = re.compile(
    r"\b(non|no|not|without|w o|ohne|excl\w*|except|minus) ?(ne[ck]ro|o?edem|ödem|cyst|core)"
)
_NON_ENHANCING = re.compile(
    r"\b(non|not|no|un|without) ?(contrast|gadolinium|gd)? ?(enhanc\w*|cet?\b|et\b)|\b(nce|ncet|netc?)\b"
)
_ENHANCING = re.compile(r"enhanc|\b(et|ce|cet)\b")
_NECROSIS = re.compile(r"ne[ck]ro|\b(ncr|cyst|cystic)\b")
_OEDEMA = re.compile(r"edem|ödem|flair|t 2 w? ?(hyperintens|abnormal|signal)|\b(ed|snfh)\b")
_WHOLE_TUMOUR = re.compile(r"\bwhole ?(tumou?r|lesion|$)|\bwt\b")
_CORE = re.compile(r"core\b|\btc\b")
_TUMOUR = re.compile(
    r"\b(tumou?r|lesion|gtv|mass|neoplasm|glioma|glioblastoma|gbm|metastasis|met|meningioma)\b"
)


def meaning_of(name: str) -> Meaning | None:
    """Returns None for a name that says nothing, such as 'Segment_1', or that can be read in two ways."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)  # NonEnhancing
    words = " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))
    if _NOT_TUMOUR.search(words):
        return Meaning.NOT_TUMOUR
    if _EXCLUSION.search(words):
        return None
    words = _SITE_OR_SCAN.sub(" ", words)
    part = _part_of_tumour(words)
    if _OTHER_STRUCTURE.search(words):
        # A "necrotic cavity" may be tumour, and an "enhancing vessel" is none.
        return None if part else Meaning.NOT_TUMOUR
    return part


def _part_of_tumour(words: str) -> Meaning | None:
    if _WHOLE_TUMOUR.search(words):
        return Meaning.WHOLE_TUMOUR
    is_enhancing = _ENHANCING.search(_NON_ENHANCING.sub(" ", words))
    if _OEDEMA.search(words):  # before the core, since "non-enhancing FLAIR abnormality" is oedema
        return None if is_enhancing or _NECROSIS.search(words) else Meaning.OEDEMA
    if _NECROSIS.search(words) or _NON_ENHANCING.search(words):
        return Meaning.CORE if is_enhancing else Meaning.NECROSIS
    if is_enhancing:
        return Meaning.ENHANCING
    if _CORE.search(words):
        return Meaning.CORE
    return Meaning.TUMOUR if _TUMOUR.search(words) else None


def regions_of(meanings: Collection[Meaning]) -> tuple[str, ...]:
    """The regions that a mask with these labels can speak of. What nobody drew is not assessed."""
    named = set(meanings) - {Meaning.NOT_TUMOUR}
    if named == {Meaning.TUMOUR}:
        return ("WT",)
    has_outside = bool(named & {Meaning.WHOLE_TUMOUR, Meaning.OEDEMA})
    if Meaning.TUMOUR in named and not has_outside:
        return ()  # beside a part of itself, "tumour" may be the whole or the rest
    has_core = bool(named & {Meaning.CORE, Meaning.TUMOUR}) or (Meaning.NECROSIS in named and len(named) > 1)
    speaks_of = {"WT": has_outside, "TC": has_core, "ET": Meaning.ENHANCING in named}
    return tuple(region for region in REGIONS if speaks_of[region])
