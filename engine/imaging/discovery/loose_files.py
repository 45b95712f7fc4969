"""Finds the case of a file that does not lie with its scans, such as a mask in a folder of masks."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from engine.imaging.discovery.folders import with_outsiders
from engine.imaging.discovery.found import Entry, FoundCase
from engine.imaging.discovery.paths import VISIT, identifying_tokens, is_below, spans, tokens
from engine.imaging.naming import REFERENCE, has_words, spaced


@dataclass(frozen=True)
class PlacedCase:
    case: FoundCase
    folder: PurePosixPath
    aliases: tuple[str, ...]
    """What a file elsewhere may call it."""
    owns_folder: bool = False
    """Whether it is a DICOM study, and the only one in its folder."""


def with_loose_files(
    cases: Sequence[PlacedCase], loose: Sequence[Entry]
) -> tuple[list[FoundCase], list[Entry]]:
    """The cases with the files that belong to them, and the files that belong to none."""
    by_alias = defaultdict(set)
    for index, placed in enumerate(cases):
        for alias in placed.aliases:
            by_alias[tokens(alias)].add(index)
    all_folders = [placed.folder.parts for placed in cases] + [entry.path.parent.parts for entry in loose]
    shared_depth = len(os.path.commonprefix(all_folders))  # noqa: RUF071 (whole parts, not letters)

    gained = defaultdict(list)
    unplaced = []
    for entry in loose:
        owners = (
            _around(entry, cases) or _named_by(entry, shared_depth, by_alias, cases) or _near(entry, cases)
        )
        patients = {cases[index].case.details.get("patient", index) for index in owners}
        if len(patients) != 1:
            unplaced.append(entry)
            continue
        if len(owners) > 1 and (entry.role or entry.is_unknown):
            entry = entry.ruled_out(
                f"it could be of any of {len(owners)} visits: choose it, or put it in its visit's folder"
            )
        for index in owners:
            gained[index].append(_as_part_of(cases[index].case, entry))
    joined = [
        replace(placed.case, entries=tuple(with_outsiders(placed.case.entries, gained[index])))
        for index, placed in enumerate(cases)
    ]
    return joined, unplaced


def _around(entry: Entry, cases: Sequence[PlacedCase]) -> list[int]:
    return [
        index
        for index, placed in enumerate(cases)
        if placed.owns_folder and is_below(entry.path, placed.folder)
    ]


def _named_by(
    entry: Entry, shared_depth: int, by_alias: dict[tuple[str, ...], set[int]], cases: Sequence[PlacedCase]
) -> list[int]:
    """The cases with the longest name that is in the file's path."""
    parts = entry.path.parts[shared_depth:]
    identifying = identifying_tokens(*parts)
    for span in sorted({*spans(tokens(*parts)), *spans(identifying)}, key=lambda span: (-len(span), span)):
        owners = [index for index in sorted(by_alias.get(span, ())) if _fits(parts, cases[index])]
        if owners:
            return owners
    if identifying and all(map(str.isdecimal, identifying)):  # labels/001.nii is case_001's
        numbered = (
            indices
            for alias, indices in by_alias.items()
            if tuple(filter(str.isdecimal, alias)) == identifying
        )
        return sorted({index for indices in numbered for index in indices})
    return []


def _near(entry: Entry, cases: Sequence[PlacedCase]) -> list[int]:
    """The cases below the lowest folder around the file that has any."""
    for folder in entry.path.parents:
        below = [index for index, placed in enumerate(cases) if is_below(placed.folder, folder)]
        if below:
            is_upload_of_one = len(cases) == 1 and len(entry.path.parts) == 1
            parts = entry.path.relative_to(folder).parts
            # Beside DICOM a file may be named after the patient. Elsewhere, a new name is another case's.
            are_studies = all(cases[index].case.identity for index in below)
            names = identifying_tokens(*parts[:-1]) if are_studies else identifying_tokens(*parts)
            is_only_described = set(names) <= set(tokens(*folder.parts))
            fit = is_only_described and all(_fits(parts, cases[index]) for index in below)
            return below if is_upload_of_one or fit else []
    return []


def _fits(parts: Sequence[str], placed: PlacedCase) -> bool:
    """Whether the case has each number and visit in these parts: p1_2_seg and p1_fu_seg are not p1's."""
    names = [
        *placed.folder.parts,
        *placed.aliases,
        *(entry.name for entry in placed.case.entries if entry.member),
    ]
    known = set(tokens(*names))
    telling = [token for token in identifying_tokens(*parts) if token.isdecimal()]
    telling += [token for token in tokens(*parts) if has_words(f"^(?:{VISIT})$", spaced(token))]
    return known.issuperset(telling)


def _as_part_of(case: FoundCase, entry: Entry) -> Entry:
    is_study = any(other.series for other in case.entries)
    if is_study and entry.is_dicom_mask:
        return entry.ruled_out("it was drawn on another study")
    if entry.role == REFERENCE or not (entry.role or entry.is_unknown):
        return entry
    if is_study:
        return entry.ruled_out("it lies among DICOM")
    return entry if entry.is_unknown else entry.ruled_out("it lies apart from the case's scans")
