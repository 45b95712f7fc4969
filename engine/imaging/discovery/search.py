"""Finds cases among files, from their names, their layout and DICOM's headers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from engine.errors import InputError
from engine.imaging.dicom.identity import Identity
from engine.imaging.discovery.case_names import named_cases
from engine.imaging.discovery.folders import groups_among
from engine.imaging.discovery.found import Basis, Entry, FoundCase
from engine.imaging.discovery.layouts import bids_cases, dataset_cases, is_bids, is_in_dataset
from engine.imaging.discovery.loose_files import PlacedCase, with_loose_files
from engine.imaging.discovery.paths import is_below
from engine.imaging.discovery.preferring import with_best_files
from engine.imaging.discovery.privacy import SettlePseudonym, first_spelling, without_identities
from engine.imaging.formats.archives import Member, Source, members_of
from engine.imaging.naming import FORMATS, REFERENCE, is_image, read_file_name
from engine.wording import counted, listed

_UNREAD_IMAGES = (".mnc", ".mnc.gz", ".par", ".brik", ".brik.gz", ".mif", ".vtk", ".tif", ".tiff", ".dcm.gz")
_UNREAD_ARRAYS = (".npy", ".npz", ".mat", ".h5")
_UNREAD_ARCHIVES = (".bz2", ".xz", ".zst", ".7z", ".rar", ".iso")
_UNREAD_FORMATS = (*_UNREAD_IMAGES, *_UNREAD_ARRAYS, *_UNREAD_ARCHIVES)
_DOCUMENTS = (".json", ".csv", ".tsv", ".txt", ".md", ".xlsx", ".pdf", ".png", ".jpg")
_NEVER_DICOM = (*_DOCUMENTS, *_UNREAD_FORMATS, ".raw", ".zraw", ".gz")
_DICOM_INDEX = "DICOMDIR"


@dataclass
class _DicomFindings:
    cases: list[PlacedCase] = field(default_factory=list)
    masks: list[Entry] = field(default_factory=list)
    """Those whose study is not among the files."""
    identities: Collection[Identity] = ()
    notes: list[str] = field(default_factory=list)


def members_at(path: Path) -> list[Member]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.name.upper() == _DICOM_INDEX and path.is_file():
        path = path.absolute().parent  # the files that it lists are all below its folder
    # A link keeps its own name; only "." and ".." need resolving.
    return list(members_of(path.name if path.name.strip(".") else path.resolve().name, path.absolute()))


def cases_among(
    members: Sequence[Member], secret: Callable[[], bytes], settle: SettlePseudonym = first_spelling
) -> list[FoundCase]:
    """`secret` gives the key of pseudonyms. It and `settle` are called only if there is DICOM."""
    cases = [FoundCase(member.path.name, (), member.problem) for member in members if member.problem]
    images = _entries(members)
    described, entries = _described_cases(members, images)
    dicom = _dicom(members, images, secret, settle)
    study_folders = {placed.folder for placed in dicom.cases if placed.owns_folder}
    among_dicom = []
    elsewhere = []
    for entry in entries + dicom.masks:
        is_uploaded_with_study = len(dicom.cases) == 1 and len(entry.path.parts) == 1
        if is_uploaded_with_study or study_folders.intersection(entry.path.parents):
            among_dicom.append(entry)
        else:
            elsewhere.append(entry)
    groups, loose = groups_among(elsewhere, taken=[placed.folder for placed in dicom.cases])
    in_folders = named_cases(groups)
    joined, unplaced = with_loose_files([*dicom.cases, *in_folders], among_dicom + loose)
    cases += described
    cases += [replace(case, entries=_told_apart(_with_best_files(case))) for case in joined]
    without_scans, unplaced = _cases_without_scans(unplaced, in_folders, has_cases=bool(cases))
    cases += without_scans

    notes = (*_notes_on_files(unplaced, members, dicom.identities), *dicom.notes)
    if not cases and notes:
        raise InputError(f"There is no MRI scan among these files. {' '.join(notes)}")
    if not cases and any(member.path.name.upper() == _DICOM_INDEX for member in members):
        raise InputError(
            "A DICOMDIR is only an index of other files. Add its whole folder, or a zip of that."
        )
    if dicom.identities:
        key = secret()
        cases = [without_identities(case, dicom.identities, key) for case in cases]
    return _in_natural_order([replace(case, left_over=notes) for case in cases])


def files_among(members: Sequence[Member], where: str) -> list[Entry]:
    """Every image file and DICOM mask, named by its path below the folder or archive that was given."""
    for member in members:
        if member.problem:
            raise InputError(member.problem)
    entries = _entries(members) + _dicom_masks(members)
    if not entries:
        raise InputError(f"{where} holds no {FORMATS} files, and no DICOM SEG or RTSTRUCT. Check the path.")
    return [replace(entry, name="/".join(entry.path.parts[1:]) or entry.path.name) for entry in entries]


def files_in(path: Path) -> list[Entry]:
    return files_among(members_at(path), str(path))


def files_in_upload(files: Iterable[tuple[str, Source]]) -> list[Entry]:
    members = [member for name, file in files for member in members_of(name, file)]
    return files_among(members, "The upload") if members else []


def image_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.iterdir()) if is_image(path.name) and not path.is_dir())
    return [path for path in files if any(members_of(path.name, path))]


def is_dicom_mask(path: Path) -> bool:
    """Whether the file is a DICOM SEG or RTSTRUCT."""
    return bool(_dicom_masks([Member(PurePosixPath(path.name), path)]))


def _dicom_masks(members: Sequence[Member]) -> list[Entry]:
    candidates = _may_be_dicom(members)
    if not candidates:
        return []
    from engine.imaging.dicom.series import sort_dicom
    from engine.imaging.discovery.dicom_cases import mask_entry

    return [mask_entry(mask) for mask in sort_dicom(candidates).masks]


def _entries(members: Sequence[Member]) -> list[Entry]:
    beside: dict[PurePosixPath, dict[str, Member]] = defaultdict(dict)
    entries = []
    for member in members:
        name = member.path.name
        beside[member.path.parent][name] = member
        if not is_image(name):
            continue
        reading = read_file_name(name)
        entry = Entry(
            name,
            reading.role,
            member,
            beside[member.path.parent],
            reason=f"it is {reading.other_kind}" if reading.other_kind else "",
            basis=Basis.NAME if reading.role or reading.other_kind else Basis.NOTHING,
            label=reading.label,
        )
        entries.append(entry)
    return entries


def _described_cases(members: Sequence[Member], entries: list[Entry]) -> tuple[list[FoundCase], list[Entry]]:
    """The cases of layouts that describe themselves, and the files that are in none of those."""
    cases: list[FoundCase] = []
    for description in members:
        if description.path.name != "dataset.json":
            continue
        root = description.path.parent
        in_dataset = [entry for entry in entries if is_in_dataset(entry.path, root)]
        if in_dataset:
            cases += dataset_cases(description, in_dataset)
            entries = [entry for entry in entries if not is_in_dataset(entry.path, root)]
    cases += bids_cases([entry for entry in entries if is_bids(entry)])
    return cases, [entry for entry in entries if not is_bids(entry)]


def _may_be_dicom(members: Sequence[Member]) -> list[Member]:
    return [
        member
        for member in members
        if not member.problem
        and not is_image(member.path.name)
        and not member.path.name.lower().endswith(_NEVER_DICOM)
    ]


def _dicom(
    members: Sequence[Member], images: Sequence[Entry], secret: Callable[[], bytes], settle: SettlePseudonym
) -> _DicomFindings:
    candidates = _may_be_dicom(members)
    if not candidates:
        return _DicomFindings()
    # pydicom takes 0.2 s to import.
    from engine.imaging.dicom.series import sort_dicom
    from engine.imaging.discovery.dicom_cases import dicom_cases, masks_without_study

    files = sort_dicom(candidates)
    findings = _DicomFindings(masks=masks_without_study(files), identities=files.identities)
    if files.studies:
        findings.cases = dicom_cases(files, images, secret(), settle)
    if files.other_images:
        kinds = [f"{kind} ({counted(count, 'file')})" for kind, count in files.other_images.items()]
        findings.notes.append(f"Left out, as DICOM that is not MR: {listed(kinds)}.")
    if files.unreadable:
        findings.notes.append(f"Left out, as damaged: {counted(files.unreadable, 'DICOM file')}.")
    return findings


def _with_best_files(case: FoundCase) -> list[Entry]:
    series = [entry for entry in case.entries if entry.series]
    return series + with_best_files([entry for entry in case.entries if not entry.series])


def _told_apart(entries: Sequence[Entry]) -> tuple[Entry, ...]:
    """Files of one name get their folder's too, and then a number, so that each can be chosen."""
    names = Counter(entry.name for entry in entries)
    names_in_use = Counter(entry.name for entry in entries if entry.role)
    taken = Counter[str]()
    renamed = []
    for entry in entries:
        name = entry.name
        keeps_name = entry.is_dicom_mask or (entry.role and names_in_use[name] == 1)
        if names[name] > 1 and not keeps_name:
            name = "/".join(entry.path.parts[-2:])
        taken[name] += 1
        renamed.append(replace(entry, name=f"{name} ({taken[name]})" if taken[name] > 1 else name))
    return tuple(renamed)


