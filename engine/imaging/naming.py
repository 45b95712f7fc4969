"""What a file or a DICOM series is, judged by its name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from engine.imaging import vocabulary as words

SEQUENCES = ("t1", "t1ce", "t2", "flair")
REFERENCE = "reference"
ROLE_TITLES = {"t1": "T1", "t1ce": "T1ce", "t2": "T2", "flair": "FLAIR", REFERENCE: "Reference mask"}
IMAGE_SUFFIXES = (".nii.gz", ".nii", ".hdr.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd", ".mgz", ".mgh")
GZIPPED_TAR_SUFFIXES = (".tar.gz", ".tgz")
ARCHIVE_SUFFIXES = (".zip", ".tar", *GZIPPED_TAR_SUFFIXES)
FORMATS = "NIfTI, NRRD, MetaImage or MGH"
MAP_MARK = "_map-"
"""In the names of the probability maps that we write, which are neither scans nor masks."""

_WEIGHTING = rf"{words.T1}|{words.T2}|{words.FLAIR}"
_SEQUENCE = rf"{_WEIGHTING}|{words.T1_TECHNIQUE}"
_ANY_AGENT = rf"{words.AGENT}|{words.SHORT_AGENT}"
_OTHER_KIND = "|".join(words.OTHER_KINDS.values())
_DESCRIPTIVE = (
    rf"{_SEQUENCE}|{words.PLANE}|{words.TECHNIQUE}|{_ANY_AGENT}|{words.WITHOUT}|{words.WITH}|{words.PLAIN}|"
    rf"{_OTHER_KIND}|\+ [ck]|c \+|\+"
)
# Words that are written without a space around a weighting, as in AxT2, t2tra and T1postGad.
_GLUED_BEFORE = rf"{words.PLANE}|[23]d|mri?|post|pre|gad|gd|ce"
_GLUED_AFTER = (
    rf"{words.PLANE}|{words.T1_TECHNIQUE}|{words.TECHNIQUE}|flair|star|post|pre|non|no|{_ANY_AGENT}|c"
)
_GLUED_SEQUENCE = (
    rf"(?<![a-z])(?:[se](?=t[12]w|flair))?(?P<before>(?:{_GLUED_BEFORE})*)"
    rf"(?P<sequence>{_SEQUENCE})(?P<after>(?:{_GLUED_AFTER})*)(?![a-z0-9])"
)
_GLUED_PAIRS = (
    (rf"{words.WITHOUT}|post|with|mit|con", _ANY_AGENT),
    (rf"{words.TUMOUR}|{words.HEALTHY}|{words.TISSUE}|auto", words.MASK),
    (words.MASK, rf"{words.TUMOUR}|{words.TISSUE}"),
)
_BOTH_WAYS = rf"(?:w wo|w w o|wo w|w o w|wwo|with (?:and )?without|pre (?:and )?post)(?: (?:{_ANY_AGENT}))?"
_AGENT_WITH_MINUS = rf"(?<![a-z])(?:{_ANY_AGENT}|c)(?:[ _]?\(-\)|-$)"
_IN_CHINESE_JAPANESE_OR_KOREAN = {
    " pre ": ("平扫", "平掃", "単純", "造影前", "非造影", "增强前", "조영전"),
    " contrast ": ("增强", "增強", "造影", "조영"),
}


@dataclass(frozen=True)
class NameReading:
    role: str | None = None
    """A sequence or `REFERENCE`."""
    has_contrast: bool | None = None
    """None where the name does not say."""
    other_kind: str | None = None
    """What it is known to be instead, such as 'a scout'."""
    label: str | None = None
    """The one label that a mask holds, such as 'edema'."""


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def suffix_of(name: str) -> str:
    """In lower case; empty unless it is an image's or an archive's."""
    known = (*IMAGE_SUFFIXES, *ARCHIVE_SUFFIXES)
    return next((suffix for suffix in known if name.lower().endswith(suffix)), "")


def stem(name: str) -> str:
    return name[: len(name) - len(suffix_of(name))]


def role_of(name: str) -> str | None:
    """A sequence, `REFERENCE` or None."""
    return read_file_name(name).role


@lru_cache(maxsize=4096)
def read_file_name(name: str) -> NameReading:
    """A file's name may start with anything, so what comes before its description is passed over."""
    text = spaced(stem(name))
    return _read_mask(text) or _read_scan(text, has_prefix=True)


