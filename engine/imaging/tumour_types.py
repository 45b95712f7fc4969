"""The tumour types that Tumorboard tells apart, and the rules that each is measured and scored by."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache


@dataclass(frozen=True)
class TumourRules:
    name: str
    dilations: int
    """BraTS: reference components that join after so many dilations are one lesion."""
    ignored_up_to_mm3: float
    """BraTS: smaller reference lesions are not scored."""
    counted_region: str
    """The region whose components a report counts as lesions."""
    least_lesion_ml: float
    most_targets: int
    """RANO: how many lesions are followed over time."""
    bidimensional: bool
    """RANO 2.0 judges the product of two diameters; RANO-BM only the longest."""


GLIOMA_RULES = TumourRules(
    name="glioma",
    dilations=3,
    ignored_up_to_mm3=50,
    counted_region="WT",
    least_lesion_ml=0.1,
    most_targets=3,
    bidimensional=True,
)
METASTASIS_RULES = TumourRules(
    name="metastasis",
    dilations=1,
    ignored_up_to_mm3=2,
    counted_region="TC",
    least_lesion_ml=0.002,
    most_targets=5,
    bidimensional=False,
)
RULES = {rules.name: rules for rules in (GLIOMA_RULES, METASTASIS_RULES)}


class TumourType(StrEnum):
    GLIOMA = "glioma"
    METASTASIS = "metastasis"
    MENINGIOMA = "meningioma"
    LYMPHOMA = "lymphoma"
    OTHER = "other"
    NOT_STATED = "not stated"
    UNRECOGNISED = "unrecognised"
    """Something was stated, in words that nobody has explained yet."""

    @property
    def rules(self) -> TumourRules:
        """BraTS has glioma's for all but metastases."""
        return METASTASIS_RULES if self is TumourType.METASTASIS else GLIOMA_RULES

    @property
    def is_known(self) -> bool:
        return self not in (TumourType.NOT_STATED, TumourType.UNRECOGNISED)


_PHRASES = {
    TumourType.GLIOMA: (
        "glioma, gliomas, gli, gbm, glioblastoma, glioblastoma multiforme, hgg, lgg, high grade glioma, "
        "low grade glioma, lower grade glioma, diffuse glioma, astrocytoma, anaplastic astrocytoma, "
        "diffuse astrocytoma, oligodendroglioma, anaplastic oligodendroglioma, oligoastrocytoma, gliosarcoma"
    ),
    TumourType.METASTASIS: (
        "metastasis, metastases, met, mets, bm, brain metastasis, brain metastases, brain met, brain mets, "
        "cerebral metastasis, cerebral metastases"
    ),
    TumourType.MENINGIOMA: "meningioma, meningiomas",
    TumourType.LYMPHOMA: "lymphoma, cns lymphoma, primary cns lymphoma, pcnsl",
    TumourType.OTHER: "other, schwannoma, vestibular schwannoma, pituitary, pituitary adenoma",
    TumourType.NOT_STATED: "not stated, unknown, n a, na, nan, null, missing",
}
_TYPE_OF_PHRASE = {phrase: kind for kind, phrases in _PHRASES.items() for phrase in phrases.split(", ")}
# What follows an entity's name in the WHO's classification, and does not change its kind.
_QUALIFIERS = re.compile(
    r"( (idh1? ?(wild ?type|wt|mutant|mutated)|(and )?1p ?19q (co ?deleted|codel)|nos|nec"
    r"|(cns )?(who )?grade ([1-4]|i{1,3}|iv)))+$"
)


def plain_words(text: str | None) -> str:
    """The text in lower case, with single spaces in place of punctuation.

    A question mark anywhere keeps its doubt, so '?GBM' is 'gbm?'. A lone '+' says something, and stays.
    """
    letters = unicodedata.normalize("NFKC", text or "").casefold()
    words = " ".join(re.findall(r"[^\W_]+|^\++$", letters.strip()))
    if words and "?" in letters:
        return f"{words}?"
    return words


@lru_cache(maxsize=256)
def tumour_type_of(text: str | None) -> TumourType:
    """Only whole phrases count: 'non-metastatic glioma' is no metastasis."""
    words = plain_words(text)
    if not words:
        return TumourType.NOT_STATED
    return _TYPE_OF_PHRASE.get(_QUALIFIERS.sub("", words), TumourType.UNRECOGNISED)
