"""A case's tumour type, from the words that people use for it."""

import re
from functools import lru_cache

NOT_STATED = "not stated"
_WORDS = {
    "metastasis": r"metasta|^(mets?|bm)$",
    "glioma": r"gliom|glioblast|astrocyt|^(gbm|gli|hgg|lgg)$",
}


@lru_cache(maxsize=256)
def tumour_type_of(text: str | None) -> str:
    words = " ".join((text or "").lower().split())
    return next((name for name, pattern in _WORDS.items() if re.search(pattern, words)), words or NOT_STATED)


def rules_for(text: str | None) -> str:
    """The name of the lesion rules. BraTS has glioma's for all but metastases."""
    return "metastasis" if tumour_type_of(text) == "metastasis" else "glioma"
