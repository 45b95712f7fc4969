"""A study's classes, and which of two is the positive one."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.errors import InputError, unknown_name
from engine.workflows.studies.request import StudyRequest

LEAST_PATIENTS = 5
MOST_CLASSES = 20

_FROM_MILD_TO_GRAVE = (
    r"none|no|n|false|negative|neg|-|absent|normal|healthy|control|alive|others?|rest",
    (
        r"benign|pseudo ?progression|psp|(radio|radiation )?necrosis|responder|response|methylated|"
        r"mutant|mutated"
    ),
    r"meningioma|pituitary|schwannoma|mild",
    r"lgg|low|lower|stable|oligodendroglioma",
    r"",  # whatever is not listed
    r"moderate|intermediate|atypical|glioma|astrocytoma|tumou?r|lymphoma|pcnsl",
    r"hgg|high|higher|gbm|glioblastoma|anaplastic|malignant|severe|unmethylated|wild ?type|wt",
    (
        r"metastasis|metastases|metastatic|mets?|progression|progressive|recurrence|recurrent|"
        r"relapse|dead|deceased"
    ),
    r"yes|y|true|positive|pos|\+|present",
)
_UNLISTED = _FROM_MILD_TO_GRAVE.index("")
_NEGATED = re.compile(r"(non|not|no|without)\b.+|non\w{4,}")
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4}


def classes_of(
    request: StudyRequest, texts: Sequence[str], patients: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """The classes, with the positive one last, and each row's label."""
    where = f"'{request.target}' in {request.data}"
    sizes = Counter(text for text, _ in set(zip(texts, patients, strict=True)))
    if len(sizes) < 2:
        found = f"one class only, {texts[0]}" if sizes else "no values"
        raise InputError(f"{where} has {found}. A study needs two classes or more.")
    if len(sizes) > MOST_CLASSES:
        raise InputError(
            f"{where} has {len(sizes):,} different values, over the limit of {MOST_CLASSES} "
            "classes. Group them."
        )
    few = [f"{name} has {size}" for name, size in sorted(sizes.items()) if size < LEAST_PATIENTS]
    if few:
        raise InputError(
            f"{where} has too few patients: {', '.join(few)}, and each class needs {LEAST_PATIENTS}. "
            "Add patients, or merge or blank out such classes."
        )
    classes = sorted(sizes, key=_gravity) if len(sizes) == 2 else sorted(sizes)
    if request.positive:
        positive = request.positive.casefold()
        if positive not in map(str.casefold, sizes):
            raise unknown_name(f"class of {where}", request.positive, sorted(sizes))
        classes.sort(key=lambda name: name.casefold() == positive)
    return classes, np.array([classes.index(text) for text in texts])


def _gravity(name: str) -> tuple[int, float, str]:
    """Sorts the graver of two classes last: by its words, then by its grade or number."""
    words = re.sub(r"(?<=\w)[-_](?=\w)", " ", name.casefold())
    grade = re.search(r"(?<![\w.])-?\d+(\.\d+)?|\d+|\b(iv|i{1,3})\b", words)
    number = float(_ROMAN.get(grade[0], grade[0])) if grade else 0
    return _tier(words), number, name


def _tier(words: str) -> int:
    if _NEGATED.fullmatch(words) or words.endswith("-"):
        return 0
    if words.endswith("+"):
        return len(_FROM_MILD_TO_GRAVE) - 1
    # A qualifier outranks the noun: 'low-grade glioma' is low, and 'high-grade meningioma' high.
    tiers = [
        tier
        for tier, pattern in enumerate(_FROM_MILD_TO_GRAVE)
        if pattern and re.search(rf"\b({pattern})\b", words)
    ]
    if re.search(r"\b(low|lower|lgg)\b", words):
        return min(tiers)
    return max(tiers, default=_UNLISTED)