def read_description(description: str) -> NameReading:
    """Every word of a series' description counts."""
    return _read_scan(spaced(description), has_prefix=False)


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    """The words of a name as `vocabulary` expects them: 'AxT1+C' gives 'ax t1 + c'."""
    for meaning, spellings in _IN_CHINESE_JAPANESE_OR_KOREAN.items():
        for spelling in spellings:
            name = name.replace(spelling, meaning)
    text = _folded(name)
    text = re.sub(r"(?<=[ _(])-c(?![a-z0-9])|(?<![a-z0-9])(?:c-|s[/_]c)(?![a-z0-9])", " pre ", text)
    text = _compiled(_AGENT_WITH_MINUS).sub(" pre ", text)
    text = re.sub(r"(?<![a-z0-9])s/", " sin ", text)
    text = re.sub(r"(?<=\.)ot(?=\.\d)", "seg", text)  # BraTS before 2017
    text = re.sub(r"[^\w+*]|_", " ", text).replace("+", " + ")
    text = _compiled(_GLUED_SEQUENCE).sub(_unglued, text)
    for first, second in _GLUED_PAIRS:
        text = _whole_words(rf"({first})({second})").sub(_unglued_pair, text)
    return " ".join(text.split())


def has_words(pattern: str, text: str) -> bool:
    """Whether a pattern of `vocabulary` is in a `spaced` text, as whole words."""
    return _whole_words(pattern).search(text) is not None


def without_words(pattern: str, text: str) -> str:
    return " ".join(_whole_words(pattern).sub(" ", text).split())


@lru_cache(maxsize=4096)
def identifying_words(name: str) -> tuple[str, ...]:
    """What is left of a name without the words that describe an image: 'p1_ax_T1_bet' gives p1."""
    of_masks = rf"{words.TISSUE}|{words.SHORT_TISSUE}|{words.MASK}|{words.TUMOUR}|{words.AUTOMATIC}"
    described = rf"{of_masks}|{_DESCRIPTIVE}|{words.PROCESSED}|{words.HEALTHY}|{words.BY_HAND}|approx|c"
    return tuple(without_words(described, spaced(stem(name))).split())


def case_of_mask(name: str) -> str:
    """The case that a mask file belongs to: its stem without a closing word such as '_seg'."""
    closing = rf"(?:{words.MASK}|pred|prediction)"
    label = read_file_name(name).label
    if label:
        label = label.replace(" ", r"[\W_]*")
        closing = rf"(?:{closing}[\W_]*)?{label}(?:[\W_]*{closing})?"
    name = re.sub(r"\.seg(?=\.nrrd$)", "", name)
    return re.sub(rf"(?:^|[\W_]+){closing}$", "", stem(name), flags=re.IGNORECASE)


def sequence_in(name: str) -> str | None:
    """The sequence that a mask's name says it was drawn on."""
    return _read_scan(without_words(words.MASK, spaced(stem(name))), has_prefix=True).role


def case_of_file(name: str) -> str:
    """What comes before the first word that names a sequence or a mask."""
    name = unicodedata.normalize("NFC", stem(name))
    text = re.sub(r"[\W_]", " ", _folded(name))
    first = _compiled(rf"{_GLUED_SEQUENCE}|(?<![a-z])(?:{words.MASK})(?![a-z0-9])").search(text)
    if first:
        name = name[: first.start()]
    return name.strip("_-. ")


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
    missing = [sequence for sequence in needed if sequence not in held]
    if not missing:
        return None
    found = titles(sequence for sequence in SEQUENCES if sequence in held)
    return (
        f"{case} has no {titles(missing)} scan (found {found}), which {user} needs. "
        f"Add it as a file with a name such as {missing[0]}.nii.gz."
    )


def _read_mask(text: str) -> NameReading | None:
    """None unless the name is a mask's. 'flair_mask' and 'mask_flair' are; 'GT-3_t1' is not."""
    is_corrected = has_words(words.BY_HAND, text)
    if has_words(r"pred|prediction|predicted", text) and not is_corrected:
        return NameReading(other_kind="a program's mask")
    # Whatever a sequence follows is a prefix, unless it says what the mask was drawn on.
    text = _whole_words(rf"({words.MASK})(?: (?:on|in|{_DESCRIPTIVE}|c))+").sub(r"\1", text)
    after_sequence = _whole_words(_WEIGHTING).split(text)[-1].strip()
    if not has_words(words.MASK, after_sequence):
        return _read_mask_without_its_word(text, after_sequence)
    if has_words(rf"(?:{words.HEALTHY}) (?:{words.MASK})|(?:{words.MASK}) (?:{words.HEALTHY})$", text):
        return NameReading(other_kind="a mask of the brain or its healthy tissues")
    if has_words(words.AUTOMATIC, text) and not is_corrected:
        return NameReading(other_kind="a program's mask")
    tissue = rf"({words.TISSUE}|{words.SHORT_TISSUE})"
    label = _whole_words(rf"(?:{words.MASK}) (?:\w+ )?{tissue}").search(after_sequence)
    label = label or _whole_words(rf"{tissue} (?:{words.MASK})").search(after_sequence)
    return NameReading(REFERENCE, label=label[1] if label else None)


