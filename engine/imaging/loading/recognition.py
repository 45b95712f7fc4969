"""Gives roles to the files and series whose names say nothing, by what their voxels show."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.network import OTHER, Appearance, appearance_of
from engine.imaging.checks.sequences import CLEAR_GAP, described
from engine.imaging.discovery.found import Basis, Entry, FoundCase
from engine.imaging.loading.scans import NotAScanError, read_scan
from engine.imaging.naming import ROLE_TITLES, SEQUENCES

_SURE = 0.6
_T1_ROLES = ("t1", "t1ce")


def with_recognised_roles(found: FoundCase) -> FoundCase:
    """Each unknown entry gets a sequence that the case lacks, or a reason why it has none.

    Entries that are named, chosen or already judged stay as they are, and then no voxel is read.
    Two entries that show the same sequence both get its role, so that the user is asked to choose.
    """
    free = [role for role in SEQUENCES if not found.with_role(role) and role not in found.choices.omitted]
    if found.problem or not free:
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
            partner = (str(named_t1[0].role), seen)
    for index, role in sequences_shown(appearances, partner).items():
        entries[index] = entries[index].recognised_as(*_verdict(role, appearances[index], free))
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
    appearances: Mapping[int, Appearance], partner: tuple[str, Appearance] | None = None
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
            others = [partner[1].enhancement]
        shown[index] = _t1_or_t1ce(log_odds, others)
    return shown


def _t1_or_t1ce(log_odds: float, others: list[float]) -> str | None:
    # Two scans that are both plainly of one kind are repeats, not a pair.
    is_pair = len(others) == 1 and abs(log_odds - others[0]) > CLEAR_GAP
    if is_pair and not (log_odds * others[0] > 0 and min(abs(log_odds), abs(others[0])) > 2.5):
        return "t1ce" if log_odds > others[0] else "t1"
    if abs(log_odds) < CLEAR_GAP:
        return None
    return "t1ce" if log_odds > 0 else "t1"


def _verdict(role: str | None, appearance: Appearance, free: list[str]) -> tuple[str | None, str]:
    """The role that an entry gets, and the reason."""
    if role in free:
        return role, "from its image"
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
