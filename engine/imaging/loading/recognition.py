"""Gives roles to the files and series whose names say nothing, by what their voxels show."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.network import OTHER, Appearance, appearance_of
from engine.imaging.checks.sequences import CLEAR_GAP, REFUTED_LOG_ODDS, described
from engine.imaging.discovery.found import Basis, Entry, FoundCase
from engine.imaging.loading.scans import NotAScanError, read_scan
from engine.imaging.naming import ROLE_TITLES, SEQUENCES

_SURE = 0.6
_PLAIN = 2.5  # in log odds of enhancement
_FROM_IMAGE = "from its image"
_T1_ROLES = ("t1", "t1ce")


def with_recognised_roles(found: FoundCase) -> FoundCase:
    """Each unknown entry gets a sequence that the case lacks, or a reason why it has none.

    Entries that are named, chosen or already judged stay as they are, and then no voxel is read.
    Two entries that show the same sequence both get its role, so that the user is asked to choose.
    """
    if found.problem:
        return found
    return _with_unknowns_judged(_with_repeats_told_apart(found))


def _free_roles(found: FoundCase) -> list[str]:
    return [role for role in SEQUENCES if not found.with_role(role) and role not in found.choices.omitted]


def _with_unknowns_judged(found: FoundCase) -> FoundCase:
    free = _free_roles(found)
    if not free:
        return found
    entries = list(found.entries)
    appearances = {}
    for index, entry in enumerate(entries):
        if entry.is_unknown:
            seen = _look_at(entry)
            if isinstance(seen, Appearance):
                appearances[index] = seen
            else:
                entries[index] = entry.recognised_as(None, seen)

    partner = None
    named_t1 = [entry for role in _T1_ROLES for entry in found.with_role(role)]
    if len(named_t1) == 1 and any(seen.weighted_as("t1") >= _SURE for seen in appearances.values()):
        seen = _look_at(named_t1[0])
        if isinstance(seen, Appearance):
            partner = seen
    for index, shown in sequences_shown(appearances, partner).items():
        role, reason = _verdict(shown, appearances[index], free)
        entries[index] = entries[index].recognised_as(role, reason)
    return replace(found, entries=tuple(entries))


def _with_repeats_told_apart(found: FoundCase) -> FoundCase:
    """DICOM headers often give a contrast agent for both of two T1 series, or for neither."""
    free = [role for role in _free_roles(found) if role in _T1_ROLES]
    if len(free) != 1:
        return found
    held = "t1" if free == ["t1ce"] else "t1ce"
    series = {
        index: entry
        for index, entry in enumerate(found.entries)
        if entry.series and held in (entry.role, entry.spare_for)
    }
    if len(series) < 2 or any(entry.basis in (Basis.CHOICE, Basis.CONTENT) for entry in series.values()):
        return found
    looks = {index: _look_at(entry) for index, entry in series.items()}
    enhancement = {
        index: seen.enhancement
        for index, seen in looks.items()
        if isinstance(seen, Appearance) and seen.weighted_as("t1") >= _SURE
    }
    preferred = next((index for index in enhancement if series[index].role), None)
    if preferred is None:
        return found
    other = max(enhancement, key=lambda index: abs(enhancement[index] - enhancement[preferred]))
    before, after = sorted((preferred, other), key=enhancement.__getitem__)
    if not enhancement[before] < 0 < enhancement[after] or enhancement[after] - enhancement[before] < _PLAIN:
        return found
    entries = list(found.entries)
    for index, role in ((before, "t1"), (after, "t1ce")):
        entries[index] = replace(series[index].recognised_as(role, _FROM_IMAGE), spare_for=None)
    return replace(found, entries=tuple(entries))


def recognition_cautions(found: FoundCase) -> tuple[Caution, ...]:
    """Tells the user what content decided."""
    recognised = [
        f"{entry.name} as {ROLE_TITLES[entry.role]}"
        for entry in found.entries
        if entry.role and entry.basis is Basis.CONTENT
    ]
    if not recognised:
        return ()
    text = f"Recognised from the images, since the names do not say: {', '.join(recognised)}."
    return (Caution(Concern.SEQUENCE_CHOSEN, text),)


def sequences_shown(
    appearances: Mapping[int, Appearance], partner: Appearance | None = None
) -> dict[int, str | None]:
    """The sequence of each scan of one case, or None where it is unclear.

    T1 and T1ce are told apart as a pair where there is one. `partner` is a scan whose role is known.
    """
    shown: dict[int, str | None] = {}
    enhancement = {}
    for index, appearance in appearances.items():
        if appearance.weighted_as("t1") >= _SURE:
            enhancement[index] = appearance.enhancement
        else:
            shown[index] = next(
                (role for role in ("t2", "flair") if appearance.weighted_as(role) >= _SURE), None
            )

    for index, log_odds in enhancement.items():
        others = [value for other, value in enhancement.items() if other != index]
        if partner and not others:
            others = [partner.enhancement]
        shown[index] = _t1_or_t1ce(log_odds, others)
    return shown


def _t1_or_t1ce(log_odds: float, others: list[float]) -> str | None:
    if len(others) == 1:
        low, high = sorted((log_odds, others[0]))
        are_repeats = low > REFUTED_LOG_ODDS["t1"] or high < -REFUTED_LOG_ODDS["t1ce"]
        if high - low > CLEAR_GAP and not are_repeats:
            return "t1ce" if log_odds == high else "t1"
    if abs(log_odds) < CLEAR_GAP:
        return None
    return "t1ce" if log_odds > 0 else "t1"


def _verdict(role: str | None, appearance: Appearance, free: list[str]) -> tuple[str | None, str]:
    """The role that an entry gets, and the reason."""
    if role in free:
        return role, _FROM_IMAGE
    if role:
        return None, f"it looks like a {ROLE_TITLES[role]}, and the case has one"
    if appearance.likeliest == OTHER:
        return None, f"it looks like {described(appearance)}"
    if appearance.weighted_as("t1") >= _SURE:
        return None, "it looks like a T1, but whether with contrast agent is unclear"
    return None, "neither its name nor its image tells its sequence"


def _look_at(entry: Entry) -> Appearance | str:
    """What it looks like, or else why it is no scan of a brain."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            scan, _ = read_scan(entry.on_disk(Path(scratch)))
        except NotAScanError:
            return "it is a mask, and its name does not say of what"
        except InputError as error:
            return str(error).rstrip(".")
    return appearance_of(scan) or "it shows nothing of a brain's size"
