"""A check stops a case, unless the user has said to trust the files. The case then carries a warning."""

from collections.abc import Collection

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern


def stop_unless_trusted(finding: str, advice: str, subject: str, trust: Collection[str]) -> Caution:
    """`subject` is the word that overrules this check, and `trust` has the words that the user gave."""
    if subject not in trust:
        raise InputError(f"{finding} {advice} (--use trust={subject}).")
    return Caution(Concern.CHECK_OVERRULED, f"{finding} This check was overruled.")