def _read_mask_without_its_word(text: str, after_sequence: str) -> NameReading | None:
    if has_words(rf"(?:{words.AUTOMATIC})$", text) and text == after_sequence:
        return NameReading(other_kind="a program's mask")
    if has_words(_SEQUENCE, text):
        return None
    label = _whole_words(rf"({words.TISSUE})$").search(text)
    if label:
        return NameReading(REFERENCE, label=label[1])
    return NameReading(REFERENCE) if has_words(rf"(?:{words.TUMOUR})$", text) else None


def _read_scan(text: str, *, has_prefix: bool) -> NameReading:
    text = _without_target(text)
    named = list(_whole_words(_WEIGHTING).finditer(text))
    named = named or list(_whole_words(words.T1_TECHNIQUE).finditer(text))
    start = named[-1].start() if named else 0
    description = text
    unprefixed = text
    if has_prefix and named:
        leading = _whole_words(rf"(?:(?:{_DESCRIPTIVE}|c) )+$").search(text[:start])
        description = text[leading.start() if leading else start :]
        unprefixed = text[start:]
    elif has_prefix:
        unprefixed = text.rpartition(" ")[2]
    other_kind = _kind_in(words.OTHER_KINDS, description) or _kind_in(words.SHORT_OTHER_KINDS, unprefixed)
    if not named:
        other_kind = other_kind or _kind_in(words.OTHER_WEIGHTINGS, unprefixed)
    if other_kind:
        return NameReading(other_kind=other_kind)
    has_contrast = _contrast_in(description, unprefixed)
    role = _weighting_in(description) if named else None
    if role == "t1" and has_contrast:
        role = "t1ce"
    return NameReading(role, has_contrast)


def _without_target(text: str) -> str:
    """'flair_to_t1' is a FLAIR."""
    aligned = rf"(?:to|in|on|onto|reg|coreg|registered|space) (?:{_WEIGHTING}|dwi|dti|ct)"
    first = _whole_words(_WEIGHTING).search(text)
    target = _whole_words(aligned).search(text, first.end()) if first else None
    if target and not has_words(r"space flair|space dark ?fluid|space da fl", target[0]):
        return text[: target.start()].strip()
    return text


def _kind_in(kinds: dict[str, str], text: str) -> str | None:
    return next((kind for kind, pattern in kinds.items() if has_words(pattern, text)), None)


def _weighting_in(description: str) -> str:
    """A T1 FLAIR is a T1, and a T2 FLAIR is a FLAIR. Otherwise the last that is named counts."""
    named = _whole_words(rf"{words.T1}|{words.T2}").findall(description)
    if named and named[-1].startswith("t1"):
        return "t1"
    if has_words(words.FLAIR, description):
        return "flair"
    return "t2" if named else "t1"


def _contrast_in(description: str, unprefixed: str) -> bool | None:
    neutral = rf"{_BOTH_WAYS}|(?:pre|post) (?:{words.NOT_ABOUT_CONTRAST})|ant post|\d+ ?cm"
    neutral += rf"|(?:{words.WITHOUT}) (?:fs|fat ?sat|fat|spir|mtc?)"
    description = without_words(neutral, description)
    unprefixed = without_words(neutral, unprefixed)
    withheld = rf"(?:{words.WITHOUT}) (?:(?:\+|{words.AGENT_LEAD_IN}) )?(?:{_ANY_AGENT}|c)"
    if has_words(rf"{withheld}|(?:{words.AGENT}) free|kontrastsiz", description):
        return False
    given = rf"{words.AGENT}|post|\+ [ck]|c \+|\+$|with$|(?:{words.T1}|{words.WITH}) c"
    if has_words(given, description) or has_words(words.SHORT_AGENT, unprefixed):
        return True
    return False if has_words(words.PLAIN, description) else None


def _folded(name: str) -> str:
    """In lower case and without accents, letter for letter."""
    composed = unicodedata.normalize("NFC", name).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
    return "".join(unicodedata.normalize("NFKD", letter.lower())[0] for letter in composed)


def _unglued(match: re.Match[str]) -> str:
    before = _separated(match["before"], _GLUED_BEFORE)
    after = _separated(match["after"], _GLUED_AFTER)
    return " ".join(["", *before, match["sequence"], *after, ""])


def _separated(glued: str, pattern: str) -> list[str]:
    """Each word is taken so that the rest is made of such words too."""
    return _compiled(rf"(?:{pattern})(?=(?:{pattern})*$)").findall(glued)


def _unglued_pair(match: re.Match[str]) -> str:
    return match[0] if has_words(rf"^(?:{_ANY_AGENT})$", match[0]) else f"{match[1]} {match[2]}"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiled when first needed, since most commands read no names."""
    return re.compile(pattern)


def _whole_words(pattern: str) -> re.Pattern[str]:
    """A digit may come before a word, as in '001seg', but not after it."""
    return _compiled(rf"(?<![^\W\d_])(?:{pattern})(?![^\W_])")
