"""Finds cases among files, from their names, their layout and DICOM's headers."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from engine.errors import InputError
from engine.imaging.discovery.found import Basis, Entry, FoundCase
from engine.imaging.discovery.layouts import bids_cases, dataset_cases, is_bids, is_in_dataset
from engine.imaging.formats.archives import Member, Source, members_of
from engine.imaging.naming import (
    FORMATS,
    REFERENCE,
    SEQUENCES,
    after_treatment,
    case_of_file,
    is_image,
    role_of,
    stem,
)

_NEVER_DICOM = (
    ".json",
    ".csv",
    ".tsv",
    ".txt",
    ".md",
    ".xlsx",
    ".pdf",
    ".png",
    ".jpg",
    ".raw",
    ".zraw",
    ".gz",
)

Folders = dict[PurePosixPath, list[Entry]]


def members_at(path: Path) -> list[Member]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    # A link keeps its own name; only "." and ".." need resolving.
    return list(members_of(path.name if path.name.strip(".") else path.resolve().name, path.absolute()))


def cases_among(members: Sequence[Member], secret: Callable[[], bytes]) -> list[FoundCase]:
    """`secret` gives the key of pseudonyms, and is called only if there is DICOM."""
    entries = _entries(members)
    cases = [FoundCase(member.path.name, (), member.problem) for member in members if member.problem]
    for description in (member for member in members if member.path.name == "dataset.json"):
        if listed := [path for path in entries if is_in_dataset(path, description.path.parent)]:
            cases += dataset_cases(description, [entries.pop(path) for path in listed])
    cases += bids_cases(
        [entries.pop(path) for path in [path for path, one in entries.items() if is_bids(one)]]
    )

    others = [
        one
        for one in members
        if not (one.problem or is_image(one.path.name) or one.path.name.lower().endswith(_NEVER_DICOM))
    ]
    if others:
        cases += _with_masks(_dicom(others, secret), entries)
    return _in_natural_order([*cases, *_by_folder(entries)])


def files_among(members: Sequence[Member], where: str) -> list[Entry]:
    """Every image file, named by its path below the folder or archive that was given."""
    for member in members:
        if member.problem:
            raise InputError(member.problem)
    entries = _entries(members)
    if not entries:
        raise InputError(f"{where} holds no {FORMATS} files. Check the path.")
    return [replace(one, name="/".join(path.parts[1:]) or path.name) for path, one in entries.items()]


def files_in(path: Path) -> list[Entry]:
    return files_among(members_at(path), str(path))


def files_in_upload(files: Iterable[tuple[str, Source]]) -> list[Entry]:
    members = [member for name, file in files for member in members_of(name, file)]
    return files_among(members, "The upload") if members else []


def image_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.iterdir()) if is_image(path.name) and not path.is_dir())
    return [path for path in files if any(members_of(path.name, path))]


def _entries(members: Sequence[Member]) -> dict[PurePosixPath, Entry]:
    beside: dict[PurePosixPath, dict[str, Member]] = defaultdict(dict)
    entries = {}
    for member in members:
        path = member.path
        beside[path.parent][path.name] = member
        if is_image(path.name):
            while path in entries:  # two uploads of one name must both be seen
                path = path.with_name(f"{path.name} ")
            role = role_of(member.path.name)
            basis = Basis.NAME if role else Basis.NOTHING
            entries[path] = Entry(member.path.name, role, member, beside[path.parent], basis=basis)
    return entries


def _dicom(
    members: Sequence[Member], secret: Callable[[], bytes]
) -> list[tuple[PurePosixPath | None, FoundCase]]:
    from engine.imaging.dicom.series import studies_in
    from engine.imaging.discovery.dicom_cases import dicom_cases

    return dicom_cases(studies, secret()) if (studies := studies_in(members)) else []


def _with_masks(
    studies: Sequence[tuple[PurePosixPath | None, FoundCase]], entries: dict[PurePosixPath, Entry]
) -> Iterator[FoundCase]:
    """Takes the image files in a study's folder out of `entries`. They may be named after the patient."""
    for folder, case in studies:
        paths = [
            path
            for path in entries
            if (folder and folder in path.parents) or (len(studies) == 1 and len(path.parts) == 1)
        ]
        files = []
        for number, entry in enumerate((entries.pop(path) for path in paths), 1):
            name = f"File {number}" if case.identity and case.identity.may_be_in(entry.name) else entry.name
            is_mask = entry.role == REFERENCE
            files.append(
                replace(
                    entry,
                    name=name,
                    role=REFERENCE if is_mask else None,
                    reason="" if is_mask else "it lies among DICOM",
                )
            )
        yield replace(case, entries=(*case.entries, *files))