def _cases_without_scans(
    unplaced: Sequence[Entry], in_folders: Sequence[PlacedCase], *, has_cases: bool
) -> tuple[list[FoundCase], list[Entry]]:
    """A folder beside other cases' that holds only a mask is a case that fails, and says why."""
    cohorts = {placed.folder.parent for placed in in_folders}
    folders = defaultdict(list)
    others = []
    for entry in unplaced:
        folder = entry.path.parent
        is_numbered = any(map(str.isdigit, folder.name))
        holds_cases = any(is_below(placed.folder, folder) for placed in in_folders)
        looks_like_case = folder.parent in cohorts and is_numbered and not holds_cases
        if not has_cases or (looks_like_case and entry.role == REFERENCE):
            folders[folder].append(entry)
        else:
            others.append(entry)
    return [FoundCase(folder.name, tuple(held)) for folder, held in folders.items()], others


def _notes_on_files(
    unplaced: Sequence[Entry], members: Sequence[Member], identities: Collection[Identity]
) -> list[str]:
    paths = {member.path for member in members}
    unread = [member.path for member in members if member.path.name.lower().endswith(_UNREAD_FORMATS)]
    lack_header = [
        path
        for path in sorted(paths)
        if path.suffix == ".img" and path.with_suffix(".hdr") not in paths and not identities
    ]
    left_out = {
        "as nothing says which case they belong to": [entry.path for entry in unplaced],
        f"as they are not DICOM, {FORMATS}, zip or tar": unread,
        "as their .hdr files are missing": lack_header,
    }
    return [
        f"Left out, {why}: {_listed_safely(files, identities)}." for why, files in left_out.items() if files
    ]


def _listed_safely(paths: Sequence[PurePosixPath], identities: Collection[Identity]) -> str:
    names = ["/".join(path.parts[1:]) or path.name for path in paths]
    safe = [name for name in names if not any(identity.may_be_in(name) for identity in identities)]
    hidden = len(names) - len(safe)
    if hidden:
        safe.insert(0, f"{counted(hidden, 'file')} whose path may name a patient")
    return listed(safe)


def _in_natural_order(cases: list[FoundCase]) -> list[FoundCase]:
    return sorted(cases, key=lambda case: re.sub(r"\d+", lambda run: run[0].zfill(12), case.name))
