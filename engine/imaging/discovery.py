"""Finds cases and their files in folders, zips and uploads, from names alone."""

import os
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from engine.errors import InputError
from engine.imaging.naming import MAP_MARK, REFERENCE, ROLE_TITLES, SEQUENCES, is_nifti, role_of, stem
from engine.imaging.reading import NamedFile

MAX_ZIP_ENTRIES = 50_000
MAX_UNZIPPED_FILE_BYTES = 2 * 1024**3

Source = Path | IO[bytes]


@dataclass(frozen=True)
class Entry:
    """A NIfTI file: on disk, uploaded, or a member of a zip that is either."""

    name: str
    role: str | None
    source: Source
    member: str | None = None

    def on_disk(self, folder: Path) -> NamedFile:
        """The file itself if it is on disk already, else a copy in `folder`."""
        if isinstance(self.source, Path) and self.member is None:
            return NamedFile(self.source, self.name)
        # Named by role, so that no name in a zip or an upload decides where it is written.
        path = folder / f"{self.role}{'.nii.gz' if self.name.lower().endswith('.gz') else '.nii'}"
        with ExitStack() as stack:
            if self.member is not None:
                archive = stack.enter_context(_open_zip(self.source, f"The zip with {self.name}"))
                file = stack.enter_context(archive.open(self.member))
            elif not isinstance(self.source, Path):
                file = self.source
                file.seek(0)
            shutil.copyfileobj(file, stack.enter_context(path.open("wb")))
        return NamedFile(path, self.name)


@dataclass(frozen=True)
class FoundCase:
    name: str
    entries: tuple[Entry, ...]
    problem: str | None = None
    """Why its files could not be listed. Raised when it is read, so that it fails alone."""

    def by_role(self, *, with_reference: bool = True) -> dict[str, Entry]:
        if self.problem:
            raise InputError(self.problem)
        chosen: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.role is None or (entry.role == REFERENCE and not with_reference):
                continue
            if entry.role in chosen:
                raise InputError(
                    f"{self.name} has two files for {ROLE_TITLES[entry.role]}: "
                    f"{chosen[entry.role].name} and {entry.name}. "
                    "Keep one, and give each patient a folder of their own."
                )
            chosen[entry.role] = entry
        return chosen

    def on_disk(self, folder: Path, *, with_reference: bool = True) -> dict[str, NamedFile]:
        entries = self.by_role(with_reference=with_reference)
        return {role: entry.on_disk(folder) for role, entry in entries.items()}


def find_cases(path: Path) -> list[FoundCase]:
    """The cases in a zip, in a case's folder, or in a folder of those."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file() and path.suffix.lower() == ".zip":
        return _cases_in_zip(path, path.name)
    if path.is_file():
        raise InputError(f"{path} is one file. Give the folder or zip with all of the case's scans.")
    cases = list(_cases_in_folder(path))
    if not cases:
        raise InputError(f"{path} holds no NIfTI files (.nii or .nii.gz). Convert DICOM with dcm2niix.")
    return cases


def cases_in_upload(files: Sequence[tuple[str, IO[bytes]]]) -> list[FoundCase]:
    """The cases in each zip, and one of the loose files. A loose file beside one zipped case joins it."""
    cases, loose = [], []
    for name, file in files:
        if name.lower().endswith(".zip"):
            cases += _cases_in_zip(file, name)
        else:
            loose += files_in_upload([(name, file)])
    if len(cases) == 1 and not _has_scan(loose):
        return [FoundCase(cases[0].name, (*cases[0].entries, *loose))]
    return [*cases, FoundCase(_shared_name(loose), tuple(loose))] if loose else cases


def files_in(path: Path) -> list[Entry]:
    """Every NIfTI file in a folder, at any depth, or in a zip. Each is named by its path in there."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_file():
        return _files_in_one(path.name, path)
    paths = [file for file in sorted(path.rglob("*")) if _is_wanted(file) and file.is_file()]
    if not paths:
        raise InputError(f"{path} holds no NIfTI files (.nii or .nii.gz). Check the path.")
    return [Entry(file.relative_to(path).as_posix(), role_of(file.name), file) for file in paths]


