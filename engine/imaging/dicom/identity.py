"""Who a DICOM study is of. This is held in memory only, to keep it out of everything that is stored."""

import datetime
import hashlib
import hmac
import re
import string
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "ł": "l", "đ": "d"})
_DISTINCTIVE = 4  # shorter words and numbers are found inside others by chance, so they must stand alone
_PLACEHOLDER = re.compile(
    r"(?:anonym[a-z]{0,5}|anonim[a-z]{0,5}|anon|unknown|unbekannt|inconnu|deidentified|removed|redacted|"
    r"hidden|none|null|no|na|patient|subject|name|first|last|id|(?:john|jane)doe|doe(?:john|jane)|x|0)*"
)
_EXCEL_EPOCHS = (datetime.date(1899, 12, 30), datetime.date(1904, 1, 1))
_KOREAN_YEAR_AND_MONTH = unicodedata.normalize("NFKD", "년 월").split()
_BETWEEN_DATE_PARTS = {
    *_KOREAN_YEAR_AND_MONTH,
    "st",
    "nd",
    "rd",
    "th",
    "er",
    "o",
    "of",
    "de",
    "del",
    "年",
    "月",
}
# How each month starts in the main European languages and in Turkish, and its Roman numeral.
_MONTHS = (
    "jan|ene|gen|sty|led|oca|янв|i$",
    "feb|fev|lut|uno|sub|фев|ii$",
    "mar|mrz|maa|mrt|bre|мар|iii$",
    "apr|avr|abr|kwi|dub|nis|апр|iv$",
    "may|mai|mag|mei|maj|kve|маи|мая|v$",
    "jun|juin|giu|cze|cer|haz|июн|vi$",
    "jul|juil|lug|lip|cvc|tem|июл|vii$",
    "aug|aou|ago|sie|srp|agu|авг|viii$",
    "sep|set|wrz|zar|eyl|сен|ix$",
    "oct|okt|ott|out|paz|rij|eki|окт|x$",
    "nov|lis|kas|ноя|xi$",
    "dec|dez|dic|des|gru|pro|ara|дек|xii$",
)


