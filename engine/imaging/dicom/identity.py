"""Who a DICOM study is of. This is held in memory only, to keep it out of everything that is stored."""

import hashlib
import hmac
import re
import unicodedata
from dataclasses import dataclass

_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "ł": "l", "đ": "d"})
_DISTINCTIVE = 4  # shorter words and numbers are found inside others by chance, so they must stand alone


@dataclass(frozen=True, repr=False)
class Identity:
    name: str
    patient_id: str
    birth_date: str
    other_numbers: tuple[str, ...] = ()

    def pseudonym(self, secret: bytes, study_uid: str) -> tuple[str, str]:
        """Of the patient, and of this study. Without the secret, no list of patient numbers gives them."""

        def code(*parts: str) -> str:
            return hmac.new(secret, "\0".join(parts).encode(), hashlib.sha256).hexdigest().upper()

        known = ("".join(_words(self.name)), self.patient_id, self.birth_date)
        patient = f"P-{code(*known, '' if any(known) else study_uid)[:8]}"
        return patient, f"{patient}-{code(study_uid)[:4]}"

    def is_in(self, text: str, *, shortest: int = 2) -> bool:
        """Whether the text holds a part of the name, a number or the birth date, however it is spelled."""
        words = {*_words(text), *(word.lstrip("0") for word in _words(text))}
        joined = "".join(_words(text))
        return any(
            mark in (joined if len(mark) >= _DISTINCTIVE else words)
            for mark in self._marks()
            if len(mark) >= shortest or (mark.isdecimal() and shortest <= 2)
        )

    def may_be_in(self, text: str) -> bool:
        """A name in another script could be in any text, in a transcription."""
        return self.is_in(text) or not "".join(_words(self.name)).isascii()

    def _marks(self) -> set[str]:
        year, month, day = self.birth_date[:4], self.birth_date[4:6], self.birth_date[6:8]
        dates = [
            date
            for year_as in (year, year[2:])
            for date in (year_as + month + day, day + month + year_as, month + day + year_as)
        ]
        numbers = ["".join(_words(number)) for number in (self.patient_id, *self.other_numbers)]
        digits = [word.lstrip("0") for word in _words(self.patient_id) if word.isdecimal()]
        names = [*_words(self.name), *_words(self.name.casefold().translate(_SPELLED_OUT))]
        long_digits = [run for run in digits if len(run) >= _DISTINCTIVE]
        return {*names, *numbers, *long_digits, *(dates if day else ())} - {""}


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return re.findall(r"\d+|[^\W\d_]+", "".join(one for one in letters if not unicodedata.combining(one)))
