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
    r"\b(clear|background|cavity|ignored?|rc|body|external|skin|skull|ventricles?|csf|[pci]tv|prv|margin)\b"
    r"|\bbrain(?! (tumou?r|met|o?edema))|\d ?[cm]m\b|\b(no|non|not) (tumou?r|lesion)"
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
    """Returns None for a name that says nothing, such as 'Segment_1', or that mixes tissues."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)  # NonEnhancing
    words = " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))
    if _NOT_TUMOUR.search(words):
        return Meaning.NOT_TUMOUR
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