@dataclass(frozen=True, repr=False)
class Identity:
    name: str
    patient_id: str
    birth_date: str
    other_numbers: tuple[str, ...] = ()

    @property
    def is_anonymous(self) -> bool:
        """Whether name and number are both what an export gives everyone, such as Anonymous and ANON."""
        return _is_placeholder(self.name) and _is_placeholder(self.patient_id)

    def pseudonym(self, secret: bytes, study_uid: str) -> str:
        """Of the patient as spelled here. Without the secret, no list of patient numbers gives it."""
        name = "".join(_words(self.name))
        # Nothing says that two anonymous studies are of one person.
        study = study_uid if self.is_anonymous else ""
        return f"P-{keyed_code(secret, name, self.patient_id, self.birth_date, study)[:8]}"

    def person(self, secret: bytes) -> str | None:
        """A code that is the same with and without middle names. None where only the spelling can tell."""
        if _is_placeholder(self.patient_id) or len(self._main_names) < 2 or self._is_research_code:
            return None
        names = sorted("".join(_words(name.casefold().translate(_SPELLED_OUT))) for name in self._main_names)
        return keyed_code(secret, "person", *names, self.patient_id, self.birth_date)

    def spellings(self) -> list["Identity"]:
        """This one, then the same without middle names, then with any middle initial."""
        short = "^".join(self._main_names)
        with_initials = [f"{short}^{initial}" for initial in string.ascii_uppercase]
        return [replace(self, name=name) for name in (self.name, short, *with_initials)]

    def is_in(self, text: str, *, shortest: int = 2) -> bool:
        """Whether the text holds a part of the name, a number or the birth date, however it is written."""
        words = _words(text)
        whole_words = {*words, *(word.lstrip("0") for word in words)}
        joined = "".join(words)
        for mark in self._marks:
            counts = len(mark) >= shortest or (mark.isdecimal() and shortest <= 2)
            if counts and mark in (joined if len(mark) >= _DISTINCTIVE else whole_words):
                return True
        return self._is_birth_date_in(words)

    def may_be_in(self, text: str) -> bool:
        """A name in another script could be in any text, in a transcription."""
        return self.is_in(text) or not "".join(_words(self.name)).isascii()

    def is_clearly_in(self, text: str) -> bool:
        """For texts that may be about someone else: 'TCGA-02-0011' is not in 'TCGA-06-0190'."""
        words = _words(text)
        if not self._is_research_code and not _is_placeholder(self.name):
            joined = "".join(words)
            for name in self._names:
                if (len(name) >= 3 and name in words) or (len(name) > _DISTINCTIVE and name in joined):
                    return True
        number = " ".join(_words(self.patient_id))
        is_telling = len(number) >= _DISTINCTIVE and not _is_placeholder(number)
        if is_telling and f" {number} " in f" {' '.join(words)} ":
            return True
        return bool(self.birth_date and self.birth_date in words) or self._is_birth_date_in(words)

    @property
    def _is_research_code(self) -> bool:
        return "^" not in self.name.strip("^") and any(map(str.isdigit, self.name))

    @cached_property
    def _main_names(self) -> list[str]:
        """The family name and the first given name."""
        family, _, given = self.name.partition("^")
        if not given.strip("^ "):
            return family.replace(",", " ").split()[:2]
        return [family, given.replace("^", " ").split()[0]]

    @cached_property
    def _names(self) -> set[str]:
        return {*_words(self.name), *_words(self.name.casefold().translate(_SPELLED_OUT))}

    @cached_property
    def _marks(self) -> set[str]:
        marks = set(self._names)
        marks.update("".join(_words(number)) for number in (self.patient_id, *self.other_numbers))
        runs_of_digits = (word.lstrip("0") for word in _words(self.patient_id) if word.isdecimal())
        marks.update(run for run in runs_of_digits if len(run) >= _DISTINCTIVE)
        if self._born:
            for order in ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y"):
                marks.add(self._born.strftime(order))
        return marks - {""}

    @cached_property
    def _born(self) -> datetime.date | None:
        try:
            return datetime.date.fromisoformat(re.sub(r"\D", "", self.birth_date)[:8])
        except ValueError:
            return None

    def _is_birth_date_in(self, words: tuple[str, ...]) -> bool:
        """As day, month and year in any usual order and language, or as Excel's count of days."""
        born = self._born
        if born is None:
            return False
        serials = {str((born - epoch).days) for epoch in _EXCEL_EPOCHS}
        if any(len(word) >= _DISTINCTIVE and word in serials for word in words):
            return True
        parts = [word for word in words if word not in _BETWEEN_DATE_PARTS]
        for first, second, third in zip(parts, parts[1:], parts[2:], strict=False):
            orders = ((first, second, third), (second, first, third), (third, second, first))
            if any(_is_date(born, day, month, year) for day, month, year in orders):
                return True
        return False


def keyed_code(secret: bytes, *parts: str) -> str:
    return hmac.new(secret, "\0".join(parts).encode(), hashlib.sha256).hexdigest().upper()


def _is_date(date: datetime.date, day: str, month: str, year: str) -> bool:
    if not (_is_number(day, date.day) and len(day) <= 2):
        return False
    has_whole_year = _is_number(year, date.year)
    if not has_whole_year and not (len(year) == 2 and _is_number(year, date.year % 100)):
        return False
    if month.isdecimal():
        return _is_number(month, date.month)
    # Beside the right day and the whole year, any word is taken for the month, in whatever language.
    return has_whole_year or bool(re.match(_MONTHS[date.month - 1], month))


def _is_number(word: str, number: int) -> bool:
    return word.isdecimal() and len(word) <= 4 and int(word) == number


def _is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch("".join(_words(text))))


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[str, ...]:
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return tuple(re.findall(r"\d+|[^\W\d_]+", unaccented))