def files_in_upload(files: Sequence[tuple[str, IO[bytes]]]) -> list[Entry]:
    return [entry for name, file in files if not name.startswith("._") for entry in _files_in_one(name, file)]


def _files_in_one(name: str, source: Source) -> list[Entry]:
    if name.lower().endswith(".zip"):
        return [
            Entry(str(path), role_of(path.name), source, member) for path, member in _zipped(source, name)
        ]
    if not is_nifti(name):
        raise InputError(f"{name} is not a NIfTI file (.nii or .nii.gz) or a zip. Remove it.")
    return [Entry(name, role_of(name), source)]


def nifti_files(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if _is_wanted(path) and not path.is_dir()]


def _is_wanted(path: PurePosixPath | Path) -> bool:
    is_side_file = path.name.startswith("._") or "__MACOSX" in path.parts or MAP_MARK in path.name
    return is_nifti(path.name) and not is_side_file


def _has_scan(entries: Sequence[Entry]) -> bool:
    return any(entry.role in SEQUENCES for entry in entries)


def _shared_name(entries: Sequence[Entry]) -> str:
    """What the scans' names start with, up to the last separator; empty if nothing."""
    stems = [stem(entry.name) for entry in entries if entry.role in SEQUENCES]
    prefix = os.path.commonprefix(stems)  # noqa: RUF071 (names, not paths)
    return prefix[: max(0, *map(prefix.rfind, "_-. "))].strip("_-. ")


def _cases_in_folder(folder: Path) -> Iterator[FoundCase]:
    entries = tuple(Entry(path.name, role_of(path.name), path) for path in nifti_files(folder))
    inner: list[FoundCase] = []
    for child in [] if _has_scan(entries) else sorted(folder.iterdir()):
        if child.is_dir():
            inner += _cases_in_folder(child)
        elif child.suffix.lower() == ".zip" and not child.name.startswith("._"):
            try:
                inner += _cases_in_zip(child, child.name)
            except InputError as error:
                inner.append(FoundCase(child.stem, (), problem=str(error)))
    if entries and not inner:
        # A link keeps its own name; only "." and ".." need resolving.
        yield FoundCase(folder.name if folder.name.strip(".") else folder.resolve().name, entries)
    yield from inner


@contextmanager
def _open_zip(source: Source, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is truncated or damaged. Copy or download it again.") from error
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"{name} is encrypted, or packed in an unknown way. Unzip it first.") from error


def _zipped(source: Source, name: str) -> list[tuple[PurePosixPath, str]]:
    """The path and the member's name of each NIfTI file."""
    with _open_zip(source, name) as archive:
        members = archive.infolist()
    if len(members) > MAX_ZIP_ENTRIES:
        raise InputError(
            f"{name} has {len(members):,} entries, over the limit of {MAX_ZIP_ENTRIES:,}. Split it."
        )
    files = []
    for member in sorted(members, key=lambda member: member.filename):
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if member.is_dir() or not _is_wanted(path):
            continue
        if member.file_size > MAX_UNZIPPED_FILE_BYTES:
            raise InputError(f"{path.name} in {name} unzips to over 2 GB, the limit for a file. Crop it.")
        files.append((path, member.filename))
    if not files:
        raise InputError(f"{name} holds no NIfTI files (.nii or .nii.gz). Convert DICOM with dcm2niix.")
    return files


def _cases_in_zip(source: Source, name: str) -> list[FoundCase]:
    folders = defaultdict(list)
    for path, member in _zipped(source, name):
        folders[path.parent].append(Entry(path.name, role_of(path.name), source, member))
    with_scans = {folder: entries for folder, entries in folders.items() if _has_scan(entries)}
    if len(with_scans) <= 1:
        return [FoundCase(stem(name), tuple(entry for held in folders.values() for entry in held))]
    return [FoundCase(folder.name or stem(name), tuple(held)) for folder, held in with_scans.items()]
