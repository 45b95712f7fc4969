"""Whether each scan looks like the sequence that it is given as."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.network import OTHER, Appearance, appearance_of
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import Volume

# Of the sequence that a scan is given as. Below the first it is doubted, and below the second stopped.
_DOUBTFUL_PROBABILITY = 0.2
_REFUTED_PROBABILITY = 0.05
# Log odds against a T1 or T1ce on its own. Blood that is bright without any agent is common.
_DOUBTFUL_LOG_ODDS = {"t1": 2.5, "t1ce": 1.5}
REFUTED_LOG_ODDS = {"t1": 4.5, "t1ce": 3.0}
CLEAR_GAP = 0.7
"""In log odds of enhancement: two T1 scans of one patient that differ by more can be put in order."""


@dataclass(frozen=True)
class _Doubt:
    roles: tuple[str, ...]
    text: str
    is_clear: bool


def check_sequences(
    scans: Mapping[str, Volume], names: Mapping[str, str], chosen: Collection[str] = ()
) -> tuple[Caution, ...]:
    """Stops at a clear contradiction, unless the user has `chosen` that role. Other doubts are warnings."""
    with ThreadPoolExecutor() as pool:
        appearances = dict(zip(scans, pool.map(appearance_of, scans.values()), strict=True))
    return judge_sequences({role: seen for role, seen in appearances.items() if seen}, names, chosen)


def judge_sequences(
    appearances: Mapping[str, Appearance], names: Mapping[str, str], chosen: Collection[str] = ()
) -> tuple[Caution, ...]:
    doubts = [*_weighting_doubts(appearances, names), *_contrast_doubts(appearances, names)]
    unsettled = [doubt for doubt in doubts if not any(role in chosen for role in doubt.roles)]
    if any(doubt.is_clear for doubt in unsettled):
        findings = " ".join(doubt.text for doubt in unsettled)
        options = " ".join(f"--use {role}=NAME" for doubt in unsettled for role in doubt.roles)
        raise InputError(f"{findings} Check the files, and choose or confirm which is which ({options}).")
    cautions = []
    for doubt in doubts:
        ending = "Check that it is the right scan." if doubt in unsettled else "The choice made was followed."
        cautions.append(Caution(Concern.SEQUENCE_IN_DOUBT, f"{doubt.text} {ending}"))
    return tuple(cautions)


def described(appearance: Appearance) -> str:
    """What follows 'it looks like'."""
    if appearance.is_ct:
        return "a CT scan"
    if appearance.likeliest == OTHER:
        return "none of T1, T1ce, T2 and FLAIR, and may be a CT, a computed map or noise"
    return f"a {ROLE_TITLES[appearance.likeliest]}"


def _weighting_doubts(appearances: Mapping[str, Appearance], names: Mapping[str, str]) -> Iterator[_Doubt]:
    for role, appearance in appearances.items():
        probability = appearance.weighted_as(role)
        if probability < _DOUBTFUL_PROBABILITY:
            text = f"{names[role]} is given as {ROLE_TITLES[role]}, but looks like {described(appearance)}."
            yield _Doubt((role,), text, is_clear=probability < _REFUTED_PROBABILITY)


def _contrast_doubts(appearances: Mapping[str, Appearance], names: Mapping[str, str]) -> Iterator[_Doubt]:
    enhancement = {
        role: appearance.enhancement
        for role, appearance in appearances.items()
        if role in ("t1", "t1ce") and appearance.weighted_as(role) >= _DOUBTFUL_PROBABILITY
    }
    is_pair = len(enhancement) == 2
    gap = enhancement["t1ce"] - enhancement["t1"] if is_pair else 0
    if gap < -CLEAR_GAP:
        text = (
            f"T1 and T1ce look swapped: {names['t1']} is given as T1, but shows more contrast agent "
            f"than {names['t1ce']}, which is given as T1ce."
        )
        yield _Doubt(("t1", "t1ce"), text, is_clear=True)
        return
    for role, log_odds in enhancement.items():
        against = log_odds if role == "t1" else -log_odds
        is_clear = against > REFUTED_LOG_ODDS[role]
        # A pair in the right order settles a mild doubt about either scan.
        if is_clear or (against > _DOUBTFUL_LOG_ODDS[role] and gap <= CLEAR_GAP):
            seen = "a T1ce, with contrast agent" if role == "t1" else "a T1 without contrast agent"
            text = f"{names[role]} is given as {ROLE_TITLES[role]}, but looks like {seen}."
            yield _Doubt((role,), text, is_clear)
