"""What the parts of a path say."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from engine.imaging.naming import has_words, identifying_words, spaced, stem

VISIT = (
    r"(?:week|wk|month|day|visit|ses|session|time ?point|tp|time|fu|follow ?up) ?\d+ ?[dwm]?(?: \d)?|"
    r"(?:baseline|follow ?up|fu|recurrence|(?:pre|post|intra) ?(?:op|operative|treatment|rt)?)(?: ?\d+)?"
)
"""A pattern for `spaced` names that can only mean one of a patient's visits."""
_CONTAINER = (
    r"nifti|niftis|nii|gz|nrrd|mha|files|resources|scans?|images?|img|imaging|volumes?|anat|anatomical|"
    r"structural|mri?|data|converted"
)


def is_container(name: str) -> bool:
    """Whether a folder's name says only what kind of file it holds, as NIFTI and scans do."""
    return bool(re.fullmatch(rf"(?:(?:{_CONTAINER}) ?)+", spaced(name)))


def is_visit(name: str) -> bool:
    return bool(re.fullmatch(VISIT, spaced(name)))


def tokens(*names: str) -> tuple[str, ...]:
    """Runs of letters and of digits, so that 'p1' and 'P_1' are alike, and neither is in 'p12'."""
    return tuple(token for name in names for token in re.findall(r"\d+|[^\W\d_]+", stem(name).casefold()))


def identifying_tokens(*names: str) -> tuple[str, ...]:
    """As `tokens`, without the words that describe an image or a container."""
    kept = (
        word
        for name in names
        for word in identifying_words(name)
        if not has_words(f"^(?:{_CONTAINER})$", word)
    )
    return tokens(*kept)


def spans(words: Sequence[str]) -> Iterable[tuple[str, ...]]:
    """Every run of neighbouring words, the longest first."""
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            yield tuple(words[start : start + length])


def holds(name: str, part: str) -> bool:
    return tokens(part) in spans(tokens(name))


def shared_start(names: Sequence[str]) -> str:
    """What all the names start with, up to and with the last separator."""
    prefix = os.path.commonprefix([stem(name) for name in names])  # noqa: RUF071 (names, not paths)
    return prefix[: max(map(prefix.rfind, "_-. ")) + 1]


def is_below(path: PurePosixPath, folder: PurePosixPath) -> bool:
    """A folder counts as below itself."""
    return path.parts[: len(folder.parts)] == folder.parts