def _has_scan(entries: Iterable[Entry]) -> bool:
    return any(entry.role in SEQUENCES for entry in entries)


def _by_folder(entries: dict[PurePosixPath, Entry]) -> list[FoundCase]:
    folders: Folders = defaultdict(list)
    for path, entry in entries.items():
        folders[path.parent].append(entry)
    _join_sequence_folders(folders)
    with_scans = {folder: held for folder, held in folders.items() if _has_scan(held)}
    # What lies below a case's folder is its by-products, but an upload's top is no folder of the user's.
    tops = {
        folder: held
        for folder, held in with_scans.items()
        if not any(above.name and above in with_scans for above in folder.parents)
    }
    per_archive: dict[PurePosixPath | None, int] = defaultdict(int)
    for held in tops.values():
        per_archive[_archive(held)] += 1

    cases = []
    for folder, held in tops.items():
        if (archive := _archive(held)) and per_archive[archive] == 1:
            folder = archive
        groups = _by_prefix(held)
        if len(groups) == 1 and not any(entry.role == REFERENCE for entry in held):
            near = [
                entry
                for other, loose in folders.items()
                if other not in with_scans
                and (folder in (other, *other.parents) or (len(tops) == 1 and not other.name))
                for entry in loose
            ]
            held = held + near
        cases += (
            [_case(name, group) for name, group in groups.items()]
            if len(groups) > 1
            else [_case(folder.name or _shared_name(held), held)]
        )
    if tops:
        inside = (folder for folder in folders if folder not in with_scans and folder.name)
        strays = [
            folder
            for folder in inside
            if folder.parent in {top.parent for top in tops} and not _archive(folders[folder])
        ]
    else:
        strays = list(folders)
    return cases + [FoundCase(folder.name, tuple(folders[folder])) for folder in strays]


def _archive(entries: Sequence[Entry]) -> PurePosixPath | None:
    return entries[0].member.archive if entries[0].member else None


def _join_sequence_folders(folders: Folders) -> None:
    """BraTS before 2017, and many converters, give each sequence a folder that is named after it."""
    below: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
    for folder, held in folders.items():
        if len(held) == 1 and (role := role_of(folder.name)) and held[0].role in (role, None):
            below[folder.parent].append(folder)
    for parent, children in below.items():
        roles = [role_of(child.name) for child in children]
        if len(set(roles)) == len(roles) > 1 and not _has_scan(folders.get(parent, ())):
            for child, role in zip(children, roles, strict=True):
                [entry] = folders.pop(child)
                name = entry.name if entry.role else f"{child.name}/{entry.name}"
                folders[parent].append(replace(entry, name=name, role=role, basis=Basis.LAYOUT))


def _by_prefix(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Several patients in one folder are told apart if each has the same two or more kinds of file."""
    groups = defaultdict(list)
    for entry in (entry for entry in entries if entry.role):
        groups[case_of_file(entry.name)].append(entry)
    kinds = [[entry.role for entry in group] for group in groups.values()]
    apart = all(len(set(roles)) == len(roles) > 1 for roles in kinds) and set.intersection(
        *map(set, kinds)
    ) & set(SEQUENCES)
    return groups if apart and "" not in groups else {"": entries}


def _case(name: str, entries: Sequence[Entry]) -> FoundCase:
    return FoundCase(
        name, tuple(entries), details={"treatment_status": "post-operative"} if after_treatment(name) else {}
    )


def _shared_name(entries: Sequence[Entry]) -> str:
    """What the scans' names start with, up to the last separator; empty if nothing."""
    stems = [stem(entry.name) for entry in entries if entry.role in SEQUENCES]
    prefix = os.path.commonprefix(stems)  # noqa: RUF071 (names, not paths)
    return prefix[: max(0, *map(prefix.rfind, "_-. "))].strip("_-. ")


def _in_natural_order(cases: list[FoundCase]) -> list[FoundCase]:
    return sorted(cases, key=lambda case: re.sub(r"\d+", lambda run: run[0].zfill(12), case.name))
